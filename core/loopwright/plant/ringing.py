"""The same three figures of a predicted response and of a real loss curve. Needs no torch."""

from typing import NamedTuple

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.simulation.figures import BAND, resting_value, step_info

FEWEST = 40
RECENT = 200
"""A run's period is that of its latest steps."""
CLEAR = 0.25
"""The least autocorrelation, at the period, that counts as ringing."""
BINS = 30
CLEAR_OF_NOISE = 4
"""In standard errors."""
NOTABLE_SWING = 0.1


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


class Course(NamedTuple):
    """A loss in means over stretches that are just long enough to even out its noise."""

    steps: Floats
    levels: Floats
    doubts: Floats
    """How far each level may lie off by noise alone."""
    noise: float
    start: float
    end: float
    has_moved: bool
    trend: int
    """The sign of the last third's slope. 0 if noise or swings could explain it."""

    @property
    def departures(self) -> Floats:
        """From the end, where they are more than noise."""
        return np.where(np.abs(self.levels - self.end) > self.doubts, self.levels - self.end, 0)

    def figures(self) -> Ringing:
        """The response is the loss's fall from its start."""
        times, fall = self.steps - self.steps[0], self.start - self.end - self.departures
        if not self.has_moved or resting_value(np.interp(np.linspace(0, times[-1], 300), times, fall)) is None:
            return Ringing()
        found = step_info(times, fall, self.start - self.end)
        settling = None if found.settling_seconds is None else float(self.steps[0] + found.settling_seconds)
        return Ringing(found.overshoot_percent, settling)


def course_of(steps: Floats, losses: Floats) -> Course:
    count = len(losses)
    noise = float(np.abs(np.diff(losses[count // 5 :], 2)).mean() * np.sqrt(np.pi / 12))  # σ, if it is Gaussian
    last = losses[-max(count // 12, 2) :]
    end = float(last.mean())
    needed = (3 * CLEAR_OF_NOISE * noise / (BAND * abs(losses[0] - end) + 1e-3 * noise or 1)) ** 2
    width = int(np.clip(needed, 1, max(count // BINS, 1)))
    # The first stretches are shorter, since a loss moves fastest there.
    early = np.unique(np.geomspace(1, 5 * width, int(5 * np.log(5 * width)) + 1).astype(int)) - 1 if width > 1 else [0]
    starts = np.unique(np.r_[early, np.arange(early[-1], count - width + 1, width)])
    counts = np.diff([*starts, count])
    times, levels = (np.add.reduceat(values, starts) / counts for values in (steps, losses))
    opening = float(losses[:width].mean())
    start, taken = (opening, width) if abs(losses[0] - opening) < 2 * noise else (float(losses[0]), 1)
    has_moved = abs(start - end) > CLEAR_OF_NOISE * noise * np.sqrt(1 / taken + 1 / len(last)) + 1e-9 * abs(end)
    doubts = CLEAR_OF_NOISE * noise * np.sqrt(1 / counts + 1 / len(last))
    return Course(times, levels, doubts, noise, start, end, bool(has_moved), _trend(steps, losses))


def _trend(steps: Floats, losses: Floats) -> int:
    """Judged on a few means, since neighbouring points are seldom independent."""
    third = max(len(losses) // 3, 4)
    times, means = ([part.mean() for part in np.array_split(one[-third:], min(third, 8))] for one in (steps, losses))
    likeness = np.corrcoef(times, means)[0, 1] if np.ptp(means) > 1e-9 * np.abs(means).max() else 0
    return int(np.sign(likeness)) if abs(likeness) > 0.85 else 0


def of_losses(steps: Floats, losses: Floats) -> Ringing:
    if len(losses) < FEWEST or not np.isfinite(losses).all():
        return Ringing()
    return course_of(steps, losses).figures()._replace(period_steps=period_of(losses[-RECENT:]))


def period_in(steps: Floats, losses: Floats, course: Course) -> float | None:
    """Of a whole log, whose steps may be uneven: a swing that lasts, on any scale, or else one that dies away."""
    count, most = 2 * RECENT, len(losses) - len(losses) // 10
    while True:
        count = min(count, most)
        grid = np.linspace(steps[-count], steps[-1], count)
        width = max(count // (2 * RECENT), 1)
        even = np.interp(grid, steps, losses)[count % width :].reshape(-1, width).mean(axis=1)
        # Chance and a bending trend can each pass for a period, but hardly for the same one twice.
        halves = np.array_split(even, 2) if len(even) >= 2 * FEWEST else [even]
        periods = [period_of(half) or np.inf for half in halves] if len(even) >= FEWEST else [np.inf]
        swings = np.abs(np.diff(even)).mean() > 1e-4 * np.ptp(course.levels)  # and not just the rounding of digits
        if swings and max(periods) <= min(1.1 * min(periods), len(halves[0]) / 5):
            return float(np.mean(periods) * width * (grid[1] - grid[0]))
        if count == most:
            return _period_of_lobes(course)
        count *= 3


def _period_of_lobes(course: Course) -> float | None:
    """From the evenly spaced excursions to either side of the final level."""
    clear = np.abs(course.departures) > BAND / 10 * np.ptp(course.levels)
    steps, sizes = course.steps[clear], course.departures[clear]
    starts = np.flatnonzero(np.diff(np.sign(sizes))) + 1  # the first excursion is the fall itself
    if len(starts) < 3:
        return None
    peaks = np.maximum.reduceat(np.abs(sizes), starts)
    gaps = np.diff(np.add.reduceat(steps * sizes**2, starts) / np.add.reduceat(sizes**2, starts))
    dies_away = (peaks[1:3] < 0.8 * peaks[:2]).all() and peaks[0] > NOTABLE_SWING * abs(course.start - course.end)
    gaps = gaps[:2] if dies_away else gaps[:-1]  # the log may end in the middle of one
    return 2 * float(gaps.mean()) if (dies_away or len(gaps) > 3) and np.ptp(gaps) < 0.25 * gaps.mean() else None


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
    if fits.max() <= CLEAR:
        return None
    # Over so few lags, a period just above 2 fits a plain zigzag as well as 2 does.
    return 2.0 if (alike[:12] * (-1) ** lags[:12] > 0).all() else float(periods[fits.argmax(), 0])
