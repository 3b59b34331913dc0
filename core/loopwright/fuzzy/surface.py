"""Mamdani inference (min, max, centroid) over scikit-fuzzy's membership functions, for a whole grid at once.

scikit-fuzzy's control system infers one point at a time, which takes minutes for a surface. The tests hold
this one to its results.
"""

import functools

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.fuzzy.rules import NO_RULE, TERMS
from loopwright.fuzzy.terms import Terms

GRID = np.linspace(-1, 1, 73)  # e/φ and ec/φ; every even term's peak and every crossing lies on a grid line
UNIVERSE = np.linspace(-1, 1, 121)  # ΔK


def memberships(terms: Terms, points: Floats) -> Floats:
    """(terms, points)"""
    return np.array([term.degrees(points) for term in terms])


@functools.lru_cache(maxsize=32)
def _sampled(terms: Terms, count: int) -> Floats:
    return memberships(terms, np.linspace(-1, 1, count))


@functools.lru_cache(maxsize=32)
def control_surface(rules: tuple[str, ...], e: Terms, ec: Terms, output: Terms) -> Floats:
    """ΔK on GRID × GRID, indexed by e and then ec. It is 0 where no rule fires."""
    from loopwright.fuzzy.centroid import centroids  # numba is slow to import

    strengths = np.zeros((len(TERMS), len(GRID), len(GRID)))
    for e_degree, row in zip(_sampled(e, len(GRID)), rules, strict=True):
        for ec_degree, term in zip(_sampled(ec, len(GRID)), row.split(), strict=True):
            if term != NO_RULE:
                strength = strengths[TERMS.index(term)]
                np.maximum(strength, np.minimum(e_degree[:, None], ec_degree), out=strength)
    surface = centroids(strengths.reshape(len(TERMS), -1), _sampled(output, len(UNIVERSE)), UNIVERSE)
    surface.flags.writeable = False
    return surface.reshape(len(GRID), len(GRID))


def is_even(surface: Floats) -> bool:
    """Whether it gives the same at (e, ec) and (−e, −ec), as it should, since a weight's sign is arbitrary."""
    return bool(np.abs(surface - surface[::-1, ::-1]).max() < 0.01)


def firing_shares(e_terms: Terms, ec_terms: Terms, e: Floats, ec: Floats) -> Floats:
    """(terms of e, terms of ec): each rule's share of all the firing at some points, which saturate at ±1."""
    rows, columns = (memberships(terms, np.nan_to_num(x).clip(-1, 1)) for terms, x in ((e_terms, e), (ec_terms, ec)))
    strengths = np.minimum(rows[:, None], columns).sum(axis=2)
    return np.asarray(strengths / (strengths.sum() or 1))
