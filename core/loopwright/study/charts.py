"""A study's curves and frontiers as charts, for the window and for paper."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from loopwright.diagram.netlist import Floats
from loopwright.export.chart import CURVES, STYLES, Area, Chart, Dots, Key, Line, Scale, Stroke, drawable
from loopwright.export.ticks import roomy
from loopwright.project.run import is_under
from loopwright.project.run_folder import Status
from loopwright.study.agreement import median_of
from loopwright.study.records import Combination, Planned
from loopwright.study.results import Row, StudyResults
from loopwright.study.scores import reached_name
from loopwright.study.table import figure_column

COLOURS = (*CURVES, "#a5714e", "#1fb5c9")  # one for each of the ten optimizers; the last two suit both themes
MOST_LINES = len(COLOURS)
WIDE_SPAN = 50  # values that differ by a larger factor get a log axis
CURVES_METHOD = "Each line is the mean over the seeds that reached that step, within a band of one standard deviation."
FRONTIER_METHOD = (
    "Each line joins the checkpoints and sampler settings that α picks on its way from 0 to 1, as the mean over seeds. "
    "Up and to the left is better."
)


class Figure(NamedTuple):
    charts: list[Chart]
    caption: str


class _Drawn(NamedTuple):
    row: Row
    key: Key


def score_name(rows: Iterable[Row]) -> str | None:
    """The figure by which these rows, of one model, are ranked."""
    return reached_name({name: 0 for row in rows for outcome in row.ended for name in outcome.figures})


def best_first(rows: Sequence[Row]) -> list[Row]:
    """Of one model. Rows without a result come after those that diverged."""
    name = score_name(rows) or ""
    return sorted(rows, key=lambda row: ((score := median_of(row, name)) is None, score or 0))


def by_model(rows: Iterable[Row]) -> dict[str, list[Row]]:
    models: dict[str, list[Row]] = {}
    for row in rows:
        models.setdefault(row.combination.model, []).append(row)
    return models


def group_title(results: StudyResults, combination: Combination) -> str:
    """Rows are set side by side only within one model and one way to compare."""
    compared = combination.compare.label
    return f"{combination.model}, {compared}" if "model" in results.axes else compared.capitalize()


def name_within_group(results: StudyResults, combination: Combination) -> str:
    return results.label_of(combination, without=("model", "compared at")) or combination.optimizer


def curve_names(rows: Iterable[Row]) -> list[str]:
    """The figure that ranks the rows comes first, and the losses last."""
    names = dict.fromkeys(name for row in rows for outcome in row.ended for name in outcome.curves)
    first = reached_name(dict.fromkeys(names, 0))
    return sorted(names, key=lambda name: (name != first, is_under(name, "loss")))


def curves_figure(results: StudyResults, rows: Sequence[Row], name: str, *, log: bool = False) -> Figure:
    """A model's charts share one scale, which a row that diverges may leave."""
    groups, remark = _groups(results, rows)
    charts: dict[str, list[Chart]] = {}
    absent: list[str] = []
    bands: dict[tuple[str, bool], list[Floats]] = {}  # by model, and whether a seed diverged
    for title, members in groups.items():
        chart = Chart(Scale("steps"), Scale(figure_column(name, [members[0].row]).title), title=title)
        for row, key in members:
            if band := row.band(name):
                (steps, mean, deviation), has_fallen = band, Status.DIVERGED in row.counts()
                edges = np.stack([mean - deviation, mean, mean + deviation])
                chart.items.append(line := Line(steps, mean, key.stroke, f"{title}: {key.name}"))
                if deviation.any():
                    chart.items.insert(0, Area(steps, edges[0], edges[2], key.stroke.colour + "28", line.name))
                if has_fallen:
                    chart.items.append(Dots(steps[-1:], mean[-1:], key.stroke.colour, 6, "X"))
                bands.setdefault((row.combination.model, has_fallen), []).append(edges)
                chart.legend.append(key)
            elif Status.DIVERGED in row.counts():
                absent.append(row.label)
        if chart.items:
            charts.setdefault(members[0].row.combination.model, []).append(chart)
    may_be_log = is_under(name, "loss") or name == "frechet_distance"  # the other figures are mostly shares
    for model, own in charts.items():
        edges = np.hstack(bands.get((model, False)) or bands[model, True])
        is_log = log or bool(may_be_log and 0 < WIDE_SPAN * edges[1].min() < edges[1].max())
        for chart in own:
            chart.y.ends, chart.y.log = _ends(edges[1:] if is_log else edges, log=is_log), is_log
    remark += " A cross ends a row in which a seed diverged." * any(has_fallen for _, has_fallen in bands)
    remark += f" Diverged before this was measured: {'; '.join(absent)}." * bool(absent)
    return Figure([chart for own in charts.values() for chart in own], CURVES_METHOD + remark)


