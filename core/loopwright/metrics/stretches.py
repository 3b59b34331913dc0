"""The mean and the extremes of any stretch of a long series, in a time that hardly grows with its length."""

import functools

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats

Places = NDArray[np.intp]


class Stretches:
    """A stretch runs from a start up to, but not including, its stop. Values that are not finite are passed over."""

    def __init__(self, values: Floats) -> None:
        finite = np.isfinite(values)
        self._values = values if finite.all() else np.where(finite, values, np.nan)
        self._gaps = np.flatnonzero(~finite)

    @functools.cached_property
    def _sums(self) -> "_Tree":
        # Differences of one running sum would be quicker, but lose a small loss that follows a large one.
        return _Tree(np.nan_to_num(self._values) if len(self._gaps) else self._values, np.add, 0.0)

    @functools.cached_property
    def _bounds(self) -> tuple["_Tree", "_Tree"]:
        return _Tree(self._values, np.fmin, np.nan), _Tree(self._values, np.fmax, np.nan)

    def means(self, starts: Places, stops: Places) -> Floats:
        counts = stops - starts - (np.searchsorted(self._gaps, stops) - np.searchsorted(self._gaps, starts))
        with np.errstate(all="ignore"):
            means: Floats = self._sums.over(starts, stops) / counts
        return means

    def extremes(self, starts: Places, stops: Places) -> tuple[Floats, Floats]:
        lows, highs = self._bounds
        return lows.over(starts, stops), highs.over(starts, stops)


class _Tree:
    """Each level combines the pairs of the one below."""

    def __init__(self, values: Floats, combine: np.ufunc, nothing: float) -> None:
        self._levels, self._combine, self._nothing = [values], combine, nothing

    def over(self, starts: Places, stops: Places) -> Floats:
        result = np.full(len(starts), self._nothing)
        depth = 0
        while (unfinished := starts < stops).any():
            if depth == len(self._levels):
                self._levels.append(self._combine(self._levels[-1][:-1:2], self._levels[-1][1::2]))
            for ends, places in ((starts, starts), (stops, stops - 1)):  # an odd end has no pair within the stretch
                odd = (ends & unfinished).astype(bool)
                lone = np.where(odd, self._levels[depth].take(places, mode="clip"), self._nothing)
                self._combine(result, lone, out=result)
            starts, stops, depth = (starts + 1) >> 1, stops >> 1, depth + 1
        return result
