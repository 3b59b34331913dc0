"""Every edit of the canvas. Each is one step to undo, or else is refused with its reason."""

import functools
from collections.abc import Callable, Hashable
from typing import Concatenate, ParamSpec

from PySide6.QtCore import QObject, QPointF, Signal
from PySide6.QtWidgets import QApplication

from loopwright.diagram import editing
from loopwright.diagram.block import Block
from loopwright.diagram.blocks.nesting import Composite, SubDiagram
from loopwright.diagram.blocks.note import Note
from loopwright.diagram.graph import Diagram, Wire, can_bypass, split
from loopwright.diagram.layout import COLUMN_GAP
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.project.project_file import MAX_BYTES
from loopwright_app.canvas import placing
from loopwright_app.canvas.block_item import Socket
from loopwright_app.canvas.offers import Offer, built_in
from loopwright_app.canvas.placing import GRID, snapped
from loopwright_app.canvas.scene import DiagramScene

P = ParamSpec("P")


def _refusing(edit: Callable[Concatenate["Edits", P], None]) -> Callable[Concatenate["Edits", P], None]:
    @functools.wraps(edit)
    def attempt(self: "Edits", /, *arguments: P.args, **keywords: P.kwargs) -> None:
        try:
            edit(self, *arguments, **keywords)
        except (LoopwrightError, OSError) as error:
            self.scene.draw(self.scene.diagram)  # whatever was dragged goes back
            self.refused.emit(describe_failure(error))

    return attempt


