"""The same three figures of a predicted response and of a real loss curve. Needs no torch."""

from typing import NamedTuple

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.simulation.figures import resting_value, step_info

FEWEST = 40
RECENT = 200
"""A run's period is that of its latest steps."""
CLEAR = 0.25
"""The least autocorrelation, at the period, that counts as ringing."""
BINS = 30


class Ringing(NamedTuple):
    """None where the curve does not have the figure."""

    overshoot_percent: float | None = None
    settling_steps: float | None = None
    period_steps: float | None = None


def of_pole(pole: complex, period: float | None) -> Ringing:
    if not 0 < abs(pole) < 1:
        return Ringing(period_steps=period)
    steps = np.arange(float(np.clip(-8 / np.log(abs(pole)), 20, 20_000)))
    figures = step_info(steps, 1 - (complex(pole) ** steps).real, 1.0)
    return Ringing(figures.overshoot_percent, figures.settling_seconds, period)


def of_losses(steps: Floats, losses: Floats) -> Ringing:
    """The response is the loss's fall from its start, in means over stretches that even out the batches' noise."""
    if len(losses) < FEWEST or not np.isfinite(losses).all():
        return Ringing()
    starts = np.linspace(0, len(losses), BINS, endpoint=False).astype(int)
    times, means = (np.add.reduceat(values, starts) / np.diff([*starts, len(losses)]) for values in (steps, losses))
    fall = np.r_[0, losses[0] - means]
    figures = step_info(np.r_[0, times], fall, resting_value(fall))
    return Ringing(figures.overshoot_percent, figures.settling_seconds, period_of(losses[-RECENT:]))


def period_of(values: Floats) -> float | None:
    """The period whose cosine best fits the autocorrelation over two cycles, once the trend is gone."""
    times = np.linspace(-1, 1, len(values))
    swings = values - np.polynomial.Polynomial.fit(times, values, 3)(times)
    if len(values) < FEWEST or swings.std() <= 1e-9 * np.abs(values).max():
        return None
    alike = np.correlate(swings, swings, "full")[len(swings) :] / (swings @ swings)
    periods, lags = np.geomspace(2, len(values) / 3, 200)[:, None], np.arange(1, len(values))
    # The first quarter of a cycle is left out, since any slow drift is like itself there.
    cosines = np.cos(2 * np.pi * lags / periods) * (lags >= periods / 4) * (lags <= np.maximum(2.25 * periods, 6))
    fits = cosines @ alike / np.square(cosines).sum(axis=1)
    return float(periods[fits.argmax(), 0]) if fits.max() > CLEAR else None
