"""Dots and notes that keep their size on the screen. pyqtgraph's own are too slow to move under a slider."""

from typing import Any

import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import drawSymbol
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QTransform
from PySide6.QtWidgets import QGraphicsItem

from loopwright.diagram.netlist import Floats
from loopwright_app import theme

MARGIN = 4


class Mark(QGraphicsItem):
    """Its places are in the view's coordinates. It claims the whole view, which is repainted with it anyway."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self._view = view
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def boundingRect(self) -> QRectF:
        (left, right), (low, high) = self._view.state["viewRange"]
        return QRectF(left, low, right - left, high - low)


class Spots(Mark):
    def place(self, x: Floats, y: Floats, colour: str, symbol: str, size: int) -> None:
        """`symbol` is one of pyqtgraph's, or "ring"."""
        self.points, self.symbol, self.size = (x, y), symbol.replace("ring", "o"), size
        self.pen = pg.mkPen(colour, width=1.5) if symbol == "ring" else pg.mkPen(None if symbol == "x" else theme.PANEL)
        self.brush = pg.mkBrush(None if symbol == "ring" else colour)
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = painter.transform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for x, y in zip(*self.points, strict=True):
            centre = to_pixels.map(QPointF(x, y))
            if centre.manhattanLength() < 1e6:
                painter.setTransform(QTransform.fromTranslate(centre.x(), centre.y()))
                drawSymbol(painter, self.symbol, self.size, self.pen, self.brush)
        painter.setTransform(to_pixels)


class Caption(Mark):
    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__(view)
        self._font = theme.small_font()
        self._metrics = QFontMetricsF(self._font)

    def place(self, x: float, y: float, text: str, anchor: tuple[float, float], colour: str) -> None:
        """`anchor` is the point of the text's box, from its top left in shares, that lies at (x, y)."""
        self.point, self.text, self.anchor, self.colour = (x, y), text, anchor, QColor(colour)
        self.update()

    def box(self, to_pixels: QTransform) -> QRectF:
        size = self._metrics.size(0, self.text) + QSizeF(2 * MARGIN, 2 * MARGIN)
        offset = QPointF(size.width() * self.anchor[0], size.height() * self.anchor[1])
        return QRectF(to_pixels.map(QPointF(*self.point)) - offset, size)

    def paint(self, painter: QPainter, *_: Any) -> None:
        box = self.box(to_pixels := painter.transform())
        if box.center().manhattanLength() < 1e6:
            painter.setTransform(QTransform())
            painter.setFont(self._font)
            painter.setPen(self.colour)
            painter.drawText(box.translated(MARGIN, MARGIN), self.text)
            painter.setTransform(to_pixels)
