"""The costly part of a control surface, compiled so that a surface keeps up with the mouse."""

import functools

import numpy as np

from loopwright.diagram.machine_code import FLOAT64, Compiled, Function, Value
from loopwright.diagram.netlist import Floats

LANES = 8


def centroids(strengths: Floats, curves: Floats, universe: Floats) -> Floats:
    """For each column of `strengths`, the centroid of the union of the curves, each cut off at its strength."""
    terms, places = strengths.shape
    padded = np.zeros((terms, places + -places % LANES))
    # However weak, a lone rule counts in full, so rounding at a term's foot must not.
    np.copyto(padded[:, :places], strengths, where=strengths > 1e-9)
    weights = np.r_[0.5, np.ones(len(universe) - 2), 0.5]  # the trapezoid rule
    points = np.ascontiguousarray(np.vstack([weights, weights * universe, curves]).T)
    area, moment = sums = np.zeros((2, padded.shape[1]))
    _kernel(terms).call(padded.shape[1], len(points), *(array.ctypes.data for array in (padded, points, sums)))
    return np.asarray(np.divide(moment, area, out=np.zeros_like(area), where=area > 1e-300)[:places])


@functools.cache
def _kernel(terms: int) -> Compiled:
    function = Function(5)
    places, count, *addresses = function.arguments
    strengths, points, sums = (function.array(address, FLOAT64) for address in addresses)
    with function.counting(0, places, LANES) as place, function.counting(0, count) as index:
        point = points.after(index * (2 + terms))
        cut = (strengths.by(LANES)[places * term + place].at_most(point[2 + term]) for term in range(terms))
        union = functools.reduce(Value.at_least, cut)
        for row in range(2):
            sums[places * row + place] = union * point[row] + sums.by(LANES)[places * row + place]
    return function.compile(places)