class Edits(QObject):
    refused = Signal(str)

    def __init__(self, scene: DiagramScene) -> None:
        super().__init__(scene)
        self.scene = scene

    def _apply(self, what: str, diagram: Diagram, *selection: str) -> None:
        self.scene.edit(what, diagram)
        self.scene.select(*selection)

    def _check_belongs(self, block: Block) -> None:
        if not editing.belongs(block, inside=bool(self.scene.path)):
            place = "outside" if self.scene.path else "inside"
            raise LoopwrightError(f"{block.title} works only {place} a sub-diagram.")

    def _make(self, offer: Offer) -> tuple[str, Block]:
        self._check_belongs(block := offer.make())
        return self.scene.diagram.free_name(offer.name), block

    def _with_room(self, diagram: Diagram, *names: str) -> Diagram:
        return placing.make_room(diagram, names, {name: item.area() for name, item in self.scene.blocks.items()})

    @_refusing
    def add(self, offer: Offer, centre: QPointF, *, avoid_others: bool = False) -> None:
        name, block = self._make(offer)
        frame = placing.frame_of(name, block)
        frame.moveCenter(centre)
        if avoid_others:
            frame = placing.clear_of(frame, self.scene.frames())
        self._apply(f"Add {offer.title}", self.scene.diagram.add(name, block, snapped(frame.topLeft())), name)

    @_refusing
    def add_wired(self, offer: Offer, socket: Socket, point: QPointF) -> None:
        """Add a block with its port at `point`, wired to `socket`."""
        name, block = self._make(offer)
        port = editing.first_port(block.outputs() if socket.is_input else block.inputs(), socket.port.type)
        assert port
        place = snapped(point - placing.port_offset(name, block, port.name, is_input=not socket.is_input))
        ends = (f"{name}.{port.name}", socket.endpoint)[:: 1 if socket.is_input else -1]
        self._apply(f"Add {offer.title}", self.scene.diagram.add(name, block, place).connect(*ends), name)

    @_refusing
    def insert(self, offer: Offer, wire: Wire) -> None:
        name, block = self._make(offer)
        self._splice(self.scene.diagram.add(name, block), name, wire)

    def _splice(self, diagram: Diagram, name: str, wire: Wire) -> None:
        """The block goes level with the wire's end or, on a wire that runs back, just after its start."""
        diagram, block = editing.insert(diagram, name, wire), diagram.block(name)
        start, end = self.scene.place(wire.source, is_input=False), self.scene.place(wire.target, is_input=True)
        inlet = placing.port_offset(name, block, block.inputs()[0].name, is_input=True)
        if end.x() > start.x():
            centred = (start.x() + end.x() - placing.frame_of(name, block).width()) / 2
            place = min(max(centred, start.x() + COLUMN_GAP), end.x() - GRID), end.y() - inlet.y()
        else:
            place = start.x() + COLUMN_GAP, start.y() - inlet.y()
        self._apply(f"Insert {block.title}", self._with_room(diagram.move({name: place}), name), name)

    @_refusing
    def swap(self, offer: Offer, name: str) -> None:
        """A name that only tells the old block's type goes with it."""
        diagram, (new_name, block) = self.scene.diagram, self._make(offer)
        old = diagram.block(name)
        diagram = editing.swap(diagram, name, block, keep_values=offer.file is None)
        if type(old) is not type(block) and name.rstrip("0123456789").rstrip("_") == built_in(type(old)).name:
            diagram, name = diagram.rename(name, new_name), new_name
        self._apply(f"Swap for {offer.title}", self._with_room(diagram, name), name)

    @_refusing
    def rewire(self, new: Wire | None, old: Wire | None = None) -> None:
        diagram = self.scene.diagram.remove(wires=[old] if old else [])
        self.scene.edit("Wire" if new else "Remove wire", diagram.connect(new.source, new.target) if new else diagram)

    def wire_to_join(self, name: str, point: QPointF) -> Wire | None:
        """The wire at `point` into which a block that has no wires could go."""
        diagram = self.scene.diagram
        if any(wire.joins([name]) for wire in diagram.wires):
            return None
        return self.wire_for(diagram.block(name), point)

    def wire_for(self, block: Block, point: QPointF) -> Wire | None:
        scene = self.scene
        return next((wire for wire in scene.wires_near(point) if editing.fits_wire(scene.diagram, block, wire)), None)

    @_refusing
    def finish_move(self, point: QPointF) -> None:
        scene = self.scene
        nodes = scene.diagram.blocks
        moved = {
            name: item.pos() for name, item in scene.blocks.items() if item.pos() != QPointF(*nodes[name].position)
        }
        if len(moved) == 1 and (wire := self.wire_to_join(name := next(iter(moved)), point)):
            self._splice(scene.diagram, name, wire)
        elif moved:
            # One shift for all, so that blocks that stood level still do.
            first = next(iter(moved))
            self._shift(list(moved), QPointF(*snapped(moved[first] - QPointF(*nodes[first].position))))
            scene.draw(scene.diagram)  # a nudge that snaps back is no edit

    @_refusing
    def nudge(self, shift: QPointF, gesture: Hashable) -> None:
        self._shift(self.scene.selected_names(), shift, gesture)

    def _shift(self, names: list[str], shift: QPointF, gesture: Hashable = None) -> None:
        diagram = self.scene.diagram
        places = {name: QPointF(*diagram.blocks[name].position) + shift for name in names}
        self.scene.edit("Move", diagram.move({name: (at.x(), at.y()) for name, at in places.items()}), gesture)

    @_refusing
    def delete(self, what: str = "Delete") -> None:
        self.scene.edit(what, self.scene.diagram.remove(self.scene.selected_names(), self.scene.selected_wires()))

    @_refusing
    def dissolve(self) -> None:
        self.scene.edit("Take out", editing.dissolve(self.scene.diagram, self.scene.selected_names()))

    def _selected(self) -> Diagram:
        return editing.extract(self.scene.diagram, self.scene.selected_names())

    def copy(self) -> None:
        QApplication.clipboard().setText(self._selected().model_dump_json(indent=2))

    def cut(self) -> None:
        self.copy()
        self.delete("Cut")

    @_refusing
    def paste(self, point: QPointF | None = None) -> None:
        """At `point`, or else in free space near where the blocks were copied."""
        text = QApplication.clipboard().text()[:MAX_BYTES]
        self._put("Paste", editing.from_text(text), point)

    @_refusing
    def duplicate(self) -> None:
        self._put("Duplicate", self._selected(), None)

    def _put(self, what: str, piece: Diagram, point: QPointF | None) -> None:
        for node in piece.blocks.values():
            self._check_belongs(node.params)
        piece = self.scene.laid_out(piece)
        area = placing.area_of(piece, piece.blocks)
        area.moveCenter(point or area.center())
        area = placing.clear_of(area, self.scene.frames())
        diagram, names = editing.paste(self.scene.diagram, piece, (round(area.left()), round(area.top())))
        self._apply(what, diagram, *names.values())

    @_refusing
    def toggle_bypass(self) -> None:
        diagram = self.scene.diagram
        names = [name for name in self.scene.selected_names() if can_bypass(diagram.block(name))]
        wanted = not all(diagram.blocks[name].bypassed for name in names)
        self.scene.edit("Bypass" if wanted else "End bypass", diagram.bypass(names, wanted))

    @_refusing
    def group(self) -> None:
        diagram = self.scene.diagram
        name = diagram.free_name("group")
        self._apply("Group", self._with_room(editing.group(diagram, self.scene.selected_names(), name), name), name)

    @_refusing
    def ungroup(self) -> None:
        (name,) = self.scene.selected_names()
        block = self.scene.diagram.block(name)
        assert isinstance(block, Composite)
        diagram, names = editing.ungroup(self.scene.diagram, name, self.scene.laid_out(block.parts()))
        self._apply("Ungroup", self._with_room(diagram, *names), *names)

    @_refusing
    def unlock(self) -> None:
        """Put a sub-diagram of the same parts in the place of the built-in block that is open."""
        scene, (*outer, name) = self.scene, self.scene.path
        whole = scene.document.diagram
        level = editing.within(whole, outer).replace(name, SubDiagram.checked({"diagram": scene.diagram}))
        scene.document.edit_diagram("Edit parts", editing.put_within(whole, outer, level))
        scene.entered.emit()

    @_refusing
    def keep(self, save: Callable[[str, Block], None]) -> None:
        """Hand over the selected block, or a group of several, to be saved."""
        piece = self._selected()
        name = next(iter(piece.blocks))
        if len(piece.blocks) > 1:
            name = self.scene.diagram.free_name("group")
            piece = editing.group(self.scene.diagram, piece.blocks, name)
        save(name, piece.block(name))

    @_refusing
    def write(self, name: str, text: str) -> None:
        self.scene.edit("Write note", self.scene.diagram.replace(name, Note.checked({"text": text})))

    @_refusing
    def tidy(self) -> None:
        self.scene.edit("Tidy", self.scene.tidied(self.scene.diagram))

    def sources_for(self, target: str) -> list[str]:
        """The outputs of other blocks that an input could take."""
        kind = self.scene.diagram.port(target, "input").type
        sockets = (one for name, item in self.scene.blocks.items() if name != split(target)[0] for one in item.sockets)
        return [socket.endpoint for socket in sockets if not socket.is_input and socket.port.type is kind]
