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


class Thinning:
    def __init__(self, writer: RunWriter) -> None:
        self._writer = writer
        self._losses: dict[int, float] = {}  # by step, so that each checkpoint is read once

    def thin(self, choices: Iterable[Choice], latest: int) -> None:
        """Delete the others, unless `latest` is 0."""
        folder, known = self._writer.folder, self._losses
        if not latest or len(steps := folder.checkpoint_steps()) <= latest:
            return
        self._losses = {step: known[step] if step in known else _loss(folder, step) for step in steps}
        best = {min(reversed(steps), key=self._losses.__getitem__), *(choice.step for choice in frontier(choices))}
        if surplus := [step for step in steps[:-latest] if step not in best]:
            # First, so that α never picks one that is gone.
            self._writer.log(steps[-1], {"event": "thinned", "steps": surplus})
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
