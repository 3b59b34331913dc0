"""A plot and a curve in the product's style."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from loopwright.diagram.netlist import Floats
from loopwright_app import theme

LARGEST = 1e30  # Qt's coordinates overflow beyond this


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def boundingRect(self) -> QRectF:
        # With a grid, pyqtgraph leaves no room for the labels at either end, and drops them.
        bounds: QRectF = super().boundingRect()
        return bounds.adjusted(-12, -8, 12, 8)


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Draws its own legend and axis names, which keeps users' names plain text and saves room."""

    def __init__(self, name: str, x_name: str, y_name: str = "") -> None:
        axes = {side: _Axis(side) for side in ("left", "bottom")}
        super().__init__(background=theme.PANEL, enableMenu=False, axisItems=axes)
        self.setAccessibleName(name)
        self.setMinimumHeight(90)
        self.x_name, self.y_name, self.message = x_name, y_name, ""
        self._legend: list[tuple[str, str, Qt.PenStyle]] = []
        self._font = theme.small_font()
        self.plotItem.layout.setContentsMargins(0, 18, 12, 0)
        for axis in axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setPen(theme.BORDER)
            axis.setTextPen(theme.MUTED)
            axis.setStyle(tickFont=self._font, maxTickLevel=0, tickLength=0)
            axis.setTickDensity(1.6)
            axis.setGrid(110)
        self.getAxis("left").setWidth(40)

    def annotate(self, legend: Sequence[tuple[str, str, Qt.PenStyle]] = (), message: str = "") -> None:
        if (list(legend), message) != (self._legend, self.message):
            self._legend, self.message = list(legend), message
            self.viewport().update()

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
        right = area.right()
        for name, colour, style in reversed(self._legend):
            right -= painter.fontMetrics().horizontalAdvance(name)
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(QPointF(right, 11), name)
            painter.setPen(QPen(QColor(colour), 2, style, Qt.PenCapStyle.FlatCap))
            painter.drawLine(QPointF(right - 21, 7), QPointF(right - 5, 7))
            right -= 33


class Curve(pg.PlotDataItem):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(connect="finite", downsampleMethod="peak", autoDownsample=True, autoDownsampleFactor=1.5)

    def draw(
        self,
        x: Floats,
        y: Floats,
        colour: str | QColor,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
        width: float = 2,
    ) -> None:
        y = np.where(np.abs(y) < LARGEST, y, np.nan)
        finite = y[np.isfinite(y)]
        # A wide, smoothed pen is some twenty times slower, and a curve that fills the plot has no need of it.
        calm = not len(finite) or bool(np.abs(np.diff(finite)).sum() <= 40 * np.ptp(finite))
        pen = pg.mkPen(colour, width=width if calm else 1, style=style)
        dots = (
            {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": colour}
            if len(x) < 40
            else {"symbol": None}
        )
        self.setData(x, y, pen=pen, antialias=calm, **dots)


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
                self.shown[key].setDownsampling(auto=True, method="peak")  # the plot resets this on adding

    def __getitem__(self, key: object) -> Curve:
        return self.shown[key]
