"""The gesture that draws, moves or removes a wire."""

from typing import Self

from PySide6.QtCore import QPointF, Qt

from loopwright.diagram.graph import Wire
from loopwright_app import theme
from loopwright_app.canvas.block_item import Socket
from loopwright_app.canvas.scene import REACH, DiagramScene
from loopwright_app.canvas.wire_item import WireItem


class WireDrag:
    def __init__(self, scene: DiagramScene, anchor: Socket, lifted: Wire | None) -> None:
        self._scene, self.anchor, self.lifted = scene, anchor, lifted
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
            source = scene.diagram.wired().get(socket.endpoint) if socket.is_input else None
            if source is None:
                return cls(scene, socket, None)
            return cls(scene, scene.socket(source, is_input=False)[1], Wire(source=source, target=socket.endpoint))
        return None

    def other_end(self, point: QPointF) -> Socket | None:
        """The port under the pointer or, over a block's body, its nearest port that fits."""
        for distance, item, socket in self._scene.sockets_by_distance(point):
            if socket.is_input == self.anchor.is_input:
                continue
            own_block = self.anchor in item.sockets
            fits = socket.port.type is self.anchor.port.type and item.frame.contains(point - item.pos())
            if distance <= REACH or (fits and not own_block):
                return socket
        return None

    def move(self, point: QPointF) -> None:
        other = self.other_end(point)
        end = self._scene.place(other.endpoint, is_input=other.is_input) if other else point
        ends = (end, self._start) if self.anchor.is_input else (self._start, end)
        self._preview.set_route(self._scene.router().route(*((at.x(), at.y()) for at in ends)))
        if other is None:
            self._preview.set_colour(theme.MUTED, Qt.PenStyle.DashLine)
        else:
            self._preview.set_colour(theme.TEXT if other.port.type is self.anchor.port.type else theme.RED)

    def cancel(self) -> None:
        self._scene.removeItem(self._preview)
        if self.lifted in self._scene.wires:
            self._scene.wires[self.lifted].show()

    def wire_to(self, other: Socket) -> Wire:
        source, target = (other, self.anchor) if self.anchor.is_input else (self.anchor, other)
        return Wire(source=source.endpoint, target=target.endpoint)
