"""Where the closed loop's poles go as every learning rate is scaled."""

import itertools
from dataclasses import dataclass

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.simulation.linear import Complexes, LinearSystem


@dataclass(frozen=True)
class Locus:
    gains: Floats
    """Rising from 0, with 1 among them."""
    branches: Complexes  # (gains, poles), in z

    @property
    def present(self) -> Complexes:
        return np.asarray(self.branches[np.searchsorted(self.gains, 1.0)])


def root_locus(loop: LinearSystem, limit: float | None = None) -> Locus:
    """Of a loop that closes by u = gain·y, from 0 to well past its `limit`."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    def poles_at(gains: Floats) -> Complexes:
        return np.linalg.eigvals(loop.a + gains[:, None, None] * np.outer(loop.b, loop.c)) + 0j

    edge = limit or 1.0
    gains = np.unique([0, 1, *np.geomspace(0.01 * min(edge, 1), max(4 * edge, 100), 48)])
    poles = poles_at(gains)
    for _ in range(7 if len(loop.a) else 0):
        # Poles move fastest where they meet and part, which would otherwise be drawn as a cut corner.
        gaps = np.abs(poles[1:, :, None] - poles[:-1, None, :]).min(axis=2)
        moves = (gaps / (np.abs(poles[1:] - 1) + 1e-9)).max(axis=1)
        coarse = np.argsort(-moves)[:8]
        between = (gains[coarse] + gains[coarse + 1]) / 2
        order = np.argsort(gains := np.append(gains, between))
        gains, poles = gains[order], np.vstack([poles, poles_at(between)])[order]
    for before, after in itertools.pairwise(poles):
        after[:] = after[linear_sum_assignment(np.abs(before[:, None] - after) ** 2)[1]]
    return Locus(gains, poles)
