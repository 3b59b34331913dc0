"""Reads a plot's items into a chart, in the colours of the light theme."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QAbstractGraphicsShapeItem, QGraphicsItem, QGraphicsLineItem, QStyleOptionGraphicsItem

from loopwright.diagram.netlist import Floats
from loopwright.export.chart import (
    Area,
    Chart,
    Dots,
    Item,
    Key,
    Line,
    Note,
    Picture,
    Scale,
    Shape,
    Straight,
    Stroke,
    Style,
)
from loopwright_app import theme
from loopwright_app.plots.marker import Band
from loopwright_app.plots.marks import Caption, Spots
from loopwright_app.plots.plot import Curve, Plot
from loopwright_app.plots.trace_curve import TraceCurve

POINTS_A_PIXEL = 0.65
STYLES: dict[Qt.PenStyle, Style] = {
    Qt.PenStyle.SolidLine: "-",
    Qt.PenStyle.DotLine: ":",
    Qt.PenStyle.DashDotLine: "-.",
    Qt.PenStyle.NoPen: "None",
}
SYMBOLS = {"o": "o", "s": "s", "x": "X", "+": "P", "t": "v", "t1": "^", "t2": ">", "t3": "<", "d": "D", "star": "*"}


def read_plot(plot: Plot) -> Chart:
    """What is in view. The curves of runs are left to `overlay_chart`, which draws them finer than a screen can."""
    view = plot.getViewBox()
    view.prepareForPaint()
    reader = _Reader(plot)
    with theme.on_paper():
        items = list(reader.within(view.childGroup))
        keys = [
            Key(name, _stroke(pg.mkPen(colour, width=2, style=style)))
            for name, colour, style in [*plot.keys, *plot.paper_keys]
        ]
    chart = Chart(reader.scale(0), reader.scale(1), items, square=bool(view.state["aspectLocked"]))
    chart.x.name = chart.x.name or "x" * chart.square
    chart.y.name = chart.y.name or ("y" if chart.square else plot.accessibleName())
    chart.legend = [matched(key, chart.items) for key in keys]
    for item in items:
        if isinstance(item, Picture) and item.cells and chart.y.ends:  # the window leaves room under a map
            bottom, top = np.clip(chart.y.ends, min(item.y), max(item.y)).tolist()
            chart.y.ends = bottom, top
    return chart


def matched(key: Key, items: list[Item]) -> Key:
    """Names the items that a key stands for, and shows a dot or a patch for it if they are no lines."""
    colour, style = key.stroke.colour[:7], key.stroke.style
    lines = [
        place
        for place, item in enumerate(items)
        if isinstance(item, Line | Straight) and (item.stroke.colour[:7], item.stroke.style) == (colour, style)
    ]
    dots = [
        place for place, item in enumerate(items) if isinstance(item, Dots) and colour in (item.fill[:7], item.edge[:7])
    ]
    for place in lines or dots:
        if isinstance(item := items[place], Line | Dots) and not item.name:
            items[place] = item._replace(name=key.name)
    if dots and not lines and isinstance(first := items[dots[0]], Dots):
        return Key(key.name, key.stroke._replace(style="None"), first.symbol)
    if not lines and any(isinstance(item, Picture | Area) for item in items):
        return Key(key.name, key.stroke._replace(style="None"), "s")
    return key


def _colour(source: QColor | QBrush | QPen | None) -> str:
    if source is None or (
        not isinstance(source, QColor) and source.style() in (Qt.PenStyle.NoPen, Qt.BrushStyle.NoBrush)
    ):
        return "none"
    colour = source if isinstance(source, QColor) else source.color()
    return f"{theme.current(colour.name())}{colour.alpha():02x}"


def _stroke(pen: QPen) -> Stroke:
    return Stroke(_colour(pen), STYLES.get(pen.style(), "--"), POINTS_A_PIXEL * max(pen.widthF(), 1))


def _is_drawn(pen: QPen | None) -> bool:
    return pen is not None and pen.style() != Qt.PenStyle.NoPen


class _Reader:
    def __init__(self, plot: Plot) -> None:
        self._plot, self._view = plot, plot.getViewBox()

    def values(self, axis: int, places: Any) -> Floats:
        """From the view's coordinates to the data's."""
        with np.errstate(over="ignore"):
            return 10 ** np.asarray(places, float) if self._plot.log_axes[axis] else np.asarray(places, float)

    def ends(self, axis: int, first: float, last: float) -> tuple[float, float]:
        low, high = self.values(axis, [first, last]).tolist()
        return low, high

    def scale(self, axis: int) -> Scale:
        plot = self._plot
        ends = self.ends(axis, *self._view.viewRange()[axis][:: -1 if self._view.state["xy"[axis] + "Inverted"] else 1])
        levels = plot.getAxis(("bottom", "left")[axis])._tickLevels
        ticks = levels and [(float(self.values(axis, place)), text) for place, text in levels[0]]
        return Scale((plot.x_name, plot.y_name)[axis], ends, plot.log_axes[axis], ticks)

    def within(self, parent: QGraphicsItem) -> Iterator[Item]:
        for item in parent.childItems():  # from back to front
            if item.isVisibleTo(parent) and not isinstance(item, TraceCurve):
                yield from self.read(item)

    def read(self, item: Any) -> Iterator[Item]:
        if isinstance(item, pg.PlotDataItem):
            x, y = (isinstance(item, Curve) and item.points) or item.getOriginalDataset()
            if x is not None:
                yield from self.curve(x, y, item.opts, item.name())
                # A curve's own dots only help on a small screen, unless they are all there is.
                if item.scatter.isVisibleTo(item) and not (isinstance(item, Curve) and _is_drawn(item.opts["pen"])):
                    yield from self.dots(item.scatter)
        elif isinstance(item, pg.PlotCurveItem):
            if item.xData is not None:
                x, y = self.values(0, item.xData), self.values(1, item.yData)
                yield from self.curve(x, y, item.opts, item.name(), is_guide=True)
        elif isinstance(item, pg.ScatterPlotItem):
            yield from self.dots(item)
        elif isinstance(item, Spots):
            if len(item.points[0]):
                x, y = map(self.values, (0, 1), item.points)
                size, symbol = POINTS_A_PIXEL * item.size, SYMBOLS.get(item.symbol, "o")
                yield Dots(x, y, _colour(item.brush), size, symbol, _colour(item.pen), "")
        elif isinstance(item, Caption):
            across, up = (float(self.values(axis, place)) for axis, place in enumerate(item.point))
            yield Note(across, up, item.text, _colour(item.colour), item.anchor)
        elif isinstance(item, Band):
            yield Area(*item.points, _colour(item.colour))
        elif isinstance(item, pg.ImageItem):
            yield from self.picture(item)
        else:
            yield from self.outline(item)
            yield from self.within(item)

    def curve(
        self, x: Floats, y: Floats, options: dict[str, Any], name: str | None, *, is_guide: bool = False
    ) -> Iterator[Item]:
        if (level := options["fillLevel"]) is not None:
            fill = _colour(options.get("fillBrush") or options.get("brush"))
            yield Shape(x, y, fill) if level == "enclosed" else Area(x, self.values(1, np.full(len(x), level)), y, fill)
        if _is_drawn(pen := options["pen"] and pg.mkPen(options["pen"])):
            if isinstance(joins := options["connect"], np.ndarray) or joins == "pairs":
                gaps = np.flatnonzero(joins == 0) + 1 if isinstance(joins, np.ndarray) else np.arange(2, len(x), 2)
                x, y = (np.insert(np.asarray(values, float), gaps, np.nan) for values in (x, y))
            yield Line(np.array(x, float), np.array(y, float), _stroke(pen), name or "", is_guide)

    def dots(self, item: Any) -> Iterator[Item]:
        kinds = defaultdict(list)
        for spot in item.points():
            if spot.isVisible():
                look = _colour(spot.brush()), POINTS_A_PIXEL * spot.size(), SYMBOLS.get(str(spot.symbol()), "o")
                kinds[*look, _colour(spot.pen())].append((spot.pos().x(), spot.pos().y()))
        for (fill, size, symbol, edge), points in kinds.items():
            x, y = np.transpose(points)
            yield Dots(self.values(0, x), self.values(1, y), fill, size, symbol, edge, item.name() or "")

    def picture(self, item: Any) -> Iterator[Item]:
        if item.image is None:
            return
        item.render()
        x, y = self.places(item, [QPointF(), QPointF(item.width(), item.height())])
        cells = {name: each if item.axisOrder == "row-major" else each.T for name, each in self._plot.cells.items()}
        if not cells and item.image.ndim == 2:
            cells["value"] = np.array(item.image if item.axisOrder == "row-major" else item.image.T, float)
        pixels = _pixels(item.qimage)
        for rgb in np.unique(pixels[..., :3].reshape(-1, 3), axis=0)[:64]:
            pixels[(pixels[..., :3] == rgb).all(axis=-1), :3] = list(
                bytes.fromhex(theme.current(f"#{bytes(rgb).hex()}")[1:])
            )
        pixels[..., 3] = pixels[..., 3] * item.opacity()
        yield Picture(pixels, (x[0], x[1]), (y[0], y[1]), cells)

    def outline(self, item: Any) -> Iterator[Item]:
        """Lines and shapes. An item of any other kind paints itself into a picture."""
        path, pen, brush = QPainterPath(), None, None
        if isinstance(item, pg.InfiniteLine) and item.angle % 90 == 0:
            upright = item.angle % 180 == 90
            place = self.values(0, item.x()) if upright else self.values(1, item.y())
            yield Straight(float(place), upright, _stroke(item.pen))
        elif isinstance(item, pg.LinearRegionItem):
            path.addRect(item.boundingRect())
            brush = item.brush
        elif isinstance(item, pg.IsocurveItem):
            item.generatePath()
            path, pen = item.path or path, item.pen
        elif isinstance(item, QGraphicsLineItem):
            path.moveTo(item.line().p1())
            path.lineTo(item.line().p2())
            pen = item.pen()
        elif isinstance(item, QAbstractGraphicsShapeItem):
            pen, brush = item.pen(), item.brush()
            item.setPen(QPen(Qt.PenStyle.NoPen))  # or its shape would take in the pen's width
            path = item.path() if hasattr(item, "path") else item.shape()
            item.setPen(pen)
        elif not item.flags() & QGraphicsItem.GraphicsItemFlag.ItemHasNoContents and not item.boundingRect().isEmpty():
            yield self.painted(item)
        # Curves are cut into straight pieces in pixels, where that does not show.
        for polygon in path.toSubpathPolygons(item.deviceTransform(self._plot.viewportTransform())):
            x, y = self.from_pixels(polygon.toList())
            if _colour(brush) != "none":
                yield Shape(x, y, _colour(brush))
            if pen is not None and _is_drawn(pen):
                yield Line(x, y, _stroke(pen), is_guide=True)

    def painted(self, item: Any) -> Picture:
        area, zoom = self._view.sceneBoundingRect(), 4
        image = QImage((zoom * area.size()).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(0)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setWindow(QRectF(area).toRect())
            painter.setTransform(item.deviceTransform(self._plot.viewportTransform()))
            item.paint(painter, QStyleOptionGraphicsItem(), None)
        x, y = self.from_pixels([area.topLeft(), area.bottomRight()])
        return Picture(_pixels(image), (x[0], x[1]), (y[0], y[1]))

    def places(self, item: QGraphicsItem, points: list[QPointF]) -> tuple[Floats, Floats]:
        to_pixels = item.deviceTransform(self._plot.viewportTransform())
        return self.from_pixels([to_pixels.map(point) for point in points])

    def from_pixels(self, points: list[QPointF]) -> tuple[Floats, Floats]:
        back = self._view.childGroup.deviceTransform(self._plot.viewportTransform()).inverted()[0]
        places = [back.map(point) for point in points]
        return self.values(0, [place.x() for place in places]), self.values(1, [place.y() for place in places])


def _pixels(image: QImage) -> Any:
    rgba = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.frombuffer(rgba.constBits(), np.uint8).reshape(rgba.height(), rgba.width(), 4).copy()
