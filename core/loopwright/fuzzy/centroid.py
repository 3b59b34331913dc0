"""The costly part of a control surface, compiled so that a surface keeps up with the mouse."""

import numpy as np
from numba import njit

from loopwright.diagram.netlist import Floats


@njit(cache=True, nogil=True, fastmath=True)
def centroids(strengths: Floats, curves: Floats, universe: Floats) -> Floats:
    """For each column of `strengths`, the centroid of the union of the curves, each cut off at its strength."""
    found, union = np.zeros(strengths.shape[1]), np.empty(len(universe))
    for place in range(len(found)):
        union[:] = 0
        for term in range(len(curves)):
            strength = strengths[term, place]
            if strength > 1e-9:  # however weak, a lone rule counts in full, so rounding at a term's foot must not
                for i in range(len(union)):
                    union[i] = max(union[i], min(strength, curves[term, i]))
        union[0] /= 2  # the trapezoid rule
        union[-1] /= 2
        area = moment = 0.0
        for i in range(len(union)):
            area += union[i]
            moment += union[i] * universe[i]
        if area > 1e-300:
            found[place] = moment / area
    return found
