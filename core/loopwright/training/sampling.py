"""Draws any number of samples from a checkpoint."""

import torch

from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import Choice
from loopwright.models.model import Arrays
from loopwright.progress import silent
from loopwright.project.run_folder import RunFolder
from loopwright.training.checkpoint import load_checkpoint
from loopwright.training.devices import choose_device


def draw_samples(folder: RunFolder, choice: Choice, count: int, device: str = "auto") -> Arrays:
    """The first of them are the ones that the run stored for this choice."""
    model = load_checkpoint(folder, choice.step, choose_device(device)).model.eval()
    examiner = model.examiner(silent)
    if examiner is None:
        raise LoopwrightError("This model has no samples.")
    with torch.no_grad():
        return examiner.draw(count, choice.setting)
