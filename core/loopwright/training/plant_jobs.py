"""The probe, the kick test and the tuner on a project's model, for the window and the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from loopwright.diagram.compiler import compile_controllers
from loopwright.models.base import find_model
from loopwright.plant.trials import probe_rig
from loopwright.progress import Progress
from loopwright.project.project import Project
from loopwright.project.run_folder import RunFolder
from loopwright.training.checkpoint import load_checkpoint
from loopwright.training.devices import choose_device
from loopwright.training.trainer import Trainer


def open_trainer(project: Project, checkpoint: tuple[Path, int] | None, device: str, progress: Progress) -> Trainer:
    """The project's controllers, around its first weights or those of a run's checkpoint."""
    if checkpoint is None:
        return Trainer(project, choose_device(device), progress)
    trainer = load_checkpoint(RunFolder(checkpoint[0]), checkpoint[1], choose_device(device))
    trainer.programs = compile_controllers(project.diagram, *find_model(project.diagram))
    return trainer


def run_plant_job(request: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
    progress("Loading the model", 0)
    checkpoint = (Path(request["run"]), request["step"]) if request.get("run") else None
    trainer = open_trainer(Project.checked(request["project"]), checkpoint, request["device"], progress)
    return probe_rig(trainer, progress).as_json()
