"""Where a loss goes in the next few steps. Needs no torch."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loopwright.diagram.netlist import Floats

AHEAD = 20
FEWEST, MOST = 30, 160
"""How many past losses a forecast needs, and uses."""
NEAR, FAR = slice(0, 3), slice(AHEAD // 2, AHEAD)
FADE = 40
"""The age in steps at which a past error counts for 1/e."""
SHARPNESS = 10
"""How strongly the blend favours the filter with the least error."""
_MEMORIES, _CARRIED = (3, 8, 24), (0, 0.5, 1)
"""How many steps a fitted line remembers, and how much of its slope is carried on."""


class Forecast(NamedTuple):
    """For each of the next steps: the expected loss, and the band that should hold 90% of the real ones."""

    middle: Floats
    low: Floats
    high: Floats


def forecast(losses: Floats, step: int) -> Forecast:
    """From the losses up to `step`. It blends a few filters by how well each has forecast the run so far, and the
    blend's past errors give the band."""
    losses = losses[-MOST:]
    past = _filtered(losses, step)
    outcomes = sliding_window_view(np.r_[losses[1:], np.zeros(AHEAD)], AHEAD)
    origins = np.arange(len(losses))[:, None]
    ages = len(losses) - 1 - origins - np.arange(1, AHEAD + 1)
    heed = np.where((ages >= 0) & (origins >= 4), np.exp(-np.abs(ages) / FADE), 0)
    misses = np.abs(past - outcomes) * (heed > 0)
    # Each moment counts alike, however large the loss was then. The far end is what tells the filters apart.
    relative = misses[..., FAR] / (misses[..., FAR].mean(axis=(0, 2), keepdims=True) + 1e-300)
    scores = (relative * heed[:, FAR] * (heed[:, FAR] > 0).mean(axis=1, keepdims=True)).sum(axis=(1, 2)) + 1e-9
    shares = (scores.min() / scores) ** SHARPNESS
    blend = np.tensordot(shares / shares.sum(), past, 1)
    errors = np.abs(blend - outcomes)
    near, far = (np.quantile(errors[:, end], 0.9, weights=heed[:, end], method="inverted_cdf") for end in (NEAR, FAR))
    widths = np.interp(np.arange(AHEAD), [0, FAR.start], [min(near, far), far])
    return Forecast(blend[-1], blend[-1] - widths, blend[-1] + widths)


def _filtered(losses: Floats, step: int) -> Floats:
    """(filters, origins, ahead): what each filter would have said at each step."""
    # A loss falls about evenly in the logarithm of time, so that is where the lines are straight.
    times = np.log1p(np.arange(step - len(losses) + 1, step + AHEAD + 1) / 5)
    seen, coming = times[: len(losses)], sliding_window_view(times[1:], AHEAD)
    ages = np.subtract.outer(np.arange(len(losses)), np.arange(len(losses)))
    said = []
    for memory in _MEMORIES:
        weights = np.tril(np.exp(-np.abs(ages) / memory))
        weights /= weights.sum(axis=1, keepdims=True)
        centres, levels = (weights @ seen)[:, None], (weights @ losses)[:, None]
        spread = weights * (seen - centres)
        slopes = (spread * (losses - levels)).sum(axis=1) / ((spread * (seen - centres)).sum(axis=1) + 1e-300)
        said += [levels + carried * slopes[:, None] * (coming - centres) for carried in _CARRIED]
    return np.array(said)
