"""Keeps one item on the canvas for each block and wire of the diagram."""

from collections import defaultdict
from collections.abc import Iterator

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtWidgets import QGraphicsScene

from loopwright.diagram.block import Block, PortType
from loopwright.diagram.graph import Wire, split
from loopwright.diagram.plant import Plant
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.project.project import Project
from loopwright_app import theme
from loopwright_app.canvas.block_item import BlockItem, Look, Socket
from loopwright_app.canvas.wire_item import WireItem, route
from loopwright_app.document import Document

GRID = 10
REACH = 12


class DiagramScene(QGraphicsScene):
    def __init__(self, document: Document) -> None:
        super().__init__(-1e5, -1e5, 2e5, 2e5, document)
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)  # items move and go too often to index
        self.document = document
        self.blocks: dict[str, BlockItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        self._show_hidden = False
        document.changed.connect(self._follow)

    def _follow(self, before: Project, after: Project) -> None:
        if before.diagram != after.diagram:
            self.rebuild()

    def show_hidden_ports(self, shown: bool) -> None:
        self._show_hidden = shown
        self.rebuild()

    def rebuild(self) -> None:
        diagram = self.document.diagram
        for wire in self.wires.keys() - set(diagram.wires):
            self.removeItem(self.wires.pop(wire))
        for name in self.blocks.keys() - diagram.blocks.keys():
            self.removeItem(self.blocks.pop(name))

        wired = defaultdict(set)
        for wire in diagram.wires:
            for name, port in (split(wire.source), split(wire.target)):
                wired[name].add(port)
        colours = self._colours_by_loop()
        for name, node in diagram.blocks.items():
            look = Look(node.params, frozenset(wired[name]), name in colours, self._show_hidden)
            if name not in self.blocks:
                self.blocks[name] = BlockItem(name, look)
                self.addItem(self.blocks[name])
            elif self.blocks[name].look != look:
                self.blocks[name].set_look(look)
            self.blocks[name].setPos(*node.position)

        for wire in diagram.wires:
            if wire not in self.wires:
                self.wires[wire] = WireItem(wire)
                self.addItem(self.wires[wire])
            block, socket = self.socket(wire.source, is_input=False)
            own = socket.port.player or socket.port.type is not PortType.SIGNAL
            colour = theme.port_colour(block.look.block, socket.port) if own else colours.get(block.name, theme.FAINT)
            self.wires[wire].set_colour(colour if split(wire.target)[0] in colours else theme.FAINT)
        self.route_wires()

    def _colours_by_loop(self) -> dict[str, str]:
        """Each block that has an effect, with the colour of the player that it serves."""
        diagram = self.document.diagram
        sources = diagram.sources()
        ends = [name for name, node in diagram.blocks.items() if not node.params.outputs()]
        colours = dict.fromkeys(waiting := [*diagram.find(Plant), *ends], theme.MUTED)
        while waiting:
            block = diagram.block(name := waiting.pop(0))
            for port in block.inputs():
                feeder = split(sources.get(f"{name}.{port.name}", name))[0]
                if feeder not in colours:
                    colours[feeder] = theme.port_colour(block, port) if port.player else colours[name]
                    waiting.insert(0, feeder)
        return colours

    def route_wires(self) -> None:
        frames, lanes = self.frames(), 0
        for wire, item in self.wires.items():
            start, end = self.place(wire.source, is_input=False), self.place(wire.target, is_input=True)
            item.setPath(route(start, end, frames, lanes))
            lanes += end.x() < start.x()

    def frames(self) -> list[QRectF]:
        return [item.frame.translated(item.pos()) for item in self.blocks.values()]

    def socket(self, endpoint: str, *, is_input: bool) -> tuple[BlockItem, Socket]:
        item = self.blocks[split(endpoint)[0]]
        return item, next(one for one in item.sockets if (one.endpoint, one.is_input) == (endpoint, is_input))

    def place(self, endpoint: str, *, is_input: bool) -> QPointF:
        item, socket = self.socket(endpoint, is_input=is_input)
        return item.pos() + socket.offset

    def sockets_by_distance(self, point: QPointF) -> Iterator[tuple[float, BlockItem, Socket]]:
        near = (item for item in self.items(QRectF(point, point).adjusted(-REACH, -REACH, REACH, REACH)))
        found = [
            (QLineF(point, item.pos() + socket.offset).length(), item, socket)
            for item in near
            if isinstance(item, BlockItem)
            for socket in item.sockets
        ]
        yield from sorted(found, key=lambda entry: entry[0])

    def selected_names(self) -> list[str]:
        return [name for name, item in self.blocks.items() if item.isSelected()]

    def select(self, *names: str) -> None:
        self.clearSelection()
        for name in names:
            self.blocks[name].setSelected(True)

    def mark_problem(self, error: LoopwrightError | None) -> None:
        blamed = split(error.block)[0] if isinstance(error, DiagramError) else None
        for name, item in self.blocks.items():
            if (problem := str(error) if name == blamed else "") != item.problem:
                item.set_problem(problem)

    def add_block(self, block: Block, centre: QPointF, *, avoid_others: bool = False) -> None:
        diagram = self.document.diagram
        name = diagram.free_name(block.kind.replace("-", "_"))
        frame = BlockItem(name, Look(block, frozenset(), False, self._show_hidden)).frame
        frame.moveCenter(centre)
        if avoid_others:
            taken = [other.adjusted(-70, -20, 70, 20) for other in self.frames()]
            while any(frame.intersects(other) for other in taken):
                frame.translate(2 * GRID, 0)
        self.document.edit_diagram(f"Add {block.title}", diagram.add(name, block, _snapped(frame.topLeft())))
        self.select(name)

    def commit_moves(self) -> None:
        diagram = self.document.diagram
        moved = {
            name: item.pos()
            for name, item in self.blocks.items()
            if item.pos() != QPointF(*diagram.blocks[name].position)
        }
        if moved:
            self.document.edit_diagram("Move", diagram.move({name: _snapped(place) for name, place in moved.items()}))
            self.rebuild()  # a nudge that snaps back is no edit

    def delete_selection(self) -> None:
        wires = [wire for wire, item in self.wires.items() if item.isSelected()]
        self.document.edit_diagram("Delete", self.document.diagram.remove(self.selected_names(), wires))


def _snapped(point: QPointF) -> tuple[float, float]:
    return GRID * round(point.x() / GRID), GRID * round(point.y() / GRID)
