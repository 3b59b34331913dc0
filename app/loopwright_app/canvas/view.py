"""The canvas: pan, zoom, drop, and the mouse gestures."""

import math

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsView

from loopwright.diagram.block import catalogue
from loopwright.errors import LoopwrightError
from loopwright_app import theme
from loopwright_app.canvas.palette import BLOCK_MIME_TYPE
from loopwright_app.canvas.scene import REACH, DiagramScene
from loopwright_app.canvas.wiring import WireDrag

MIN_ZOOM, MAX_ZOOM, FIT_ZOOM = 0.1, 3.0, 1.35
DOT_SPACING = 20


class Canvas(QGraphicsView):
    refused = Signal(str)

    def __init__(self, scene: DiagramScene) -> None:
        super().__init__(scene)
        self.diagram_scene = scene
        self._wire: WireDrag | None = None
        self._pan_from: QPoint | None = None
        self._panned = False
        self._keep_fitted = True
        self.setAccessibleName("Canvas")
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        self.setDragMode(QGraphicsView.DragMode.RubberBandDrag)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMouseTracking(True)
        self.setMinimumHeight(150)
        scene.document.opened.connect(self.fit)

    def zoom(self) -> float:
        return self.transform().m11()

    def fit(self) -> None:
        """Show the whole diagram, and keep doing so on a resize until the user pans or zooms."""
        bounds = self.diagram_scene.itemsBoundingRect().adjusted(-16, -10, 16, 10)
        zoom = min(self.width() / bounds.width(), self.height() / bounds.height(), FIT_ZOOM)
        self.setTransform(QTransform.fromScale(max(zoom, MIN_ZOOM), max(zoom, MIN_ZOOM)))
        self.centerOn(bounds.center())
        self._keep_fitted = True

    def zoom_by(self, factor: float, around: QPoint | None = None) -> None:
        around = self.rect().center() if around is None else around
        fixed = self.mapToScene(around)
        zoom = min(max(self.zoom() * factor, MIN_ZOOM), MAX_ZOOM)
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self._pan(around - self.mapFromScene(fixed))

    def _pan(self, shift: QPoint) -> None:
        self._keep_fitted = False
        for bar, pixels in ((self.horizontalScrollBar(), shift.x()), (self.verticalScrollBar(), shift.y())):
            bar.setValue(bar.value() - pixels)

    def add_block(self, kind: str) -> None:
        """Add a block in free space, and bring it into view."""
        scene = self.diagram_scene
        scene.add_block(catalogue()[kind](), self.mapToScene(self.rect().center()), avoid_others=True)
        if not self.mapToScene(self.rect()).boundingRect().contains(scene.selectedItems()[0].sceneBoundingRect()):
            self.fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._keep_fitted:
            self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.0015 ** event.angleDelta().y(), event.position().toPoint())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, left = event.position().toPoint(), event.button() == Qt.MouseButton.LeftButton
        if self._wire:
            return
        if left and (wire := WireDrag.begin(self.diagram_scene, self.mapToScene(point))):
            self._wire = wire
            wire.move(self.mapToScene(point))
        elif left and (self.itemAt(point) or event.modifiers()):
            super().mousePressEvent(event)
        else:
            self._pan_from, self._panned = point, False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)  # a quick second press starts a gesture like any other

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._wire:
            self._wire.move(self.mapToScene(point))
        elif self._pan_from is not None:
            self._panned = True
            self._pan(point - self._pan_from)
            self._pan_from = point
        else:
            super().mouseMoveEvent(event)
            if self.diagram_scene.mouseGrabberItem():
                self.diagram_scene.route_wires()
            nearest = next(self.diagram_scene.sockets_by_distance(self.mapToScene(point)), None)
            on_port = nearest is not None and nearest[0] <= REACH
            self.viewport().setCursor(Qt.CursorShape.CrossCursor if on_port else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._wire:
            wire, self._wire = self._wire, None
            try:
                wire.finish(self.mapToScene(event.position().toPoint()))
            except LoopwrightError as error:
                self.refused.emit(str(error))
        elif self._pan_from is not None:
            self._pan_from = None
            if not self._panned and event.button() == Qt.MouseButton.LeftButton:
                self.diagram_scene.clearSelection()
        else:
            super().mouseReleaseEvent(event)
            self.diagram_scene.commit_moves()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._wire:
            self._wire.cancel()
            self._wire = None
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.diagram_scene.delete_selection()
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(BLOCK_MIME_TYPE))

    def dragLeaveEvent(self, event: object) -> None:
        """The scene never saw the drag enter."""

    def dropEvent(self, event: QDropEvent) -> None:
        kind = event.mimeData().data(BLOCK_MIME_TYPE).toStdString()
        self.diagram_scene.add_block(catalogue()[kind](), self.mapToScene(event.position().toPoint()))
        event.accept()
        self.setFocus()

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, QColor(theme.GROUND))
        spacing = DOT_SPACING * 2 ** max(math.ceil(math.log2(0.75 / self.zoom())), 0)
        columns, rows = (
            range(spacing * math.floor(low / spacing), math.ceil(high) + 1, spacing)
            for low, high in ((rect.left(), rect.right()), (rect.top(), rect.bottom()))
        )
        painter.setPen(QPen(QColor(theme.BORDER), 1.3 / self.zoom()))
        painter.drawPoints([QPointF(x, y) for x in columns for y in rows])

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        if not self.diagram_scene.blocks:
            painter.resetTransform()
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(
                self.rect(), Qt.AlignmentFlag.AlignCenter, "Drag blocks here, or open an example from File."
            )
