"""Makes one rising count out of steps that restart, repeat or come in another order."""

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats
from loopwright.errors import LoopwrightError
from loopwright.logs.log import Curve, Log
from loopwright.project.events import LAST_STEP


def untangle(steps: Floats, restarts: str, log: Log) -> tuple[NDArray[np.intp], Floats]:
    """The places of the points to keep, in order, and their steps."""
    if steps.min() < 0 or steps.max() > LAST_STEP:
        raise LoopwrightError(f"steps lie between 0 and 2^53, but there is {steps[np.abs(steps - 1).argmax()]:g}.")
    places, rises = np.arange(len(steps)), np.diff(steps)
    if not len(backs := np.flatnonzero(rises < 0) + 1):
        return places, steps
    if len(backs) > len(steps) / 4 and (len(np.unique(steps)) == len(steps) or (rises <= 0).all()):
        log.note("The points were not in the order of their steps, and have been sorted.")
        places = np.argsort(steps, kind="stable")
        return places, steps[places]
    spacing = np.round(np.median(rises[rises > 0])) if (rises > 0).any() else 1
    joins = steps[backs] <= steps[0] if restarts == "auto" else np.full(len(backs), restarts == "join")
    shifts = np.zeros(len(steps))
    shifts[backs[joins]] = spacing - rises[backs[joins] - 1]
    counted = steps + shifts.cumsum()
    # A point stands unless a later resume goes back to its step or before.
    resumes = np.full(len(steps), np.inf)
    resumes[backs[~joins] - 1] = counted[backs[~joins]]
    kept = counted < np.minimum.accumulate(resumes[::-1])[::-1]
    for where, outcome in ((backs[joins], "It is counted on"), (backs[~joins], "The later points replace the earlier")):
        if len(where):
            again = f", and {len(where) - 1:,} more times" * (len(where) > 1)
            log.note(
                f"The step count goes back from {steps[where[0] - 1]:,.0f} to {steps[where[0]]:,.0f}{again}. {outcome}."
            )
    return places[kept], counted[kept]


def merged(steps: Floats, values: Floats, log: Log) -> Curve:
    """One point for each step."""
    unique, starts, counts = np.unique(steps, return_index=True, return_counts=True)
    if len(unique) < len(steps):
        log.note("Where a step has several values, their mean is taken.")
    with np.errstate(all="ignore"):
        return Curve(unique, np.add.reduceat(values, starts) / counts)
