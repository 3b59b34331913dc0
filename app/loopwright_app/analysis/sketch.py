"""A plot that is drawn afresh from a list of calls, keeps the user's zoom, and lets things on it be dragged."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip

from loopwright.diagram.netlist import Floats
from loopwright_app import theme
from loopwright_app.plots.marks import MARGIN, Caption, Spots
from loopwright_app.plots.plot import LARGEST, Curve, Key, Plot, drawable
from loopwright_app.widgets import tooltip

SOLID, DASHED, DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
REACH = 9
"""How near, in pixels, the pointer must be to take hold of something."""

Range = tuple[float, float]
Drag = Callable[[float, float, Hashable], None]
"""Hears each place of the pointer, and the gesture that it is part of."""


class Sketch(Plot):
    """Places are in the view's coordinates, which are logarithms on a log axis. Only curves take the data's own."""

    moved = Signal()
    """The user has zoomed or panned, or gone back to the fitted view."""
    resized = Signal()

    def __init__(self, name: str, x_name: str, y_name: str = "") -> None:
        super().__init__(name, x_name, y_name)
        self.drawn: dict[Hashable, Any] = {}
        self.is_held = False
        """Whether the range is the user's."""
        self.take_hold: Callable[[float, float], Drag | None] = lambda x, y: None
        self.describe: Callable[[float, float], str] = lambda x, y: ""
        self._touched: set[Hashable] = set()
        self._given: dict[Hashable, tuple[Any, ...]] = {}
        self._fitted: tuple[Range, Range] | None = None
        self._drag: Drag | None = None
        self._gesture = object()
        self.hideButtons()
        view = self.getViewBox()
        view.disableAutoRange()
        view.sigRangeChangedManually.connect(self._hold)
        view.sigStateChanged.connect(self._notice_show_all)

    @contextlib.contextmanager
    def drawing(self, legend: Sequence[Key] = (), message: str = "") -> Iterator[None]:
        """Whatever is not drawn again within it goes."""
        self._touched = set()
        yield
        for key in self.drawn.keys() - self._touched:
            self.removeItem(self.drawn.pop(key))
            del self._given[key]
        self.annotate(legend, message)

    def say(self, message: str) -> None:
        with self.drawing(message=message):
            pass

    def _renewed(self, key: Hashable, make: Callable[[], Any], depth: int, *given: Any) -> Any:
        """The item, unless it was last drawn from these very things."""
        self._touched.add(key)
        if key not in self.drawn:
            self.drawn[key] = make()
            self.drawn[key].setZValue(depth)
            self.addItem(self.drawn[key], ignoreBounds=True)
        before, self._given[key] = self._given.get(key), given
        return None if before and all(map(_same, before, given)) else self.drawn[key]

    def curve(
        self,
        key: Hashable,
        x: Floats,
        y: Floats,
        colour: str,
        style: Qt.PenStyle = SOLID,
        width: float = 2,
        *,
        is_even: bool = False,
    ) -> None:
        """If x rises evenly, the fitted view draws only the points that show. The user's zoom draws them all."""
        (low, high), pixels = self.viewRange()[1], max(self.height() * self.devicePixelRatioF(), 1)
        tolerance = 0.15 * (high - low) / pixels if is_even and not self.is_held else 0
        if item := self._renewed(key, Curve, int(width > 1), x, y, colour, style, width, tolerance):
            item.draw(x, y, colour, style, width, tolerance)

    def line(self, key: Hashable, x: ArrayLike, y: ArrayLike, colour: str, style: Qt.PenStyle = DASHED) -> None:
        """A thin guide."""
        x, y = drawable(x), drawable(y)
        if item := self._renewed(key, pg.PlotCurveItem, -1, x, y, colour, style):
            item.setData(x, y, pen=pg.mkPen(colour, style=style), connect="finite", antialias=len(x) > 8)

    def rule(self, key: Hashable, place: float, colour: str, *, upright: bool, style: Qt.PenStyle = DASHED) -> None:
        if not np.isfinite(drawable([place])).all():
            return
        if item := self._renewed(key, lambda: pg.InfiniteLine(angle=90 * upright), -1, place, colour):
            item.setPen(colour, style=style)
            item.setValue(place)

    def dots(self, key: Hashable, x: ArrayLike, y: ArrayLike, colour: str, symbol: str = "o", size: int = 8) -> None:
        x, y = drawable(x), drawable(y)
        shown = np.isfinite(x + y)
        if item := self._renewed(key, lambda: Spots(self.getViewBox()), 2, x, y, colour, symbol, size, theme.PANEL):
            item.place(x[shown], y[shown], colour, symbol, size)

    def note(self, key: Hashable, x: float, y: float, text: str, anchor: Range = (0, 1), colour: str = "") -> None:
        """It slides along its anchor rather than leave the plot."""
        if not (abs(x) <= LARGEST and abs(y) <= LARGEST):
            return
        view = self.getViewBox()
        (left, right), (low, high) = view.viewRange()
        if left <= x <= right and low <= y <= high:
            shares = (x - left) / (right - left), (high - y) / (high - low)
            sides = zip(anchor, shares, view.size().toTuple(), self._metrics.size(0, text).toTuple(), strict=True)
            across, down = (_kept_in(one, share, room / (size + 2 * MARGIN)) for one, share, room, size in sides)
            anchor = across, down
        if item := self._renewed(key, lambda: Caption(view), 3, x, y, text, anchor, colour, theme.TEXT):
            item.place(x, y, text, anchor, colour or theme.TEXT)

    def picture(self, values: Floats, area: QRectF, colours: Any, levels: Range) -> None:
        """`values` by x and then y, through a table of RGBA `colours`."""
        if item := self._renewed("picture", lambda: pg.ImageItem(axisOrder="col-major"), -2, values, area, colours):
            item.setImage(values.clip(*levels), lut=colours, levels=levels, rect=area)

    def fit(self, x: Range, y: Range) -> None:
        before, self._fitted = self._fitted, (x, y)
        if not self.is_held and before != self._fitted:
            self.setRange(xRange=x, yRange=y, padding=0)

    def above_name(self, bottom: float, top: float) -> Range:
        """A range that keeps a picture clear of the x axis's name."""
        return bottom - (top - bottom) * 17 / max(self.height() - 58, 25), top

    def refit(self) -> None:
        """Give up the user's range, and take that of the next drawing."""
        self.is_held, self._fitted = False, None

    def pixels(self, x: ArrayLike, y: ArrayLike, at_x: float, at_y: float) -> Floats:
        """How far some places are from one, on the screen."""
        width, height = self.getViewBox().viewPixelSize()
        far = np.hypot((drawable(x) - at_x) / width, (drawable(y) - at_y) / height)
        return np.asarray(np.nan_to_num(far, nan=np.inf))

    def _hold(self) -> None:
        self.is_held = True
        self.moved.emit()

    def _notice_show_all(self) -> None:
        if any(self.getViewBox().autoRangeEnabled()):
            self.getViewBox().disableAutoRange()
            self._go_back()

    def _go_back(self) -> None:
        fitted = self._fitted
        self.refit()
        if fitted:
            self.fit(*fitted)
        self.moved.emit()

    def _place_of(self, position: QPointF) -> tuple[float, float]:
        place = self.getViewBox().mapSceneToView(self.mapToScene(position.toPoint()))
        return place.x(), place.y()

    def _is_inside(self, position: QPointF) -> bool:
        area = self.getViewBox().sceneBoundingRect().adjusted(-4, -4, 4, 4)
        return not self.message and bool(area.contains(self.mapToScene(position.toPoint())))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._is_inside(event.position()):
            self._gesture = object()
            self._drag = self.take_hold(*self._place_of(event.position()))
        if self._drag:
            self._drag(*self._place_of(event.position()), self._gesture)
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag(*self._place_of(event.position()), self._gesture)
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag = None
            self.moved.emit()
        else:
            super().mouseReleaseEvent(event)

    @property
    def is_dragging(self) -> bool:
        return self._drag is not None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._go_back() if self.is_held else self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.viewRange()
        super().keyPressEvent(event)
        if event.key() != Qt.Key.Key_Home and before != self.viewRange():
            self._hold()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if "drawn" in vars(self):  # pyqtgraph's constructor calls this too
            self.resized.emit()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._is_inside(position := QPointF(event.pos())):
            QToolTip.showText(
                event.globalPos(), tooltip(self.describe(*self._place_of(position))) or self.toolTip(), self
            )
            return True
        return bool(super().viewportEvent(event))


def _kept_in(anchor: float, share: float, fits: float) -> float:
    return min(max(anchor, 1 - (1 - share) * fits), share * fits)


def _same(old: Any, new: Any) -> bool:
    if isinstance(new, np.ndarray):
        return old is new or np.array_equal(old, new, equal_nan=True)
    return bool(old == new)


def round_range(values: ArrayLike, steps: int = 4) -> Range:
    """Limits that move in steps, so that the curve moves under a slider and not the axes."""
    places = drawable(values)
    places = places[np.isfinite(places)]
    low, high = (float(places.min()), float(places.max())) if places.size else (0.0, 1.0)
    step = float(2 ** np.ceil(np.log2(max(high - low, 1e-12, 1e-9 * abs(high)) / steps)))
    return step * (np.floor(low / step + 1e-6) - 0.1), step * (np.ceil(high / step + 0.05) + 0.1)
