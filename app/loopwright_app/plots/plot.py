"""A plot and a curve in the product's style."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QGraphicsScene, QMenu

from loopwright.diagram.netlist import Floats
from loopwright.export.chart import LARGEST, drawable
from loopwright_app import theme
from loopwright_app.plots.axes import Axis, View
from loopwright_app.plots.thinning import telling_places

__all__ = ["LARGEST", "Curve", "Curves", "Key", "Plot", "Themed", "drawable", "is_calm", "retinted"]

Key = tuple[str, str, Qt.PenStyle]
"""An entry of a legend: its name, colour and line."""
ROW, MOST_ROWS, KEY_WIDTH, LONGEST_NAME = 14, 4, 33, 220
FEW_POINTS = 40  # these get a dot each
MOST_TELLING = 1000  # with more points than these, pyqtgraph's thinning to the pixel leaves fewer
_MOVES = {Qt.Key.Key_Left: (-0.1, 0), Qt.Key.Key_Right: (0.1, 0), Qt.Key.Key_Up: (0, 0.1), Qt.Key.Key_Down: (0, -0.1)}
_ZOOMS = {Qt.Key.Key_Plus: 0.8, Qt.Key.Key_Equal: 0.8, Qt.Key.Key_Minus: 1.25}


class Themed:
    """An item that its plot tells of a new theme."""

    def take_theme(self) -> None:
        raise NotImplementedError


def is_calm(heights: Floats) -> bool:
    """A wide, smoothed pen is some twenty times slower, and a curve that fills the plot has no need of it."""
    finite = heights[np.isfinite(heights)]
    return not len(finite) or bool(np.abs(np.diff(finite)).sum() <= 40 * np.ptp(finite))


def retinted(colour: QColor) -> QColor:
    return theme.faded(colour.name(), colour.alphaF())


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Draws its own legend and axis names, which keeps users' names plain text and saves room."""

    def __init__(self, name: str, x_name: str, y_name: str = "") -> None:
        axes = {side: Axis(side) for side in ("left", "bottom")}
        super().__init__(viewBox=View(enableMenu=False), enableMenu=False, axisItems=axes)
        # pyqtgraph's items change their bounds unannounced, and an index would then keep one that has been freed.
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setAccessibleName(name)
        self.setMinimumHeight(90)
        self.x_name, self.y_name, self.message = x_name, y_name, ""
        self.keys: list[Key] = []
        self.paper_keys: list[Key] = []
        """The legend of an export, where the window has it beside the plot or does without."""
        self.cells: dict[str, NDArray[Any]] = {}
        """For the data of a picture: what its cells stand for, by name, each laid out as the picture is."""
        self._rows: list[list[Key]] = []
        self._font = theme.small_font()
        self._metrics = QFontMetrics(self._font)
        axes["left"].setWidth(40)
        for axis in axes.values():
            axis.setZValue(self.getViewBox().zValue() - 1)  # the grid goes behind the curves
        self._wrap_legend()
        self._take_theme()
        theme.changed.connect(self._take_theme)

    def _take_theme(self) -> None:
        self.setBackground(theme.PANEL)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.BORDER)
            self.getAxis(side).setTextPen(theme.MUTED)
        for item in self.plotItem.items:
            if isinstance(item, Themed):
                item.take_theme()

    @property
    def log_axes(self) -> tuple[bool, bool]:
        """`Curve`, `Band` and `Rule` follow these by themselves. Place any other item with `drawable`."""
        return bool(self.getAxis("bottom").logMode), bool(self.getAxis("left").logMode)

    def annotate(self, legend: Sequence[Key] = (), message: str = "") -> None:
        if (list(legend), message) != (self.keys, self.message):
            self.keys, self.message = list(legend), message
            self._wrap_legend()
            self.viewport().update()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        from loopwright_app.export.plots import add_exports  # which reads plots, and so imports this file

        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if any(self.getViewBox().mouseEnabled()):
            menu.addAction("Show &all", lambda: self.getViewBox().enableAutoRange())
            menu.addSeparator()
        add_exports(menu, self)
        menu.popup(event.globalPos())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:  # the menu takes its release, and pyqtgraph would drag on
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Arrows pan, + and − zoom, and Home shows all."""
        view, key = self.getViewBox(), Qt.Key(event.key())
        if not any(free := view.mouseEnabled()) or key not in (*_MOVES, *_ZOOMS, Qt.Key.Key_Home):
            event.ignore()
        elif key in _MOVES:
            spans = np.ptp(view.viewRange(), axis=1) * free * _MOVES[key]
            view.translateBy(x=spans[0] or None, y=spans[1] or None)
        elif key in _ZOOMS:
            view.scaleBy([_ZOOMS[key] if is_free else None for is_free in free])
        else:
            view.enableAutoRange()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if "_rows" in vars(self) and self.plotItem:  # pyqtgraph also calls this as it builds and closes
            self._wrap_legend()

    def _wrap_legend(self) -> None:
        """The first row is shared with the name of the y axis."""
        self._rows, width = [[]], self._metrics.horizontalAdvance
        room = self.width() - (48 + width(self.y_name) if self.y_name else 0)
        for name, colour, style in self.keys:
            name = self._metrics.elidedText(" ".join(name.split()), Qt.TextElideMode.ElideMiddle, LONGEST_NAME)
            if width(name) + KEY_WIDTH > room and (self._rows[-1] or self.y_name):
                self._rows.append([])
                room = self.width()
            self._rows[-1].append((name, colour, style))
            room -= width(name) + KEY_WIDTH
        if left_out := sum(map(len, self._rows[MOST_ROWS:])):
            del self._rows[MOST_ROWS:]
            self._rows[-1][-1] = f"{left_out + 1} more", theme.MUTED, Qt.PenStyle.NoPen
        self.plotItem.layout.setContentsMargins(0, 4 + ROW * len(self._rows), 12, 0)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        area = self.getViewBox().sceneBoundingRect()
        painter.setFont(self._font)
        painter.setPen(QColor(theme.MUTED))
        if self.message:
            painter.fillRect(rect, QColor(theme.PANEL))
            painter.drawText(
                self.rect().adjusted(16, 0, -16, 0),
                Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                self.message,
            )
            return
        painter.drawText(
            area.adjusted(0, 0, -3, -2),
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom,
            self.x_name,
        )
        painter.drawText(QPointF(area.left(), 11), self.y_name)
        for number, row in enumerate(self._rows):
            right, middle = area.right(), 7 + ROW * number
            for name, colour, style in reversed(row):
                right -= self._metrics.horizontalAdvance(name)
                painter.setPen(QColor(theme.MUTED))
                painter.drawText(QPointF(right, middle + 4), name)
                painter.setPen(QPen(QColor(theme.current(colour)), 2, style, Qt.PenCapStyle.FlatCap))
                painter.drawLine(QPointF(right - 21, middle), QPointF(right - 5, middle))
                right -= KEY_WIDTH


class Curve(pg.PlotDataItem, Themed):  # type: ignore[misc]
    def __init__(self) -> None:
        self.points: tuple[Floats, Floats] | None = None
        """As they were given, with those that cannot be drawn."""
        self._tolerance = 0.0
        super().__init__(connect="finite", autoDownsampleFactor=1.5)

    def draw(
        self,
        x: Floats,
        y: Floats,
        colour: str | QColor,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
        width: float = 2,
        tolerance: float = 0,
    ) -> None:
        """With a `tolerance`, x rises evenly, and the line on the screen may stray that far from y."""
        self.points, self._tolerance = (np.asarray(x, float), np.asarray(y, float)), tolerance
        calm = is_calm(drawable(y, log=self.opts["logMode"][1]))
        self.opts["pen"], self.opts["antialias"] = pg.mkPen(colour, width=width if calm else 1, style=style), calm
        self.opts |= {"symbolSize": 5, "symbolPen": None, "symbolBrush": pg.mkBrush(colour)}
        self._place()

    def take_theme(self) -> None:
        if self.points is not None:
            self.opts["pen"].setColor(colour := retinted(self.opts["pen"].color()))
            self.setSymbolBrush(colour)

    def setLogMode(self, xState: bool, yState: bool) -> None:
        if self.opts["logMode"] != [xState, yState]:
            super().setLogMode(xState, yState)
            self._place()

    def _place(self) -> None:
        if self.points is None:
            return
        places = [drawable(values, log=log) for values, log in zip(self.points, self.opts["logMode"], strict=True)]
        x, y = (np.where(np.isnan(place), np.nan, values) for place, values in zip(places, self.points, strict=True))
        self.opts["symbol"] = "o" if 0 < np.isfinite(sum(places)).sum() < FEW_POINTS else None
        if self._tolerance and len(x) > 200 and len(kept := telling_places(y, self._tolerance)) < MOST_TELLING:
            x, y = x[kept], y[kept]
        # pyqtgraph thins a curve as if x rose evenly, which would ruin a loop or a log axis.
        gaps = np.diff(x) if len(x) > 200 and not self.opts["logMode"][0] else np.zeros(1)
        self.opts["autoDownsample"] = bool(0 < gaps.max() < 1.01 * gaps.min())
        self.opts["downsampleMethod"] = "peak"
        self.setData(x, y)


class Curves:
    """The curves of a plot by key. Those that a redraw does not ask for go."""

    def __init__(self, plot: Plot) -> None:
        self._plot = plot
        self.shown: dict[object, Curve] = {}

    def keep(self, keys: Sequence[object]) -> None:
        for key in self.shown.keys() - set(keys):
            self._plot.removeItem(self.shown.pop(key))
        for key in keys:
            if key not in self.shown:
                self.shown[key] = Curve()
                self._plot.addItem(self.shown[key])

    def __getitem__(self, key: object) -> Curve:
        return self.shown[key]
