"""A run's curve, or the mean of several, at just the detail that a plot can show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from loopwright.diagram.netlist import Floats
from loopwright.metrics.stretches import Places, Stretches
from loopwright.project.comparison import seed_groups, titles
from loopwright.project.run import Run

USUAL_SHARE = 0.02


@dataclass(frozen=True)
class Viewing:
    """How curves are shown, in the window and on paper."""

    smoothing: float = USUAL_SHARE
    """The width of the moving mean, as a share of the longest run."""
    log_x: bool = False
    log_y: bool = False
    by_time: bool = False
    over_seeds: bool = False

    @property
    def x_name(self) -> str:
        return "seconds" if self.by_time else "steps"

    def window(self, runs: Sequence[Run]) -> int:
        """In steps: an odd number that keeps to two figures, so that a growing run's curve mostly holds still."""
        half = self.smoothing * max((run.step for run in runs), default=0) / 2
        return 2 * int(float(f"{half:.1g}" if half < 10 else f"{half:.2g}")) + 1

    def x_of(self, run: Run, steps: ArrayLike) -> Floats:
        return _carry(steps, *run.series("seconds")) if self.by_time else np.asarray(steps, float)

    def steps_at(self, run: Run, x: Floats) -> Floats:
        return _carry(x, *run.series("seconds")[::-1]) if self.by_time else x


def _carry(places: ArrayLike, known: Floats, goals: Floats) -> Floats:
    """Interpolates from zero, and goes on past the end at the mean pace."""
    places = np.asarray(places, float)
    if not (len(known) and known[-1] > 0):
        return np.full(places.shape, np.nan)
    after = np.searchsorted(known, places).clip(max=len(known) - 1)  # np.interp would copy the whole of both
    inside = (after > 0) & (places <= known[-1])
    start, begun = np.where(inside, known[after - 1], 0), np.where(inside, goals[after - 1], 0)
    with np.errstate(all="ignore"):
        share = np.where(known[after] > start, (places - start) / (known[after] - start), 1)
        carried: Floats = begun + share * (goals[after] - begun)
    return carried


class Sketch(NamedTuple):
    x: Floats
    y: Floats
    spread: Floats | None = None


class Series:
    """One quantity of one run, as it stands now."""

    def __init__(self, run: Run, name: str) -> None:
        self.run = run
        self.steps, self.values = run.series(name)
        self.stretches = Stretches(self.values)
        self._counts_up = bool(self.steps[-1] - self.steps[0] == len(self.steps) - 1)

    def place(self, steps: Floats) -> Places:
        """How many points lie before each step."""
        if self._counts_up:
            return np.asarray(np.ceil(steps - self.steps[0]).clip(0, len(self.steps)), np.intp)
        return np.searchsorted(self.steps, steps)

    def smoothed(self, steps: Floats, window: Floats | float) -> Floats:
        """A centred moving mean, which has no lag. It narrows at the start, to keep the first fall of a loss."""
        half = np.minimum((window - 1) / 2, steps - self.steps[0])
        means = self.stretches.means(self.place(steps - half), self.place(np.floor(steps + half) + 1))
        return np.where((half >= 0) & (steps <= self.steps[-1]), means, np.nan)


