"""Makes a noisy curve readable."""

import math

import numpy as np

from loopwright.diagram.netlist import Floats


def binned_means(steps: Floats, values: Floats, most: int) -> tuple[Floats, Floats]:
    """At most `most` means over equal stretches. Their length doubles as a run grows, so old points hold still."""
    if len(steps) <= most:
        return steps, values
    starts = np.arange(0, len(steps), 2 ** math.ceil(math.log2(len(steps) / most)))
    counts = np.diff(starts, append=len(steps))
    return np.add.reduceat(steps, starts) / counts, np.add.reduceat(values, starts) / counts
