"""Shows the charts that are made for paper, in the window's own plots and colours."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPen
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout

from loopwright.export.chart import GREY, INK, Area, Chart, Dots, Item, Key, Line, Note, Straight, Stroke, drawable
from loopwright_app import theme
from loopwright_app.export.reading import POINTS_A_PIXEL, STYLES, SYMBOLS
from loopwright_app.plots.marker import Band, Rule
from loopwright_app.plots.plot import Plot, is_calm
from loopwright_app.widgets import OneLine, Page

LONGEST_NAME = 60
_PEN_STYLES = {style: pen for pen, style in STYLES.items()} | {"--": Qt.PenStyle.DashLine}
_SYMBOLS = {theirs: ours for ours, theirs in SYMBOLS.items()}
_GLYPHS = {"o": "●", "s": "■", "-": "▬"}


def _colour(paper: str) -> QColor:
    if paper == "none":
        return QColor(0, 0, 0, 0)
    colour = {INK: theme.TEXT, GREY: theme.MUTED}.get(paper[:7], paper[:7])
    return theme.faded(colour, int(paper[7:] or "ff", 16) / 255)


def _pen(stroke: Stroke, *, is_thin: bool = False) -> QPen:
    width = 1 if is_thin or stroke.width < 1 else 1.8
    pen: QPen = pg.mkPen(_colour(stroke.colour), width=width, style=_PEN_STYLES[stroke.style])
    return pen


class ChartPlot(Plot):
    def __init__(self) -> None:
        super().__init__("", "")
        self._ends: object = None

    def draw(self, chart: Chart) -> Iterator[None]:
        """The view stays where the user has put it, unless the chart's own ends have moved."""
        items = []
        for item in chart.items:
            items.append(_made(item, log=chart.y.log))
            yield
        self.clear()
        self.setAccessibleName(" ".join(f"{chart.y.name}, {chart.title}".split()))
        self.x_name, self.y_name = chart.x.name, chart.y.name
        self.paper_keys = [
            (name, _colour(stroke.colour).name(), _PEN_STYLES[stroke.style]) for name, stroke, _ in chart.legend
        ]
        if self.log_axes[1] != chart.y.log:
            self.setLogMode(y=chart.y.log)
        for depth, made in enumerate(items):
            made.setZValue(depth)
            self.addItem(made)
        for side, scale in (("bottom", chart.x), ("left", chart.y)):
            self.getAxis(side).setTicks([scale.ticks] if scale.ticks else None)
        self.getAxis("left").setWidth(56 if chart.y.ticks else 40)
        if (ends := (chart.x.ends, chart.y.ends, chart.y.name)) != self._ends:
            self._ends = ends
            self.enableAutoRange()
            for fix, scale in ((self.setXRange, chart.x), (self.setYRange, chart.y)):
                if scale.ends:
                    fix(*drawable(scale.ends, log=scale.log), padding=0.04)


def _made(item: Item, *, log: bool) -> Any:
    match item:
        case Line(x, y, stroke, name) if len(x) > 1:
            calm = is_calm(up := drawable(y, log=log))
            pen = _pen(stroke, is_thin=not calm)
            return pg.PlotCurveItem(drawable(x), up, pen=pen, antialias=True, connect="finite", name=name or None)
        case Line(x, y, stroke, name):
            return _made(Dots(x, y, stroke.colour, name=name), log=log)
        case Dots(x, y, fill, size, symbol, edge, name):
            points = np.c_[drawable(x), drawable(y, log=log)]
            look = {
                "brush": _colour(fill),
                "pen": None if edge == "none" else _colour(edge),
                "symbol": _SYMBOLS[symbol],
            }
            points = points[np.isfinite(points).all(axis=1)]
            return pg.ScatterPlotItem(*points.T, size=round(size / POINTS_A_PIXEL), name=name or None, **look)
        case Area(x, low, high, fill):
            (band := Band()).draw(x, low, high, _colour(fill))
            return band
        case Straight(place, upright, stroke):
            return Rule(place, _colour(stroke.colour).name(), upright=upright)
        case Note(right, above, text, colour, anchor):
            note = pg.TextItem(text, _colour(colour), anchor=anchor)
            note.setFont(theme.small_font())
            note.setPos(right, above)
            return note
    raise NotImplementedError(type(item))


class ChartView(Page):
    """Two charts side by side, over their legend."""

    def __init__(self) -> None:
        super().__init__()
        self.plots: list[ChartPlot] = []
        self.titles: list[OneLine] = []
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignCenter)
        self.legend.setObjectName("small")
        self._columns = QHBoxLayout()
        self.body.addLayout(self._columns, 1)
        self.body.addWidget(self.legend)

    def draw(self, charts: Sequence[Chart]) -> Iterator[None]:
        while len(self.plots) < len(charts):
            self.plots.append(plot := ChartPlot())
            self.titles.append(title := OneLine(align=Qt.AlignmentFlag.AlignHCenter))
            column = QVBoxLayout()
            column.addWidget(title)
            column.addWidget(plot, 1)
            self._columns.addLayout(column)
            yield
        for place, (plot, title) in enumerate(zip(self.plots, self.titles, strict=True)):
            if is_used := place < len(charts):
                yield from plot.draw(charts[place])
                title.say(charts[place].title.replace("\n", ": "))
            self._columns.setStretch(place, is_used)
            plot.setVisible(is_used)
            title.setVisible(is_used)
            yield
        keys = dict.fromkeys(key for chart in charts for key in chart.legend)
        self.legend.setText(" &nbsp; &nbsp; ".join(map(_legend_entry, keys)))


def _legend_entry(key: Key) -> str:
    name = key.name if len(key.name) <= LONGEST_NAME else f"{key.name[:LONGEST_NAME]}…"
    colour, sign = _colour(key.stroke.colour).name(), _GLYPHS.get(key.symbol or key.stroke.style, "┅")
    glyph = f"<span style='color: {colour}'>{sign}</span>"
    return "&nbsp;".join([glyph, *map(html.escape, name.split())])
