"""A run's curve on a plot. It holds a few points for each pixel in view, however long the run."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from loopwright.diagram.netlist import Floats
from loopwright.project.traces import Trace
from loopwright_app import theme
from loopwright_app.plots.marker import Band
from loopwright_app.plots.plot import FEW_POINTS, drawable, is_calm

PIXELS_A_POINT = {True: 2, False: 4}  # at most, for a curve that stands out and for one of a crowd


class TraceCurve(pg.PlotCurveItem):  # type: ignore[misc]
    """Its data is in the view's coordinates, which are logarithms along a log axis."""

    def __init__(self, *, raw: bool) -> None:
        super().__init__(connect="finite")
        self.raw, self.band = raw, Band()
        self.band.setParentItem(self)
        self.band.setFlag(self.GraphicsItemFlag.ItemStacksBehindParent)
        self.setZValue(-2 if raw else 0)
        self.trace: Trace | None = None
        self._source: object = None
        self._look: tuple[QColor, Qt.PenStyle, bool] = QColor(), Qt.PenStyle.SolidLine, False
        self._bounds: list[tuple[float, float] | tuple[None, None]] = [(None, None)] * 2
        self._covered = 0.0, 0.0, 0.0  # from, to, and the gap between places
        self._is_calm = True

    def follow(self, trace: Trace, colour: QColor, style: Qt.PenStyle, *, bold: bool) -> None:
        self.trace = trace
        if (colour, style, bold) != self._look:
            self._look = colour, style, bold
            self._take_pen()
        if (source := (tuple(trace.members), trace.viewing, trace.window, bold)) == self._source:
            return
        low, high = drawable(trace.ends, log=trace.viewing.log_x).tolist()
        self._source, self._bounds = source, [(None, None) if math.isnan(low + high) else (low, high), (None, None)]
        if math.isnan(low + high):
            self.clear()
            self.band.hide()
            return
        self._sketch(low, high, self._gap(high - low))
        if not self.getViewBox().autoRangeEnabled()[0]:
            self.viewRangeChanged()

    def dataBounds(self, ax: int, frac: float = 1.0, orthoRange: Any = None) -> tuple[float | None, float | None]:
        """Those of the whole run, not of the part that is held."""
        return self._bounds[ax]

    def boundingRect(self) -> Any:
        view = self.getViewBox()
        return view.viewRect() if isinstance(view, pg.ViewBox) else QRectF()

    def viewRangeChanged(self) -> None:
        first, last = self._bounds[0]
        if first is None or last is None or not (view := self.getViewBox()):
            return
        self.prepareGeometryChange()
        left, right = view.viewRange()[0]
        (low, high, gap), wanted = self._covered, self._gap(right - left)
        is_whole = left <= first and last <= right and low <= first and last <= high
        # More is held than is in view, so that most frames of a pan only paint.
        if (
            (gap != wanted and not (is_whole and wanted / 2 <= gap <= wanted))
            or low > max(left, first)
            or high < min(right, last)
        ):
            room = (right - left) * (0.2 + id(self) % 97 / 300)  # unlike, so that not all run out in one frame
            self._sketch(max(left - room, first), min(right + room, last), wanted)

    def _gap(self, span: float) -> float:
        """A power of two, so that the same places are drawn from one frame to the next and nothing shimmers."""
        pixels = max(self.getViewBox().width(), 100)
        return float(2 ** math.floor(math.log2(PIXELS_A_POINT[self._look[2]] * max(span, 1e-9) / pixels)))

    def _sketch(self, low: float, high: float, gap: float) -> None:
        assert self.trace
        viewing, self._covered = self.trace.viewing, (low, high, gap)
        grid: Any = np.arange(math.floor(low / gap), math.ceil(high / gap) + 2) * gap
        x, y, spread = (self.trace.outline if self.raw else self.trace.sketch)(10**grid if viewing.log_x else grid)
        self._is_calm = is_calm(drawable(y, log=viewing.log_y))
        shaded = None if spread is None else (x, y - spread, y + spread)
        if len(x) and np.array_equal(x[::2], x[1::2]):
            # Solid blocks of noise would be slow, and hide one another. So their edges are drawn, and a few are shaded.
            shaded = (x[::2], y[::2], y[1::2]) if self.raw or self._look[2] else None
            x, y = (np.r_[values[::2], np.nan, values[1::2]] for values in (x, y))
        heights = drawable(y, log=viewing.log_y)
        self._take_pen()
        self.band.setVisible(shaded is not None)
        if shaded is not None:
            self.band.setLogMode(viewing.log_x, viewing.log_y)
            self.band.draw(*shaded, self.band.colour)
        if (low, high) == self._bounds[0]:
            self._fit(heights if spread is None else drawable(np.r_[y, y - spread, y + spread], log=viewing.log_y))
        self.setData(drawable(x, log=viewing.log_x), heights)

    def _fit(self, heights: Floats) -> None:
        if len(heights := heights[np.isfinite(heights)]):
            # The spikes of the raw values would flatten the smoothed curve that is drawn over them.
            least, most = np.quantile(heights, [0.02, 0.98] if self.raw else [0, 1])
            self._bounds[1] = least, most

    def _take_pen(self) -> None:
        colour, style, bold = self._look
        self.opts["antialias"] = self._is_calm or bool(self.trace and self.trace.is_smoothed and not self.raw)
        self.setPen(pg.mkPen(colour, width=2 if bold and self._is_calm else 1, style=style))
        self.band.colour = theme.faded(colour.name(), 0.1 if self.raw else 0.2)

    def paint(self, painter: QPainter, *options: Any) -> None:
        super().paint(painter, *options)
        if self.xData is not None and not self.raw and np.isfinite(self.yData).sum() < FEW_POINTS:
            pen = pg.mkPen(self._look[0], width=5)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(pen)
            for x, y in zip(self.xData, self.yData, strict=True):
                if math.isfinite(x + y):
                    painter.drawPoint(QPointF(x, y))
