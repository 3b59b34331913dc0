"""Keeps one item for each block and wire of a diagram."""

from collections import defaultdict
from collections.abc import Collection

from PySide6.QtCore import QObject, QPointF, QRectF
from PySide6.QtWidgets import QGraphicsScene

from loopwright.diagram.block import PortType
from loopwright.diagram.graph import Diagram, Wire, split
from loopwright.diagram.layout import tidy
from loopwright.diagram.plant import Plant
from loopwright_app import theme
from loopwright_app.canvas.block_item import BlockItem, Look, Socket
from loopwright_app.canvas.routing import Router
from loopwright_app.canvas.wire_item import WireItem


class Drawing(QGraphicsScene):
    def __init__(self, parent: QObject | None = None, *, for_paper: bool = False) -> None:
        super().__init__(-1.1e6, -1.1e6, 2.2e6, 2.2e6, parent)
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)  # items move and go too often to index
        self.diagram = Diagram()
        self.blocks: dict[str, BlockItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        self.shows_hidden_ports, self._for_paper = False, for_paper
        self._routed: object = None

    def draw(self, diagram: Diagram) -> None:
        self.diagram = diagram
        for wire in self.wires.keys() - set(diagram.wires):
            self.removeItem(self.wires.pop(wire))
        for name in self.blocks.keys() - diagram.blocks.keys():
            self.removeItem(self.blocks.pop(name))

        colours = _colours_by_loop(diagram)
        for name, look in self._looks(diagram, colours).items():
            if name not in self.blocks:
                self.blocks[name] = BlockItem(name, look)
                self.addItem(self.blocks[name])
            elif self.blocks[name].look != look:
                self.blocks[name].set_look(look)
            self.blocks[name].setPos(*diagram.blocks[name].position)

        for wire in diagram.wires:
            if wire not in self.wires:
                self.wires[wire] = WireItem(wire)
                self.addItem(self.wires[wire])
            self.wires[wire].set_colour(self._colour(wire, colours))
        if self._routed != (geometry := (diagram.wires, self.frames())):
            self.route_wires()
            self._routed = geometry

    def _colour(self, wire: Wire, loops: dict[str, str]) -> str:
        """That of a port at either end if it has one of its own, or else that of the loop."""
        if split(wire.target)[0] not in loops:
            return theme.FAINT
        for item, socket in (self.socket(wire.source, is_input=False), self.socket(wire.target, is_input=True)):
            if socket.port.player or socket.port.type is not PortType.SIGNAL:
                return theme.port_colour(item.look.block, socket.port)
        return loops.get(split(wire.source)[0], theme.FAINT)

    def _looks(self, diagram: Diagram, in_use: Collection[str]) -> dict[str, Look]:
        wired = defaultdict(set)
        for wire in diagram.wires:
            for name, port in (split(wire.source), split(wire.target)):
                wired[name].add(port)
        style = self.shows_hidden_ports, self._for_paper
        return {
            name: Look(node.params, frozenset(wired[name]), name in in_use, node.bypassed, *style)
            for name, node in diagram.blocks.items()
        }

    def tidied(self, diagram: Diagram) -> Diagram:
        looks = self._looks(diagram, ())
        return tidy(diagram, {name: BlockItem(name, look).outline() for name, look in looks.items()})

    def laid_out(self, diagram: Diagram) -> Diagram:
        """A diagram that was written in code or by hand has all its blocks in one place."""
        is_heap = len({node.position for node in diagram.blocks.values()}) == 1 < len(diagram.blocks)
        return self.tidied(diagram) if is_heap else diagram

    def router(self) -> Router:
        return Router([(area.left(), area.top(), area.right(), area.bottom()) for area in self.frames()])

    def route_wires(self, moved: Collection[str] | None = None) -> None:
        """All of them, or only those of blocks that are on the move."""
        router, self._routed = self.router(), None
        for wire in self.diagram.wires:
            if moved is None or wire.joins(moved):
                start, end = self.place(wire.source, is_input=False), self.place(wire.target, is_input=True)
                self.wires[wire].set_route(router.route((start.x(), start.y()), (end.x(), end.y())))

    def frames(self) -> list[QRectF]:
        return [item.area() for item in self.blocks.values()]

    def socket(self, endpoint: str, *, is_input: bool) -> tuple[BlockItem, Socket]:
        item = self.blocks[split(endpoint)[0]]
        return item, next(one for one in item.sockets if (one.endpoint, one.is_input) == (endpoint, is_input))

    def place(self, endpoint: str, *, is_input: bool) -> QPointF:
        item, socket = self.socket(endpoint, is_input=is_input)
        return item.pos() + socket.offset


def _colours_by_loop(diagram: Diagram) -> dict[str, str]:
    """Each block that leads to a plant, a scope or an output, with the colour of the player that it serves."""
    wired = diagram.wired()
    ends = [name for name, node in diagram.blocks.items() if not node.params.outputs()]
    colours = dict.fromkeys(waiting := [*diagram.find(Plant), *ends], theme.MUTED)
    while waiting:
        node = diagram.blocks[name := waiting.pop(0)]
        for port in node.params.inputs()[: 1 if node.bypassed else None]:
            feeder = split(wired.get(f"{name}.{port.name}", name))[0]
            if feeder not in colours:
                colours[feeder] = theme.port_colour(node.params, port) if port.player else colours[name]
                waiting.insert(0, feeder)
    return colours
