"""What marks a place on a plot: a dot, a straight line, or a band."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from loopwright.diagram.netlist import Floats
from loopwright_app import theme
from loopwright_app.plots.plot import Themed, drawable, retinted


class Marker(pg.ScatterPlotItem, Themed):  # type: ignore[misc]
    def __init__(self, colour: str, size: int = 12) -> None:
        super().__init__(brush=colour, size=size)
        self.setZValue(1)
        self.take_theme()

    def take_theme(self) -> None:
        self.setBrush(retinted(self.opts["brush"].color()))
        self.setPen(pg.mkPen(theme.PANEL, width=2))

    def setData(self, *places: Any, **options: Any) -> None:
        if len(places) == 2 and not options:
            points = drawable(places)
            places = tuple(points[:, np.isfinite(points).all(axis=0)])
        super().setData(*places, **options)


class Rule(pg.InfiniteLine, Themed):  # type: ignore[misc]
    """A dashed line, upright or level, that keeps its place on a log axis."""

    def __init__(self, place: float, colour: str, *, upright: bool = True) -> None:
        super().__init__(angle=90 * upright, pen=pg.mkPen(colour, style=Qt.PenStyle.DashLine))
        self._place = place
        self.setLogMode(False, False)

    def take_theme(self) -> None:
        self.setPen(retinted(self.pen.color()), style=self.pen.style())

    def setLogMode(self, x: bool, y: bool) -> None:
        place = float(drawable(self._place, log=x if self.angle else y))
        self.setVisible(math.isfinite(place))
        if math.isfinite(place):
            self.setValue(place)


class Band(pg.GraphicsObject, Themed):  # type: ignore[misc]
    """The area between two curves."""

    def __init__(self) -> None:
        super().__init__()
        self.points: tuple[Floats, Floats, Floats] = np.zeros(0), np.zeros(0), np.zeros(0)
        self.colour = QColor()
        self._logs, self._path = (False, False), QPainterPath()
        self.setZValue(-1)

    def draw(self, x: Floats, low: Floats, high: Floats, colour: QColor) -> None:
        self.points, self.colour = (x, low, high), colour
        self.setLogMode(*self._logs)

    def take_theme(self) -> None:
        self.colour = retinted(self.colour)

    def setLogMode(self, x: bool, y: bool) -> None:
        self._logs = x, y
        across, low, high = (drawable(values, log=log) for values, log in zip(self.points, (x, y, y), strict=True))
        if y:  # a band that reaches below zero is cut off a decade under its top
            low = np.where(self.points[1] <= 0, high - 1, low)
        kept = np.flatnonzero(np.isfinite(across + low + high))
        self.prepareGeometryChange()
        self._path = QPainterPath()
        for part in np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1):  # a gap in the values is one in the band
            self._path.addPath(
                pg.arrayToQPath(np.r_[across[part], across[part][::-1]], np.r_[high[part], low[part][::-1]])
            )
        self.informViewBoundsChanged()
        self.update()

    def dataBounds(self, axis: int, **_: Any) -> tuple[float, float] | None:
        box = self.boundingRect()
        return None if self._path.isEmpty() else ((box.left(), box.right()), (box.top(), box.bottom()))[axis]

    def boundingRect(self) -> QRectF:
        return self._path.controlPointRect()

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.fillPath(self._path, self.colour)
