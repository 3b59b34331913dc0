"""Which checkpoints a run keeps: the latest few, each that some α picks, and the one with the least loss."""

import contextlib
import math
import statistics
from collections.abc import Iterable

from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import Choice, frontier
from loopwright.project.checkpoint_file import reading
from loopwright.project.run_folder import RunFolder
from loopwright.project.run_writer import RunWriter


def thin(writer: RunWriter, choices: Iterable[Choice], latest: int) -> None:
    """Delete the others, unless `latest` is 0."""
    folder = writer.folder
    steps = folder.checkpoint_steps()
    if not 0 < latest < len(steps):
        return
    least_loss = min(reversed(steps), key=lambda step: _loss(folder, step))
    best = {least_loss, *(choice.step for choice in frontier(choices))}
    if surplus := [step for step in steps[:-latest] if step not in best]:
        writer.log(steps[-1], {"event": "thinned", "steps": surplus})  # first, so that α never picks one that is gone
    for step in surplus:
        with contextlib.suppress(OSError):  # Windows keeps a file that is being read; it goes next time
            folder.choices_file(step).unlink(missing_ok=True)
            folder.checkpoint_file(step).unlink()


def _loss(folder: RunFolder, step: int) -> float:
    """The median of the last ten. A game stores none, since its losses say nothing of how good it is."""
    try:
        with reading(folder.checkpoint_file(step), "numpy") as (_, state):
            return float(statistics.median(state["divergence"]["recent_losses"] or [math.inf]))
    except LoopwrightError:
        return math.inf
