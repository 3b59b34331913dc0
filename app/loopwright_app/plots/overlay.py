"""The plot of runs' curves, with a crosshair that reads them out."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from loopwright.project.run import Run
from loopwright.project.traces import Overlay, Trace, Viewing
from loopwright_app import theme
from loopwright_app.plots.plot import ROW, Key, Plot, drawable
from loopwright_app.plots.trace_curve import TraceCurve

STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashLine, Qt.PenStyle.DashDotLine)
MOST_BOLD, MOST_READINGS = 6, 10


class Reading(NamedTuple):
    name: str
    text: str
    colour: str
    step: float
    point: QPointF
    """In the plot's pixels."""


class OverlayPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Training curves", "steps")
        self.overlay, self.quantity = Overlay([], "", Viewing()), ""
        self.shown: dict[tuple[object, ...], TraceCurve] = {}
        self.readings: list[Reading] = []
        self._colours: dict[Run, str] = {}
        self._pointer: QPointF | None = None
        self.getViewBox().sigResized.connect(self._resketch)
        self.getViewBox().sigTransformChanged.connect(self._follow_view)

    def __getitem__(self, key: tuple[object, ...]) -> TraceCurve:
        return self.shown[key]

    def show_overlay(self, overlay: Overlay, colours: dict[Run, str], selected: Run | None) -> list[Key]:
        """The selected run's raw values stand faintly behind it. Gives the legend of the kinds of line."""
        self.overlay, self._colours, self.x_name = overlay, colours, overlay.viewing.x_name
        if (logs := (overlay.viewing.log_x, overlay.viewing.log_y)) != self.log_axes:
            self.setLogMode(*logs)
        styles = dict(zip(overlay.names, itertools.cycle(STYLES), strict=False))
        wanted: dict[tuple[object, ...], tuple[Trace, QColor, Qt.PenStyle, bool]] = {}
        for (run, name), trace in overlay.traces.items():
            is_selected = any(series.run is selected for series in trace.members)
            bold = is_selected or len(overlay.traces) <= MOST_BOLD
            wanted[run, name] = trace, QColor(colours[run]), styles[name], bold
            if is_selected and trace.is_smoothed and len(trace.members) == 1:
                wanted[run, name, "raw"] = trace, theme.faded(colours[run], 0.14), STYLES[0], False
        for key in self.shown.keys() - wanted.keys():
            self.removeItem(self.shown.pop(key))
        for key, (trace, colour, style, bold) in wanted.items():
            if key not in self.shown:
                self.shown[key] = TraceCurve(raw=len(key) == 3)
                self.addItem(self.shown[key])
            self.shown[key].follow(trace, colour, style, bold=bold)
        self._read()
        return [(overlay.short(name), theme.TEXT, style) for name, style in styles.items() if overlay.short(name)]

    def _resketch(self) -> None:
        for curve in self.shown.values():
            curve.viewRangeChanged()

    def _follow_view(self) -> None:
        if self._pointer is not None:
            self._read()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        inside = self.getViewBox().sceneBoundingRect().contains(event.position())
        self._pointer = event.position() if inside and not event.buttons() else None
        self._read()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._pointer = None
        self._read()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.enableAutoRange()

    def _read(self) -> None:
        self.readings = []
        if (pointer := self._pointer) is not None:
            across = self.getViewBox().mapSceneToView(pointer).x()
            x = 10 ** min(across, 300) if self.log_axes[0] else across
            found = [reading for key in self.overlay.traces if (reading := self._reading(*key, x))]
            found.sort(key=lambda reading: abs(reading.point.y() - pointer.y()))
            room = max(int(self.getViewBox().height() / ROW / 2) - 1, 2)
            self.readings = sorted(found[: min(MOST_READINGS, room)], key=lambda reading: reading.point.y())
        self.viewport().update()

    def _reading(self, run: Run, name: str, x: float) -> Reading | None:
        trace = self.overlay.traces[run, name]
        if (step := trace.nearest_step(x)) is None:
            return None
        across, value, spread = trace.at(np.array([step]), trace.window if trace.is_smoothed else 1)
        text = f"{value[0]:.4g}"
        if spread is not None and math.isfinite(spread[0]):
            text += f" ± {spread[0]:.2g}"
        elif trace.is_smoothed and spread is None:
            text += f" (raw {run.latest(name, step):.4g})"
        place = (drawable(one, log=log)[0] for one, log in zip((across, value), self.log_axes, strict=True))
        point = self.getViewBox().mapViewToScene(QPointF(*place))
        title = " ".join(f"{self.overlay.titles[run]} {self.overlay.short(name)}".split())
        return Reading(title, text, self._colours[run], step, point if math.isfinite(point.y()) else QPointF(0, -1e6))

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        super().drawForeground(painter, rect)
        if self._pointer is None or self.message:
            return
        area, pointer = self.getViewBox().sceneBoundingRect(), self._pointer
        painter.setPen(QPen(QColor(theme.FAINT), 1))
        painter.drawLine(QPointF(pointer.x(), area.top()), QPointF(pointer.x(), area.bottom()))
        painter.drawLine(QPointF(area.left(), pointer.y()), QPointF(area.right(), pointer.y()))
        if not self.readings:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for reading in self.readings:
            if area.contains(reading.point):
                _dot(painter, reading.point, reading.colour, 4)
        self._draw_card(painter, area, pointer)

    def _draw_card(self, painter: QPainter, area: QRectF, pointer: QPointF) -> None:
        metrics = painter.fontMetrics()
        nearest = min(self.readings, key=lambda reading: abs(reading.point.y() - pointer.y()))
        texts = [one.text + f" at {one.step:,.0f}" * (one.step != nearest.step) for one in self.readings]
        figures = max(map(metrics.horizontalAdvance, texts))
        names = min(
            max(metrics.horizontalAdvance(one.name) for one in self.readings) + 2, self.width() - figures - 44, 300
        )
        card = QRectF(0, 0, names + figures + 38, ROW * (len(texts) + 1) + 8)
        left = pointer.x() + 14 if pointer.x() < area.center().x() else pointer.x() - 14 - card.width()
        top = area.top() + 2 if pointer.y() > area.center().y() else area.bottom() - card.height() - 2
        card.moveTo(max(min(left, self.width() - card.width() - 2), 2), top)
        painter.setPen(QColor(theme.BORDER))
        painter.setBrush(theme.faded(theme.CARD, 0.94))
        painter.drawRoundedRect(card, 4, 4)
        line = QRectF(card.left() + 8, card.top() + 4, card.width() - 16, ROW)
        painter.setPen(QColor(theme.MUTED))
        painter.drawText(line, f"Step {nearest.step:,.0f}")
        for reading, text in zip(self.readings, texts, strict=True):
            line.translate(0, ROW)
            _dot(painter, QPointF(line.left() + 4, line.center().y()), reading.colour, 4)
            painter.setPen(QColor(theme.TEXT if reading is nearest else theme.MUTED))
            painter.drawText(
                line.adjusted(13, 0, 0, 0), metrics.elidedText(reading.name, Qt.TextElideMode.ElideMiddle, names)
            )
            painter.drawText(line, Qt.AlignmentFlag.AlignRight, text)


def _dot(painter: QPainter, point: QPointF, colour: str, radius: float) -> None:
    painter.setPen(QColor(theme.PANEL))
    painter.setBrush(QColor(colour))
    painter.drawEllipse(point, radius, radius)
