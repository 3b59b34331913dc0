"""The canvas: what the mouse, the keys and a drop do there."""

import contextlib
import functools
from collections.abc import Callable, Mapping

from PySide6.QtCore import QLineF, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QCursor,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QGraphicsView

from loopwright.diagram import editing
from loopwright.diagram.block import Block, PortType
from loopwright.diagram.blocks.note import Note
from loopwright.diagram.graph import Wire, is_controller
from loopwright.diagram.plant import Plant
from loopwright.errors import LoopwrightError
from loopwright_app import theme
from loopwright_app.canvas.edits import Edits
from loopwright_app.canvas.note_editor import NoteEditor
from loopwright_app.canvas.offers import Offer
from loopwright_app.canvas.palette import BLOCK_MIME_TYPE, Palette
from loopwright_app.canvas.placing import GRID
from loopwright_app.canvas.scene import REACH, DiagramScene, has_parts
from loopwright_app.canvas.search import BlockSearch
from loopwright_app.canvas.trail import Trail
from loopwright_app.canvas.viewport import Viewport
from loopwright_app.canvas.wiring import WireDrag
from loopwright_app.widgets import EnlargeButton

READABLE_ZOOM = 0.6
_Key, _LEFT = Qt.Key, Qt.MouseButton.LeftButton
_ARROWS: Mapping[int, tuple[int, int]] = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, -1),
    _Key.Key_Down: (0, 1),
}