class Trace:
    """One series, or those of several seeds. The longest gives the steps and the clock."""

    def __init__(self, members: Sequence[Series], viewing: Viewing, window: int) -> None:
        self.members, self.viewing, self.window = members, viewing, window
        self.lead = max(members, key=lambda series: series.steps[-1])

    @property
    def ends(self) -> tuple[float, float]:
        """On the x axis. A log axis starts at the first place above zero."""
        steps = self.lead.steps
        x = self.viewing.x_of(self.lead.run, np.r_[steps[:64], steps[-1]])
        x = x[x > 0] if self.viewing.log_x else x
        return (float(x[0]), float(x[-1])) if len(x) else (math.nan, math.nan)

    @property
    def is_smoothed(self) -> bool:
        """Whether the window holds more than one point, which for a rare measure it may not."""
        steps = self.lead.steps
        return bool(len(steps) > 1 and self.window > 2 * (steps[-1] - steps[0]) / (len(steps) - 1))

    def grid(self, count: int, ends: tuple[float, float] | None = None) -> Floats:
        low, high = ends or self.ends
        return np.geomspace(low, high, count) if self.viewing.log_x else np.linspace(low, high, count)

    def places(self, grid: Floats) -> Places:
        """The points to draw for these places on the x axis: the first at or after each, and one before them all."""
        steps = self.viewing.steps_at(self.lead.run, grid)
        places = self.lead.place(steps[~np.isnan(steps)])
        return np.unique(np.r_[places[:1] - 1, places].clip(0, len(self.lead.steps) - 1))

    def at(self, steps: Floats, window: Floats | float) -> Sketch:
        x = self.viewing.x_of(self.lead.run, steps)
        if len(self.members) == 1:
            return Sketch(x, self.lead.smoothed(steps, window))
        each = np.array([series.smoothed(steps, window) for series in self.members])
        counts = np.isfinite(each).sum(axis=0)
        with np.errstate(all="ignore"):
            mean = np.nansum(each, axis=0) / counts
            return Sketch(x, mean, np.sqrt(np.nansum((each - mean) ** 2, axis=0) / (counts - 1)))

    def sketch(self, grid: Floats) -> Sketch:
        """No point is skipped: one that falls between two places of the grid counts towards a mean or an extreme."""
        if not self.is_smoothed and len(self.members) == 1:
            return self.outline(grid)
        places = self.places(grid)
        steps = self.lead.steps[places]
        skipped = np.where(np.diff(places, prepend=places[:1]) > 1, np.diff(steps, prepend=steps[:1]), 1)
        return self.at(steps, np.maximum(self.window, skipped))

    def outline(self, grid: Floats) -> Sketch:
        """The raw values or, where they are denser than the grid, their extremes by turns."""
        places = self.places(grid)
        x = self.viewing.x_of(self.lead.run, self.lead.steps[places])
        stops = np.r_[places[1:], places[-1:] + 1]
        if (stops - places <= 1).all():
            return Sketch(x, self.lead.values[places])
        return Sketch(x.repeat(2), np.column_stack(self.lead.stretches.extremes(places, stops)).ravel())

    def nearest_step(self, x: float) -> float | None:
        """None beyond the ends of the run."""
        steps, (step,) = self.lead.steps, self.viewing.steps_at(self.lead.run, np.array([x]))
        reach = max(1.0, (steps[-1] - steps[0]) / max(len(steps) - 1, 1) / 2)
        if not steps[0] - reach <= step <= steps[-1] + reach:
            return None
        after = int(np.searchsorted(steps, step))
        return float(min(steps[max(after - 1, 0) : after + 1], key=lambda near: abs(near - step)))


class Overlay:
    """All that runs have logged under one prefix: a colour for each run or group of seeds, and a line for each name."""

    def __init__(
        self, runs: Sequence[Run], prefix: str, viewing: Viewing, series_of: Callable[[Run, str], Series] = Series
    ) -> None:
        self.prefix, self.viewing = prefix, viewing
        self.runs = [run for run in runs if run.names(prefix)]
        groups = seed_groups(self.runs) if viewing.over_seeds else [[run] for run in self.runs]
        self.titles = dict(zip((group[0] for group in groups), titles(groups), strict=True))
        self.window = viewing.window(self.runs)
        # The generator comes first, and so gets the solid line.
        self.names = sorted(
            {name for run in self.runs for name in run.names(prefix)}, key=lambda name: ("generator" not in name, name)
        )
        self.traces = {
            (group[0], name): Trace([series_of(run, name) for run in members], viewing, self.window)
            for group in groups
            for name in self.names
            if (members := [run for run in group if name in run.names(name)])
        }
        """By the first run of each group, and the name."""

    @property
    def method(self) -> str:
        """What has been done to the logged values, if anything."""
        parts = [f"mean of {self.window:,} steps"] * any(trace.is_smoothed for trace in self.traces.values())
        return "; ".join(parts + ["± s.d. over seeds"] * (len(self.titles) < len(self.runs)))

    def short(self, name: str) -> str:
        return name.removeprefix(self.prefix.removesuffix("/")).lstrip("/")
