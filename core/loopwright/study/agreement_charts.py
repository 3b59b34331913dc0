"""Predicted against measured. Both axes are spaced by rank, which is what is compared, and has room for infinity."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.export.chart import GREY, INK, Chart, Dots, Key, Line, Note, Scale, Straight, Stroke
from loopwright.export.ticks import short_label
from loopwright.optim.blocks.filtered import HighPassSgd
from loopwright.project.study_settings import Fairness
from loopwright.study.agreement import Agreement, agreements, ranks
from loopwright.study.charts import COLOURS, Figure
from loopwright.study.results import Row
from loopwright.study.table import figure_column

RUNS_AWAY, DIVERGED = "runs away", "diverged"
RANKS_METHOD = (
    "A mark is a row. Both axes are spaced by rank and labelled with the values, with the best at the top right, so a "
    "plant that orders the rows rightly puts them on the diagonal. Rows that run away or diverge lie beyond a dashed "
    "line."
)
TICKS, MOST_NAMED, LONGEST_NAME = 4, 12, 60
_SYMBOLS = {Fairness.LR: "o", Fairness.MARGIN: "s"}


def agreement_figure(rows: Sequence[Row], marked: Collection[Row] = ()) -> Figure:
    """A chart for each model and plant. The `marked` rows get a ring and, if they are few, their names."""
    optimizers = dict.fromkeys(row.combination.optimizer for row in rows)
    colours = dict(zip(optimizers, itertools.cycle(COLOURS), strict=False))
    found = [one for one in agreements(rows) if one.points]
    charts = [_chart(one, colours, {row.prediction_key for row in marked}) for one in found]
    for one, chart in zip(found, charts, strict=True):
        plant = f"{one.model}, {one.plant}" if len({one.model for one in found}) > 1 else one.plant.capitalize()
        chart.title = f"{plant} plant\n{describe_correlation(one)}"
    return Figure(charts, RANKS_METHOD)


def describe_correlation(agreement: Agreement) -> str:
    if (whole := agreement.spearman) is None:
        return "too few different results to rank"
    if all(point.row.combination.optimizer != HighPassSgd.title for point in agreement.points):
        return f"Spearman {whole:.2f}"
    without = agreement.spearman_without_hpf
    return f"Spearman {whole:.2f} ({'none' if without is None else f'{without:.2f}'} without {HighPassSgd.title})"


def _chart(agreement: Agreement, colours: dict[str, str], marked: set[str]) -> Chart:
    rows, predicted, reached = zip(*agreement.points, strict=True)
    x, y = np.array(ranks(list(predicted))), len(rows) - np.array(ranks(list(reached)))
    y_name = f"{figure_column(agreement.figure, rows[:1]).title}, by rank"
    chart = Chart(_scale("Predicted score, by rank", x, predicted, RUNS_AWAY), _scale(y_name, y, reached, DIVERGED))
    corners = np.array([0.0, len(rows)])
    chart.items.append(Line(corners, corners, Stroke(GREY, ":", 0.8), is_guide=True))
    for values, upright in ((predicted, True), (reached, False)):
        if beyond := sum(map(math.isinf, values)):
            chart.items.append(Straight(beyond, upright, Stroke(GREY, "--", 0.8)))
    kinds: dict[tuple[str, Fairness], list[int]] = {}
    for place, row in enumerate(rows):
        kinds.setdefault((row.combination.optimizer, row.combination.compare), []).append(place)
    size = 6 if len(rows) < 100 else 3
    for (optimizer, compare), places in kinds.items():
        name = f"{optimizer}, {compare.label}"
        chart.items.append(Dots(x[places], y[places], colours[optimizer], size, _SYMBOLS[compare], name=name))
    chart.legend = [Key(name, Stroke(colours[name], "None"), "o") for name in dict.fromkeys(one for one, _ in kinds)]
    if len(compared := dict.fromkeys(compare for _, compare in kinds)) > 1:
        chart.legend += [Key(compare.label, Stroke(GREY, "None"), _SYMBOLS[compare]) for compare in compared]
    for (across, up), count in Counter(zip(x.tolist(), y.tolist(), strict=True)).most_common(MOST_NAMED):
        if count > 1:  # one mark hides the others
            chart.items.append(Note(across, up, f"{count} rows", anchor=(0, 0)))
    if ringed := [place for place, row in enumerate(rows) if row.prediction_key in marked]:
        chart.items.append(Dots(x[ringed], y[ringed], "none", size + 5, edge=INK))
        for place in ringed if len(ringed) <= MOST_NAMED else ():
            anchor = float(x[place] > len(rows) / 2), float(y[place] < len(rows) / 2)
            chart.items.append(Note(x[place], y[place], rows[place].label[:LONGEST_NAME], anchor=anchor))
    return chart


def _scale(name: str, places: Floats, values: Sequence[float], beyond: str) -> Scale:
    """A few of the rows, evenly spread, lend their values as labels."""
    ticks: list[tuple[float, str]] = []
    for wanted in np.linspace(places.min(), places.max(), TICKS):
        nearest = int(np.abs(places - wanted).argmin())
        if not ticks or places[nearest] - ticks[-1][0] > len(places) / (TICKS + 2):
            value = float(f"{values[nearest]:.2g}")
            ticks.append((float(places[nearest]), beyond if math.isinf(value) else short_label(value)))
    return Scale(name, (-0.03 * len(places), 1.03 * len(places)), ticks=ticks)
