"""Stands a few evenly spaced levels of logit in for a large vocabulary.

A sampler treats tokens of equal logit alike. So each token is shared between the two levels around it, and a sum
over 50,000 tokens becomes one over the levels, with an error of the order of their spacing squared.
"""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

DEPTH = 64.0  # tokens further below the top than this count as lying on the last level


class Levels:
    def __init__(self, logits: Doubles, count: int) -> None:
        """`logits` is one distribution, without masked tokens."""
        top = logits.max()
        span = min(max(top - logits.min(), 1e-6), DEPTH)
        self.logits: Doubles = np.linspace(top, top - span, count)
        place = top - logits
        np.minimum(place, span, out=place)
        place *= (count - 1) / span * (1 - 1e-12)  # so that the lowest token has a level below it too
        self._upper = place.astype(np.intp)
        place -= self._upper
        self._toward_lower = place

    def gather(self, weights: Doubles | None = None) -> Doubles:
        """The tokens' weights, or their number, at each level."""
        size, share = len(self.logits), self._toward_lower
        passed_on = np.bincount(self._upper, share if weights is None else share * weights, size)
        gathered: Doubles = np.subtract(np.bincount(self._upper, weights, size), passed_on, dtype=float)
        gathered[1:] += passed_on[:-1]
        return gathered

    def spread(self, values: Doubles) -> Doubles:
        """A value for each token, interpolated from the levels'."""
        spread: Doubles = np.diff(values).take(self._upper)
        spread *= self._toward_lower
        spread += values.take(self._upper)
        return spread
