"""The gesture that draws, moves or removes a wire."""

from typing import Self

from PySide6.QtCore import QPointF, Qt

from loopwright.diagram.graph import Wire
from loopwright_app import theme
from loopwright_app.canvas.block_item import Socket
from loopwright_app.canvas.scene import REACH, DiagramScene
from loopwright_app.canvas.wire_item import WireItem, route


class WireDrag:
    def __init__(self, scene: DiagramScene, anchor: Socket, lifted: Wire | None) -> None:
        self._scene, self._anchor, self._lifted = scene, anchor, lifted
        self._start = scene.place(anchor.endpoint, is_input=anchor.is_input)
        self._preview = WireItem(None)
        self._preview.setZValue(1)
        scene.addItem(self._preview)
        if lifted:
            scene.wires[lifted].hide()

    @classmethod
    def begin(cls, scene: DiagramScene, point: QPointF) -> Self | None:
        """Start at the port under `point`, if there is one. A wired input gives up its wire's end."""
        for distance, _, socket in scene.sockets_by_distance(point):
            if distance > REACH:
                break
            source = scene.document.diagram.wired().get(socket.endpoint) if socket.is_input else None
            if source is None:
                return cls(scene, socket, None)
            return cls(scene, scene.socket(source, is_input=False)[1], Wire(source=source, target=socket.endpoint))
        return None

    def _other_end(self, point: QPointF) -> Socket | None:
        """The port under the pointer or, over a block's body, its nearest port that fits."""
        for distance, item, socket in self._scene.sockets_by_distance(point):
            if socket.is_input == self._anchor.is_input:
                continue
            own_block = self._anchor in item.sockets
            fits = socket.port.type is self._anchor.port.type and item.frame.contains(point - item.pos())
            if distance <= REACH or (fits and not own_block):
                return socket
        return None

    def move(self, point: QPointF) -> None:
        other = self._other_end(point)
        end = self._scene.place(other.endpoint, is_input=other.is_input) if other else point
        ends = (end, self._start) if self._anchor.is_input else (self._start, end)
        self._preview.setPath(route(*ends, self._scene.frames()))
        if other is None:
            self._preview.set_colour(theme.MUTED, Qt.PenStyle.DashLine)
        else:
            self._preview.set_colour(theme.TEXT if other.port.type is self._anchor.port.type else theme.RED)

    def cancel(self) -> None:
        self._scene.removeItem(self._preview)
        if self._lifted in self._scene.wires:
            self._scene.wires[self._lifted].show()

    def finish(self, point: QPointF) -> None:
        """Raises `DiagramError` if the two ports do not fit, and then changes nothing."""
        self.cancel()
        document, other = self._scene.document, self._other_end(point)
        if other and self._lifted and other.endpoint == self._lifted.target:
            return
        diagram = document.diagram.remove(wires=[self._lifted] if self._lifted else [])
        if other is None:
            document.edit_diagram("Remove wire", diagram)
            return
        source, target = (other, self._anchor) if self._anchor.is_input else (self._anchor, other)
        document.edit_diagram("Wire", diagram.connect(source.endpoint, target.endpoint))