def _ends(values: ArrayLike, *, log: bool = False) -> tuple[float, float] | None:
    if not np.isfinite(places := drawable(values, log=log)).any():
        return None
    low, high = roomy(float(np.nanmin(places)), float(np.nanmax(places)))
    low, high = low - (high - low) / 20, high + (high - low) / 20
    return (10 ** max(low, -300), 10 ** min(high, 300)) if log else (low, high)


def frontier_figure(results: StudyResults, rows: Sequence[Row]) -> Figure:
    groups, remark = _groups(results, rows)
    charts, absent = [], []
    for title, members in groups.items():
        x_name = figure_column("hallucination", [row for row, _ in members]).title
        chart = Chart(Scale(x_name), Scale("Creativity"), title=title)
        for row, key in members:
            if points := row.frontier():
                x, y = np.transpose(points)
                chart.items += [Line(x, y, key.stroke, f"{title}: {key.name}"), Dots(x, y, key.stroke.colour, 3.5)]
                chart.legend.append(key)
            elif row.counts()[Status.DIVERGED]:
                absent.append(row.label)
        charts.append(chart)
    dots = [item for chart in charts for item in chart.items if isinstance(item, Dots)]
    for chart in charts if dots and len(by_model(rows)) == 1 else ():
        chart.x.ends, chart.y.ends = (
            _ends(np.hstack([one.x for one in dots])),
            _ends(np.hstack([one.y for one in dots])),
        )
    if absent:
        remark += f" Diverged, and so without a frontier: {'; '.join(absent)}."
    return Figure([chart for chart in charts if chart.items], FRONTIER_METHOD + remark)


def _groups(results: StudyResults, rows: Sequence[Row]) -> tuple[dict[str, list[_Drawn]], str]:
    """The rows that fit a plot, with the same colour in every group, and a remark if some do not."""
    sharers: dict[tuple[str, object, str], list[Row]] = {}
    for row in rows:  # α alone makes no new run
        if row.cells:
            sharers.setdefault((row.combination.model, row.combination.compare, row.cells[0].run), []).append(row)
    has_alpha = len(sharers) == len(rows)

    def kind_of(row: Row | Planned) -> tuple[object, ...]:
        one = row.combination
        return one.optimizer, one.values, one.factor, has_alpha and one.alpha

    shown: list[Row] = []
    for own in by_model(each[0] for each in sharers.values()).values():
        kinds = set(itertools.islice(dict.fromkeys(map(kind_of, best_first(own))), MOST_LINES))
        shown += [row for row in own if kind_of(row) in kinds]
    strokes = itertools.cycle(Stroke(colour, style) for style in STYLES for colour in COLOURS)
    # Where the kinds are few, a choice of rows changes no colour.
    every = dict.fromkeys([*map(kind_of, results.manifest.rows), *map(kind_of, shown)])
    stroke_of = dict(
        zip(every if len(every) <= MOST_LINES else dict.fromkeys(map(kind_of, shown)), strokes, strict=False)
    )
    groups: dict[str, list[_Drawn]] = {}
    for row in shown:
        name = name_within_group(results, row.combination if has_alpha else row.combination.changed(alpha=None))
        groups.setdefault(group_title(results, row.combination), []).append(
            _Drawn(row, Key(name, stroke_of[kind_of(row)]))
        )
    remark = f" Only the {MOST_LINES} best settings are drawn: {len(shown)} of {len(sharers):,} rows."
    return groups, remark * (len(shown) < len(sharers))


def paper_size(figure: Figure) -> tuple[int, tuple[float, float]]:
    """How many charts stand side by side, and the inches that they take with their legend."""
    columns = min(len(figure.charts), 2)
    names = {key.name for chart in figure.charts for key in chart.legend}
    width = 7.0 if columns > 1 else 5.5
    across = max(int(width / (0.6 + max(map(len, names), default=0) / 16)), 1)
    return columns, (width, 3.0 * math.ceil(len(figure.charts) / columns) + 0.2 * math.ceil(len(names) / across))
