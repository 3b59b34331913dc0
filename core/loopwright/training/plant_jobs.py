"""The probe, the kick test and the tuner on a project's model, for the window and the command line."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from loopwright.diagram.compiler import compile_controllers
from loopwright.diagram.program import Program
from loopwright.models.base import find_model
from loopwright.plant.kick import kick_test
from loopwright.plant.pilots import Choice, Tuning, sole_optimizer, with_choice
from loopwright.plant.rig import Reading
from loopwright.plant.trials import probe_rig
from loopwright.plant.tuner import by_loss, tune_rig
from loopwright.progress import Progress, silent
from loopwright.project.project import Project
from loopwright.project.run_folder import RunFolder
from loopwright.training.checkpoint import load_checkpoint
from loopwright.training.devices import choose_device
from loopwright.training.trainer import Trainer

SAMPLE_FIGURES = ("hallucination", "coverage", "frechet_distance")


def open_trainer(project: Project, checkpoint: tuple[Path, int] | None, device: str, progress: Progress) -> Trainer:
    """The project's controllers, around its first weights or those of a run's checkpoint."""
    if checkpoint is None:
        return Trainer(project, choose_device(device), progress)
    trainer = load_checkpoint(RunFolder(checkpoint[0]), checkpoint[1], choose_device(device))
    trainer.programs = compile_controllers(project.diagram, *find_model(project.diagram))
    trainer.gains = {}  # those of the run's governor: the limit is wanted for the rates as they are wired
    return trainer


def tune_trainer(trainer: Trainer, steps: int, progress: Progress = silent) -> Tuning:
    diagram = trainer.project.diagram
    examiner = trainer.model.examiner(progress) if len(trainer.players) > 1 else None

    def wire(choice: Choice) -> dict[str, Program]:
        return compile_controllers(with_choice(diagram, choice), *find_model(diagram))

    def judge(readings: Sequence[Reading]) -> dict[str, float]:
        """A game's losses say nothing of how good its samples are."""
        with trainer.model.examined():
            figures = examiner.measure() if examiner else {}
        return {name: figures[name] for name in SAMPLE_FIGURES if name in figures} or by_loss(readings)

    own_loops = [player for player in trainer.players if sole_optimizer(diagram, player) is None]
    return tune_rig(trainer, wire, steps, judge, own_loops, progress)


def run_plant_job(request: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
    progress("Loading the model", 0)
    checkpoint = (Path(request["run"]), request["step"]) if request.get("run") else None
    trainer = open_trainer(Project.checked(request["project"]), checkpoint, request["device"], progress)
    if request["job"] == "tune":
        return tune_trainer(trainer, request["steps"], progress).model_dump(mode="json")
    return (
        kick_test(trainer, progress=progress) if request["job"] == "kick" else probe_rig(trainer, progress)
    ).as_json()
