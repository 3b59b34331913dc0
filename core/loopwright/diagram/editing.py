"""The larger edits of a diagram: copy, paste, insert, swap, group and ungroup, at any depth."""

import contextlib
import json
from collections.abc import Collection, Sequence

from loopwright.diagram.block import Block, Port, PortType
from loopwright.diagram.blocks.nesting import Composite, Input, Output, SubDiagram
from loopwright.diagram.graph import Diagram, Node, Position, Wire, can_bypass, free_name, is_controller, split
from loopwright.diagram.parameters import describe
from loopwright.errors import DiagramError, LoopwrightError

PORT_DISTANCE, PORT_SPACING = 260, 80  # from a new group's blocks to its Input and Output blocks, and between those


def within(diagram: Diagram, path: Sequence[str]) -> Diagram:
    """The sub-diagram that these names lead to."""
    for name in path:
        if not isinstance(block := diagram.block(name), SubDiagram):
            raise DiagramError(name, "it is not a sub-diagram.")
        diagram = block.diagram
    return diagram


def put_within(diagram: Diagram, path: Sequence[str], inner: Diagram, ports: dict[str, str] | None = None) -> Diagram:
    """With `inner` at the end of `path`. Wires outside follow the `ports` of `inner` that were renamed."""
    if not path:
        return inner
    changed = put_within(within(diagram, path[:1]), path[1:], inner, ports)
    return diagram.replace(path[0], SubDiagram.checked({"diagram": changed}), None if path[1:] else ports)


def belongs(block: Block, *, inside: bool) -> bool:
    """Whether it can work inside a sub-diagram, or outside all of them."""
    return is_controller(block) if inside else not isinstance(block, Input | Output)


def extract(diagram: Diagram, names: Collection[str]) -> Diagram:
    """These blocks, and the wires among them."""
    return diagram.remove(diagram.blocks.keys() - set(names))


def from_text(text: str) -> Diagram:
    """Copied blocks, or the diagram of a whole project file."""
    try:
        stored = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        stored = None
    stored = stored.get("diagram", stored) if isinstance(stored, dict) else None
    if not isinstance(stored, dict) or not stored.get("blocks"):
        raise LoopwrightError("The clipboard holds no blocks.")
    return Diagram.checked(stored)


def corner(diagram: Diagram) -> Position:
    places = [node.position for node in diagram.blocks.values()] or [(0.0, 0.0)]
    return min(x for x, _ in places), min(y for _, y in places)


def paste(diagram: Diagram, piece: Diagram, place: Position) -> tuple[Diagram, dict[str, str]]:
    """Add `piece` with its top left corner at `place`. Also gives the name that each of its blocks got."""
    blocks, names, (left, top) = dict(diagram.blocks), {}, corner(piece)
    for name, node in piece.blocks.items():
        names[name], (x, y) = free_name(name, blocks), node.position
        blocks[names[name]] = node.changed(position=(x - left + place[0], y - top + place[1]))
    wires = [Wire(source=_renamed(wire.source, names), target=_renamed(wire.target, names)) for wire in piece.wires]
    return diagram.changed(blocks=blocks, wires=[*diagram.wires, *wires]), names


def _renamed(endpoint: str, names: dict[str, str]) -> str:
    block, port = split(endpoint)
    return f"{names[block]}.{port}"


def first_port(ports: Sequence[Port], kind: PortType) -> Port | None:
    return next((port for port in ports if port.type is kind and not port.hidden), None)


def fits_wire(diagram: Diagram, block: Block, wire: Wire) -> bool:
    kind = diagram.port(wire.source, "output").type
    return is_controller(block) and bool(first_port(block.inputs(), kind) and first_port(block.outputs(), kind))


def insert(diagram: Diagram, name: str, wire: Wire) -> Diagram:
    """Lead a wire through a block that is in the diagram already."""
    block = diagram.block(name)
    if not fits_wire(diagram, block, wire):
        raise DiagramError(name, f"it cannot pass on what '{wire.source}' gives.")
    diagram = diagram.connect(wire.source, f"{name}.{block.inputs()[0].name}")
    return diagram.connect(f"{name}.{block.outputs()[0].name}", wire.target)


def dissolve(diagram: Diagram, names: Collection[str]) -> Diagram:
    """Remove blocks, and join up the wires that ran through them."""
    passing = [name for name in names if can_bypass(diagram.block(name))]
    sources = diagram.bypass(diagram.blocks, False).bypass(passing).sources()
    wires = [Wire(source=source, target=target) for target, source in sources.items()]
    return diagram.changed(wires=wires).remove(names)


def can_swap(old: Block, new: Block) -> bool:
    """Whether the two take and give the same kinds of thing."""

    def kinds(block: Block) -> list[set[tuple[PortType, bool]]]:
        return [{(port.type, bool(port.player)) for port in side} for side in (block.inputs(), block.outputs())]

    (old_in, old_out), (new_in, new_out) = kinds(old), kinds(new)
    return bool(old_in or old_out) and old_out == new_out and (old_in == new_in or bool(old_in & new_in))