class Canvas(Viewport):
    def __init__(self, scene: DiagramScene, palette: Palette) -> None:
        super().__init__(scene)
        self.diagram_scene, self.block_palette, self.edits = scene, palette, Edits(scene)
        self.search, self.note_editor, self.trail = BlockSearch(self), NoteEditor(self), Trail(self, self.edits)
        self._wire: WireDrag | None = None
        self._pressed_at = QPoint()
        self._pan_from: QPoint | None = None
        self._nudges = 0
        self.setAccessibleName("Canvas")
        self.enlarge = EnlargeButton(self)
        self.setDragMode(QGraphicsView.DragMode.RubberBandDrag)
        self.setMouseTracking(True)
        self.setMinimumHeight(150)
        self.search.closed.connect(self._drop_wire)
        self.note_editor.written.connect(self.edits.write)
        scene.document.opened.connect(self.fit)
        scene.drawn.connect(self._keep_in_view)
        scene.entered.connect(self._show_level)
        scene.drawn.connect(self._drop_wire)  # its port may be gone
        scene.selectionChanged.connect(self._describe)

    def _show_level(self) -> None:
        self.headroom = self.trail.sizeHint().height() * bool(self.diagram_scene.path)
        self.fit()

    def _keep_in_view(self) -> None:
        """Small changes leave the view alone, so that blocks stay where the hand expects them."""
        if self.keeps_fitted:
            is_cut_off = not self.shown_area().contains(self.scene().itemsBoundingRect())
            if is_cut_off or self.zoom() < min(self.fitting_zoom() / 1.5, 1):
                self.fit()

    def _describe(self) -> None:
        scene = self.diagram_scene
        items = [scene.blocks[name] for name in scene.selected_names()]
        told = [f"{item.name}: {item.look.block.title}, {item.look.block.summary()}. {item.problem}" for item in items]
        self.setAccessibleDescription(
            " ".join(told[:5]) or "Nothing is selected. Ctrl and an arrow key select a block."
        )

    def pointer(self) -> QPointF | None:
        """Where the mouse is, if it is over the canvas."""
        point = self.mapFromGlobal(QCursor.pos())
        return self.mapToScene(point) if self.rect().contains(point) else None

    def _reveal_selection(self) -> None:
        for item in self.scene().selectedItems()[:1]:
            self.ensureVisible(item, 20, 20)

    def add_block(self, offer: Offer | str, point: QPointF | None = None) -> None:
        """At `point`, or else in free space."""
        offer = self.block_palette.offers[offer] if isinstance(offer, str) else offer
        before = self.diagram_scene.diagram
        self.edits.add(offer, self.shown_area().center() if point is None else point, avoid_others=point is None)
        self._reveal_selection()
        if offer.key == Note.kind and self.diagram_scene.diagram is not before:
            self.open_selection()

    def paste(self) -> None:
        self.edits.paste(self.pointer())
        self._reveal_selection()

    def open_selection(self) -> None:
        scene = self.diagram_scene
        for name in scene.selected_names()[:1]:
            if isinstance(block := scene.diagram.block(name), Note):
                self.note_editor.write(name, block.text, self.mapFromScene(scene.blocks[name].area()).boundingRect())
            elif has_parts(block):
                scene.enter((*scene.path, name))

    def _ask(self, prompt: str, at: QPointF, fits: Callable[[Block], bool], take: Callable[[Offer], object]) -> None:
        offers = []
        for offer in self.block_palette.offers.values():
            with contextlib.suppress(LoopwrightError):  # a damaged block of the user's own
                if editing.belongs(block := offer.make(), inside=bool(self.diagram_scene.path)) and fits(block):
                    offers.append(offer)
        self.search.ask(prompt, offers, self.mapToGlobal(self.mapFromScene(at)), take)

    def ask_block(self, point: QPointF | None = None) -> None:
        """Search for a block to add, or to put into the selected wire."""
        scene, at = self.diagram_scene, self.shown_area().center() if point is None else point
        if len(wires := scene.selected_wires()) == 1:
            fits = functools.partial(editing.fits_wire, scene.diagram, wire=wires[0])
            self._ask("Insert into this wire", at, fits, lambda offer: self.edits.insert(offer, wires[0]))
        else:
            self._ask("Add a block", at, lambda _: True, lambda offer: self.add_block(offer, point))

    def ask_swap(self) -> None:
        (name,) = self.diagram_scene.selected_names()
        item = self.diagram_scene.blocks[name]
        fits = functools.partial(editing.can_swap, item.look.block)
        self._ask(f"Swap {name} for", item.area().bottomLeft(), fits, lambda offer: self.edits.swap(offer, name))

    def _finish_wire(self, wire: WireDrag, point: QPoint) -> None:
        scene, at, socket = self.diagram_scene, self.mapToScene(point), wire.anchor
        other = wire.other_end(at)

        def fits(block: Block) -> bool:
            ports = block.outputs() if socket.is_input else block.inputs()
            is_spare = socket.port.type is PortType.SIGNAL and not is_controller(block) and scene.diagram.find(Plant)
            return bool(editing.first_port(ports, socket.port.type)) and not is_spare

        if not (other or wire.lifted or scene.block_at(at)) and self._has_dragged(point):
            self._ask("Wire it to", at, fits, lambda offer: self.edits.add_wired(offer, socket, at))
            return  # the wire hangs there until the search closes
        self._drop_wire()
        if (new := wire.wire_to(other) if other else None) != wire.lifted:
            self.edits.rewire(new, wire.lifted)

    def _drop_wire(self) -> None:
        if self._wire:
            self._wire.cancel()
            self._wire = None

    def _has_dragged(self, point: QPoint) -> bool:
        return (point - self._pressed_at).manhattanLength() >= QApplication.startDragDistance()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.enlarge.move(self.width() - self.enlarge.width() - 10, 8)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        scene, point, left = self.diagram_scene, event.position().toPoint(), event.button() == _LEFT
        if self._wire or event.button() == Qt.MouseButton.RightButton:
            return
        self._pressed_at = point
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:  # Qt adds to a selection with Ctrl only
            event.setModifiers(Qt.KeyboardModifier.ControlModifier)
        if left and not scene.built_in and (wire := WireDrag.begin(scene, self.mapToScene(point))):
            self._wire = wire
            wire.move(self.mapToScene(point))
        elif left and (self.itemAt(point) or event.modifiers()):
            super().mousePressEvent(event)
        else:
            self._pan_from = point

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        scene, at = self.diagram_scene, self.mapToScene(event.position().toPoint())
        if event.button() != _LEFT or event.modifiers() or self._is_on_port(at):
            self.mousePressEvent(event)  # a quick second press starts a gesture like any other
        elif name := scene.block_at(at):
            scene.select(name)
            self.open_selection()
        elif not scene.built_in:
            self.ask_block(at)

    def _is_on_port(self, point: QPointF) -> bool:
        return any(distance <= REACH for distance, _, _ in self.diagram_scene.sockets_by_distance(point))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        scene, point = self.diagram_scene, event.position().toPoint()
        at = self.mapToScene(point)
        if self._wire:
            self._wire.move(at)
        elif self._pan_from is not None:
            self.pan(point - self._pan_from)
            self._pan_from = point
        else:
            super().mouseMoveEvent(event)
            if scene.mouseGrabberItem() and not scene.built_in:
                scene.route_wires(names := scene.selected_names())
                scene.aim_at(self.edits.wire_to_join(names[0], at) if len(names) == 1 else None)
            on_port = not scene.built_in and self._is_on_port(at)
            self.viewport().setCursor(Qt.CursorShape.CrossCursor if on_port else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            event.setModifiers(Qt.KeyboardModifier.ControlModifier)
        if self._wire:
            self._finish_wire(self._wire, point)
        elif self._pan_from is not None:
            self._pan_from = None
            if event.button() == _LEFT and not self._has_dragged(point):
                self.diagram_scene.clearSelection()
        else:
            super().mouseReleaseEvent(event)
            self.diagram_scene.aim_at(None)
            self.edits.finish_move(self.mapToScene(point))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        scene = self.diagram_scene
        if event.key() == _Key.Key_Escape and (self._wire or scene.path):
            self._drop_wire() if self._wire else scene.leave()
        elif event.key() not in _ARROWS:
            event.ignore()
        elif event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._select_next(
                QPointF(*_ARROWS[event.key()]), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            )
        elif scene.selected_names() and not scene.built_in:
            self._nudges += not event.isAutoRepeat()  # a key that is held down makes one step to undo
            self.edits.nudge(QPointF(*_ARROWS[event.key()]) * GRID, (self, self._nudges))
        else:
            self.pan(QPoint(*_ARROWS[event.key()]) * -40)

    def _select_next(self, heading: QPointF, extend: bool) -> None:
        scene = self.diagram_scene
        names = scene.selected_names()
        centres = {name: item.area().center() for name, item in scene.blocks.items()}
        here = max((centres[name] for name in names), key=lambda at: QPointF.dotProduct(at, heading), default=None)
        start = self.shown_area().center() if here is None else here
        ahead = {name: QPointF.dotProduct(at - start, heading) for name, at in centres.items() if name not in names}
        if found := [name for name, distance in ahead.items() if distance > 0 or here is None]:
            # Straight ahead counts for more than near.
            best = min(found, key=lambda name: 3 * QLineF(start, centres[name]).length() - 2 * ahead[name])
            scene.select(best, *names * extend)
            self.ensureVisible(scene.blocks[best], 20, 20)

    def _dragged(self, event: QDropEvent) -> tuple[Offer | None, str | Wire | None]:
        """The block that is dragged here from the palette, and the block or wire that it would act on."""
        scene, at = self.diagram_scene, self.mapToScene(event.position().toPoint())
        offer = self.block_palette.offers.get(event.mimeData().data(BLOCK_MIME_TYPE).toStdString())
        with contextlib.suppress(LoopwrightError):  # the drop will tell
            if offer and (name := scene.block_at(at)):
                return offer, name if editing.can_swap(scene.diagram.block(name), offer.make()) else None
            return offer, self.edits.wire_for(offer.make(), at) if offer else None
        return offer, None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        offer, target = self._dragged(event)
        event.setAccepted(offer is not None)
        self.diagram_scene.aim_at(target)

    def dragLeaveEvent(self, event: object) -> None:
        self.diagram_scene.aim_at(None)

    def dropEvent(self, event: QDropEvent) -> None:
        offer, target = self._dragged(event)
        self.diagram_scene.aim_at(None)
        self.setFocus()
        if offer and isinstance(target, Wire):
            self.edits.insert(offer, target)
        elif offer and isinstance(target, str):
            self.edits.swap(offer, target)
        elif offer:
            self.add_block(offer, self.mapToScene(event.position().toPoint()))
        event.setAccepted(offer is not None)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.resetTransform()
        painter.setPen(QColor(theme.MUTED))
        if not self.diagram_scene.blocks:
            words = "Double-click to add a block, drag one here, or open an example from File."
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, words)
        elif hint := self._hint():
            painter.setFont(theme.small_font())
            box = painter.fontMetrics().boundingRect(hint).translated(10, self.height() - 8)
            if not self.items(box):
                painter.drawText(10, self.height() - 8, hint)

    def _hint(self) -> str:
        if self.keeps_fitted and self.zoom() < READABLE_ZOOM:
            return "Scroll to zoom. F11 enlarges."
        is_untouched = self.keeps_fitted and not (
            self.diagram_scene.path or self.diagram_scene.document.history.count()
        )
        return "Double-click to add. F1 helps." * is_untouched
