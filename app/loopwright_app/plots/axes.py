"""The view and the axes of a plot, which stay drawable whatever the data."""

import math
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFontMetrics

from loopwright.export.chart import LARGEST
from loopwright.export.ticks import DECADES, log_label, log_ticks, roomy, short_label
from loopwright_app import theme


class View(pg.ViewBox):  # type: ignore[misc]
    def setRange(self, rect: QRectF | None = None, xRange: Any = None, yRange: Any = None, **options: Any) -> None:
        if rect is not None:
            xRange, yRange = xRange or (rect.left(), rect.right()), yRange or (rect.top(), rect.bottom())
        across, up = map(_drawable_range, (xRange, yRange), self.state["logMode"])
        if across or up:
            super().setRange(xRange=across, yRange=up, **options)
            self.updateMatrix()  # left to the painting, this asks for a second one


def _drawable_range(ends: Sequence[float] | None, log: bool) -> tuple[float, float] | None:
    if ends is None or any(map(math.isnan, ends)):
        return None
    limit = DECADES if log else LARGEST
    return roomy(*sorted(min(max(float(end), -limit), limit) for end in ends))


class Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str) -> None:
        self._least_width = 0.0
        self._metrics = QFontMetrics(theme.small_font())
        super().__init__(side)
        self.enableAutoSIPrefix(False)
        self.setStyle(tickFont=theme.small_font(), maxTickLevel=0, tickLength=0)
        self.setTickDensity(1.6)
        self.setGrid(110)

    def boundingRect(self) -> QRectF:
        # With a grid, pyqtgraph leaves no room for the labels at either end, and drops them.
        bounds: QRectF = super().boundingRect()
        return bounds.adjusted(-12, -8, 12, 8)

    def setWidth(self, w: float | None = None) -> None:
        self._least_width = w or 0
        super().setWidth(w)

    def setRange(self, mn: float, mx: float) -> None:
        super().setRange(mn, mx)
        # With a locked aspect, a new width would bring a new range, and so on without end.
        if self._least_width and not self.linkedView().state["aspectLocked"]:
            ticks = self.tickValues(mn, mx, max(self.height(), 1))
            texts = [text for spacing, values in ticks for text in self.tickStrings(values, 1, spacing)]
            width = max([self._least_width, *(self._metrics.horizontalAdvance(text) + 6 for text in texts)])
            if width != self.fixedWidth:
                super().setWidth(width)

    def logTickValues(self, minVal: float, maxVal: float, size: float, stdTicks: Any) -> list[tuple[Any, list[float]]]:
        return [(1, log_ticks(minVal, maxVal, size / (28 if self.orientation == "left" else 56)))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.logMode:
            return [log_label(value) for value in values]
        if 1e-3 <= spacing < 1e4 and max(map(abs, values), default=0) < 1e5:
            return [f"{value + 0.0:.{max(0, math.ceil(-math.log10(spacing)))}f}" for value in values]
        return [short_label(round(value / spacing) * spacing) for value in values]