def swap(diagram: Diagram, name: str, block: Block, *, keep_values: bool = True) -> Diagram:
    """Put `block` in the place of another, with its wires and the values that mean the same to both."""
    old, ports = diagram.block(name), {}
    for before, after in ((old.inputs(), block.inputs()), (old.outputs(), block.outputs())):
        spare = [port for port in after if port.name not in {one.name for one in before}]
        for port in before:
            heir = next((one for one in after if one.name == port.name), None)
            heir = heir or next((one for one in spare if (one.type, one.hidden) == (port.type, port.hidden)), None)
            ports[port.name] = heir.name if heir and heir.type is port.type else ""
            spare = [one for one in spare if one is not heir]
    meanings = {one.name: one.meaning for one in describe(type(block)) if getattr(block, one.name) == one.default}
    for parameter in describe(type(old)) if keep_values else ():
        value = getattr(old, parameter.name)
        if value != parameter.default and meanings.get(parameter.name) == parameter.meaning:
            with contextlib.suppress(LoopwrightError):  # beyond the new block's limits
                block = block.changed(**{parameter.name: value})
    return diagram.replace(name, block, ports)


def group(diagram: Diagram, names: Collection[str], name: str) -> Diagram:
    """Move blocks into a new sub-diagram, with a port for each signal that crosses its edge.

    On a side that no wire crosses, the open ports become the group's.
    """
    piece = extract(diagram, names)
    for member, node in piece.blocks.items():
        if not belongs(node.params, inside=True) or isinstance(node.params, Input | Output):
            raise DiagramError(member, "a group holds controller blocks only: no model, data, Input or Output.")
    crossing = [wire for wire in diagram.wires if wire.joins(names) and wire not in piece.wires]
    entering = [wire for wire in crossing if split(wire.target)[0] in names]
    leaving = [wire for wire in crossing if wire not in entering]
    fed: dict[str, list[str]] = {}
    for wire in entering:
        fed.setdefault(wire.source, []).append(wire.target)
    open_inputs, open_outputs = _open_ports(piece)
    inlets = list(fed.values()) or [[endpoint] for endpoint in open_inputs]
    outlets = list(dict.fromkeys(wire.source for wire in leaving)) or open_outputs

    (left, top), wires = corner(piece), []
    right = max(node.position[0] for node in piece.blocks.values())
    for row, targets in enumerate(inlets):
        port = piece.free_name(split(targets[0])[1])
        piece = piece.add(port, Input(), (left - PORT_DISTANCE * 0.7, top + row * PORT_SPACING))
        for target in targets:
            piece = piece.connect(f"{port}.out", target)
        wires += [Wire(source=source, target=f"{name}.{port}") for source in fed if fed[source] is targets]
    for row, source in enumerate(outlets):
        port = piece.free_name(split(source)[1])
        piece = piece.add(port, Output(), (right + PORT_DISTANCE, top + row * PORT_SPACING))
        piece = piece.connect(source, f"{port}.in")
        wires += [Wire(source=f"{name}.{port}", target=wire.target) for wire in leaving if wire.source == source]
    diagram = diagram.remove(names).add(name, SubDiagram.checked({"diagram": piece}), (left, top))
    return diagram.changed(wires=[*diagram.wires, *wires])


def _open_ports(diagram: Diagram) -> tuple[list[str], list[str]]:
    wired, blocks = diagram.wired(), [(name, node.params) for name, node in diagram.blocks.items()]
    inputs = [f"{name}.{port.name}" for name, block in blocks for port in block.inputs() if not port.optional]
    outputs = [f"{name}.{port.name}" for name, block in blocks for port in block.outputs()]
    return [one for one in inputs if one not in wired], [one for one in outputs if one not in wired.values()]


def ungroup(diagram: Diagram, name: str, parts: Diagram | None = None) -> tuple[Diagram, list[str]]:
    """Put a block's parts, which may come laid out, in its place. Also gives their names."""
    node = diagram.blocks[name]
    if not isinstance(node.params, Composite):
        raise DiagramError(name, "it is not made of other blocks.")
    if node.bypassed:
        raise DiagramError(name, "it is bypassed, and its parts would not be. End the bypass first.")
    parts = parts or node.params.parts()
    ports = parts.find(Input).keys() | parts.find(Output).keys()
    outside, inside = diagram.wired(), parts.wired()
    result, names = paste(diagram.remove([name]), parts.remove(ports), node.position)

    def origin(source: str | None, is_inside: bool) -> str | None:
        for _ in range(len(ports) + 1):  # no way is longer, unless it is a ring
            block, port = split(source or "")
            if source is None or (block not in ports if is_inside else block != name):
                return _renamed(source, names) if source and is_inside else source
            source, is_inside = outside.get(f"{name}.{block}") if is_inside else inside.get(f"{port}.in"), not is_inside
        return None

    ends = {target: origin(source, False) for target, source in outside.items() if split(target)[0] != name}
    ends |= {_renamed(end, names): origin(source, True) for end, source in inside.items() if split(end)[0] not in ports}
    wires = [Wire(source=source, target=target) for target, source in ends.items() if source]
    return result.changed(wires=wires), list(names.values())


def alone(name: str, block: Block) -> Diagram:
    return Diagram.checked({"blocks": {name: Node(type=block.kind, params=block)}})
