"""Mamdani inference (min, max, centroid) over scikit-fuzzy's membership functions, for a whole grid at once.

scikit-fuzzy's control system infers one point at a time, which takes minutes for a surface. The tests hold
this one to its results.
"""

import functools
from typing import Literal

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.fuzzy.rules import NO_RULE, TERMS

Shape = Literal["triangle", "gaussian", "bell"]

GRID = np.linspace(-1, 1, 73)  # e/φ and ec/φ; every term's peak and every crossing lies on a grid line
UNIVERSE = np.linspace(-1, 1, 121)  # ΔK


def memberships(shape: Shape, points: Floats) -> Floats:
    """(terms, points): seven evenly spaced terms over [−1, 1], with neighbours crossing at one half."""
    from skfuzzy import membership  # slow to import, and most diagrams have no fuzzy block

    centres, spacing = np.linspace(-1, 1, len(TERMS), retstep=True)
    match shape:
        case "triangle":
            curves = [membership.trimf(points, [peak - spacing, peak, peak + spacing]) for peak in centres]
        case "gaussian":
            curves = [membership.gaussmf(points, peak, spacing / np.sqrt(8 * np.log(2))) for peak in centres]
        case "bell":
            curves = [membership.gbellmf(points, spacing / 2, 2, peak) for peak in centres]
    return np.array(curves)


@functools.lru_cache(maxsize=32)
def control_surface(rules: tuple[str, ...], shape: Shape) -> Floats:
    """ΔK on GRID × GRID, indexed by e and then ec. It is 0 where no rule fires."""
    degrees = memberships(shape, GRID)
    strengths = np.zeros((len(TERMS), len(GRID), len(GRID)))
    for e_degree, row in zip(degrees, rules, strict=True):
        for ec_degree, term in zip(degrees, row.split(), strict=True):
            if term != NO_RULE:
                strength = strengths[TERMS.index(term)]
                np.maximum(strength, np.minimum.outer(e_degree, ec_degree), out=strength)

    combined = np.zeros((len(GRID), len(GRID), len(UNIVERSE)))
    for strength, curve in zip(strengths, memberships(shape, UNIVERSE), strict=True):
        np.maximum(combined, np.minimum.outer(strength, curve), out=combined)
    area, moment = np.trapezoid(combined), np.trapezoid(combined * UNIVERSE)
    surface: Floats = np.divide(moment, area, out=np.zeros(combined.shape[:2]), where=area > 0)
    surface.flags.writeable = False
    return surface
