"""Leaves out the points that a straight line would pass through anyway. Qt is slow to stroke each."""

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats

STRIDES = 128, 32, 8, 2


def telling_places(values: Floats, tolerance: float) -> NDArray[np.intp]:
    """Of evenly spaced values: lines between those at these places stray from none by more than `tolerance`."""
    widest, last = STRIDES[0], len(values) - 1
    kept = np.zeros(len(values), bool)
    kept[last - last % widest :] = True
    starts = np.arange(0, last - widest + 1, widest)  # of the stretches that may still need more points
    for stride, finer in zip(STRIDES, (*STRIDES[1:], 1), strict=True):
        kept[starts] = True
        steps = np.arange(stride + 1)
        stretches = values[starts[:, None] + steps]
        lines = stretches[:, :1] + (stretches[:, -1:] - stretches[:, :1]) * (steps / stride)
        is_straight = np.abs(stretches - lines).max(axis=1) <= tolerance  # not where a value is NaN
        starts = (starts[~is_straight, None] + steps[:-1:finer]).ravel()
    kept[starts] = True
    return np.flatnonzero(kept)
