"""A view of a drawing: pan, zoom, fit, and the dotted ground."""

import functools
import math

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QNativeGestureEvent, QPainter, QPixmap, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QGraphicsScene, QGraphicsView

from loopwright_app import theme

MIN_ZOOM, MAX_ZOOM, FIT_ZOOM = 0.02, 3.0, 1.35
DOT_SPACING, TILE_DOTS = 20, 8


@functools.lru_cache(maxsize=4)
def _tile(pixels: int, ratio: float, ground: str, dots: str) -> QPixmap:
    tile = QPixmap(pixels, pixels)
    tile.fill(QColor(ground))
    places = [(index + 0.5) * pixels / TILE_DOTS for index in range(TILE_DOTS)]
    with QPainter(tile) as painter:
        for x in places:
            for y in places:
                painter.fillRect(QRectF(round(x), round(y), round(1.3 * ratio), round(1.3 * ratio)), QColor(dots))
    tile.setDevicePixelRatio(ratio)
    return tile


class Viewport(QGraphicsView):
    def __init__(self, scene: QGraphicsScene) -> None:
        super().__init__(scene)
        self.keeps_fitted = True
        self.headroom = 0
        """Pixels at the top that `fit` leaves to whatever floats there."""
        self.setRenderHints(QPainter.RenderHint.Antialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def zoom(self) -> float:
        return self.transform().m11()

    def shown_area(self) -> QRectF:
        return self.mapToScene(self.rect()).boundingRect()

    def _bounds(self) -> QRectF:
        return self.scene().itemsBoundingRect().adjusted(-16, -6, 16, 10)

    def fitting_zoom(self) -> float:
        bounds = self._bounds()
        zoom = min(self.width() / bounds.width(), (self.height() - self.headroom) / bounds.height(), FIT_ZOOM)
        return max(zoom, MIN_ZOOM)

    def fit(self) -> None:
        """Show the whole diagram, and keep doing so on a resize until the user pans or zooms."""
        bounds, zoom = self._bounds(), self.fitting_zoom()
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.centerOn(bounds.center() - QPointF(0, self.headroom / 2 / zoom))
        self.keeps_fitted = True

    def zoom_by(self, factor: float, around: QPoint | None = None) -> None:
        around = self.rect().center() if around is None else around
        fixed = self.mapToScene(around)
        zoom = min(max(self.zoom() * factor, MIN_ZOOM), MAX_ZOOM)
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.pan(around - self.mapFromScene(fixed))

    def pan(self, shift: QPoint) -> None:
        self.keeps_fitted = False
        for bar, pixels in ((self.horizontalScrollBar(), shift.x()), (self.verticalScrollBar(), shift.y())):
            bar.setValue(bar.value() - pixels)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.keeps_fitted:
            self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.0015 ** event.angleDelta().y(), event.position().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom_by(1 + event.value(), event.position().toPoint())
            return True
        return super().viewportEvent(event)

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        ratio, spacing = self.devicePixelRatioF(), DOT_SPACING * 2 ** max(math.ceil(math.log2(0.75 / self.zoom())), 0)
        tile = _tile(round(TILE_DOTS * spacing * self.zoom() * ratio), ratio, theme.GROUND, theme.BORDER)
        origin, side = self.mapFromScene(0, 0), tile.width() / ratio
        painter.save()
        painter.resetTransform()
        painter.drawTiledPixmap(QRectF(self.rect()), tile, QPointF(-origin.x() % side, -origin.y() % side))
        painter.restore()
