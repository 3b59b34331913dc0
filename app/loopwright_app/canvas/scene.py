"""The level of the project's diagram that is on the canvas, and what is selected there."""

from collections.abc import Hashable

from PySide6.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Signal

from loopwright.diagram.block import Block
from loopwright.diagram.blocks.nesting import Composite, SubDiagram
from loopwright.diagram.editing import put_within
from loopwright.diagram.graph import Diagram, Wire
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.project.project import Project
from loopwright.simulation.blocks import Simulated
from loopwright_app import theme
from loopwright_app.canvas.block_item import BlockItem, Socket
from loopwright_app.canvas.drawing import Drawing
from loopwright_app.canvas.wire_item import WireItem
from loopwright_app.document import Document

REACH = 12


def has_parts(block: Block) -> bool:
    return isinstance(block, Composite | Simulated)


class DiagramScene(Drawing):
    entered = Signal()
    """Another level is on show."""
    drawn = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self.path: tuple[str, ...] = ()
        """The blocks that were opened on the way to this level."""
        self.built_in: str | None = None
        """The full name of the built-in block whose parts are on show. They cannot be edited."""
        self._error: LoopwrightError | None = None
        document.changed.connect(self._follow)
        document.opened.connect(self._start_afresh)
        theme.changed.connect(self.refresh)

    def _follow(self, before: Project, after: Project) -> None:
        if before.diagram != after.diagram or (self.built_in and before.simulation != after.simulation):
            self.enter(self.path)

    def _start_afresh(self) -> None:
        self.enter(())

    def enter(self, path: tuple[str, ...]) -> None:
        """Go as far along `path` as the project allows: an undo may have taken a level away."""
        project, self.built_in = self.document.project, None
        diagram, reached = project.diagram, 0
        for name in path:
            block = diagram.blocks[name].params if name in diagram.blocks else None
            if isinstance(block, Composite):
                diagram = block.parts()
            elif isinstance(block, Simulated):
                diagram = block.textbook().parts(project.simulation)
            else:
                break
            reached += 1
            if not isinstance(block, SubDiagram):
                self.built_in = self.built_in or ".".join(path[:reached])
        is_new, self.path = path[:reached] != self.path, path[:reached]
        if is_new:
            self.draw(Diagram())
        self.draw(self.laid_out(diagram))
        for item in self.blocks.values():
            item.setFlag(item.GraphicsItemFlag.ItemIsMovable, not self.built_in)
        self.mark_problem(self._error)
        self.drawn.emit()
        if is_new:
            self.entered.emit()

    def leave(self) -> None:
        if left := self.path:
            self.enter(left[:-1])
            self.select(left[-1])

    def refresh(self) -> None:
        """Draw again what has changed outside the project: the theme, or a download."""
        for item in self.blocks.values():
            item.set_look(item.look)
        self.draw(self.diagram)
        self.update()

    def show_hidden_ports(self, shown: bool) -> None:
        self.shows_hidden_ports = shown
        self.draw(self.diagram)

    def edit(self, what: str, diagram: Diagram, gesture: Hashable = None) -> None:
        """Put `diagram` in the place of this level."""
        if self.built_in:
            raise DiagramError(self.built_in, "its parts are built in, and cannot be edited here.")
        document = self.document
        if diagram != self.diagram:
            whole = put_within(document.diagram, self.path, diagram)
            document.edit(what, document.project.changed(diagram=whole), gesture)

    def full_name(self, name: str) -> str:
        return ".".join((*self.path, name))

    def selected_names(self) -> list[str]:
        return [name for name, item in self.blocks.items() if item.isSelected()]

    def selected_wires(self) -> list[Wire]:
        return [wire for wire, item in self.wires.items() if item.isSelected()]

    def inspected(self) -> str | None:
        """The full name of the block whose parameters belong to what is selected."""
        names = self.selected_names()
        return self.built_in or (self.full_name(names[0]) if len(names) == 1 else None)

    def select(self, *names: str) -> None:
        with QSignalBlocker(self):
            self.clearSelection()
            for name in self.blocks.keys() & set(names):
                self.blocks[name].setSelected(True)
        self.selectionChanged.emit()

    def mark_problem(self, error: LoopwrightError | None) -> None:
        """On the block at fault or, if that is deeper down, on the one that holds it."""
        self._error = error
        for name, item in self.blocks.items():
            problem = ""
            if isinstance(error, DiagramError) and f"{error.block}.".startswith(f"{self.full_name(name)}."):
                inner = error.block[len(self.full_name(name)) + 1 :]
                problem = f"In {inner}: {error.problem}" if inner else error.problem[:1].upper() + error.problem[1:]
            if problem != item.problem:
                item.set_problem(problem)

    def mark_failure(self, message: str) -> None:
        """The worker tells of a fault in words only."""
        for name, _ in self.document.project.sections():
            if (problem := message.removeprefix(str(DiagramError(name, "")))) != message:
                self.mark_problem(DiagramError(name, problem))

    def aim_at(self, target: str | Wire | None) -> None:
        """Show the block or wire that a drop would act on."""
        items: list[tuple[str | Wire, BlockItem | WireItem]] = [*self.blocks.items(), *self.wires.items()]
        for key, item in items:
            if item.is_target != (key == target):
                item.is_target = key == target
                item.update()

    def block_at(self, point: QPointF) -> str | None:
        return next((item.name for item in self.items(point) if isinstance(item, BlockItem)), None)

    def wires_near(self, point: QPointF) -> list[Wire]:
        near = self.items(_around(point))
        return [wire for wire, item in self.wires.items() if item in near]

    def sockets_by_distance(self, point: QPointF) -> list[tuple[float, BlockItem, Socket]]:
        found = [
            (QLineF(point, item.pos() + socket.offset).length(), item, socket)
            for item in self.items(_around(point))
            if isinstance(item, BlockItem)
            for socket in item.sockets
        ]
        return sorted(found, key=lambda entry: entry[0])


def _around(point: QPointF) -> QRectF:
    return QRectF(point, point).adjusted(-REACH, -REACH, REACH, REACH)
