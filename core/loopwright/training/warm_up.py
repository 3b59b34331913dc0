"""Fills the caches that a first run would otherwise wait for."""

import importlib

import torch

from loopwright.diagram.blocks.arithmetic import Gain
from loopwright.diagram.compiler import compile_block
from loopwright.optim.update import apply_update
from loopwright.progress import Progress, silent
from loopwright.project.project import Project
from loopwright.project.project_file import DEFAULT_EXAMPLE, EXAMPLE_PREFIX, open_project
from loopwright.simulation.warm_up import load_kernel
from loopwright.training.trainer import Trainer


def warm_up(project: Project, progress: Progress = silent) -> None:
    progress("Getting ready", 0)
    importlib.import_module("loopwright.training.loop")
    apply_update(compile_block(Gain(gain=0.5)), [(torch.zeros(1), torch.zeros(1), {})])  # loads the CPU kernel
    Trainer(project, torch.device("cpu"), progress).model.examiner(progress)


if __name__ == "__main__":
    load_kernel()
    warm_up(open_project(EXAMPLE_PREFIX + DEFAULT_EXAMPLE))
