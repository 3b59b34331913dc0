"""Fills the caches that a first run would otherwise wait for."""

from loopwright.progress import Progress, silent
from loopwright.project.project import Project
from loopwright.training.devices import choose_device
from loopwright.training.loop import Training  # noqa: F401 (importing it is part of the wait)
from loopwright.training.trainer import Trainer


def warm_up(project: Project, progress: Progress = silent) -> None:
    progress("Getting ready", 0)
    trainer = Trainer(project, choose_device("cpu"))
    trainer.model.examiner(progress)
    trainer.advance()  # compiles or loads the CPU kernel
