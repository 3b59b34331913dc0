"""The diagram: named blocks and the wires between their ports. Every edit gives a new diagram."""

import itertools
import re
from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from loopwright.diagram.block import Block, Port, PortType, catalogue
from loopwright.diagram.parameters import Settings, shorten, suggest
from loopwright.errors import DiagramError, LoopwrightError

MAX_BLOCKS = 2000
RESERVED_NAMES = ("simulation", "training")

B = TypeVar("B", bound=Block)
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Position = tuple[Coordinate, Coordinate]


def _check_name(name: str) -> str:
    if not 0 < len(name) <= 60 or not name.isprintable() or name != name.strip() or set(name) & set(".="):
        raise LoopwrightError(f"{shorten(name)} cannot name a block: use 1 to 60 characters, without . or =.")
    if name in RESERVED_NAMES:
        raise LoopwrightError(f"'{name}' cannot name a block: it names the project's own settings.")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


def is_controller(block: Block) -> bool:
    """Whether it deals in signals alone, unlike a model, a plant or data."""
    return all(port.type is PortType.SIGNAL and not port.player for port in block.inputs() + block.outputs())


def can_bypass(block: Block) -> bool:
    return bool(block.inputs() and block.outputs()) and is_controller(block)


class Node(Settings):
    """A block where it stands on the canvas."""

    type: str
    params: SerializeAsAny[Block] = Field(default={}, validate_default=True)
    position: Position = (0.0, 0.0)
    bypassed: bool = False
    """Whether its first input goes straight to its outputs."""

    @field_validator("type")
    @classmethod
    def _known_type(cls, kind: str) -> str:
        if kind not in catalogue():
            raise ValueError(f"there is no block type {shorten(kind)}. {suggest(kind, catalogue())}")
        return kind

    @field_validator("params", mode="before")
    @classmethod
    def _parameters_of_type(cls, params: Any, info: ValidationInfo) -> Any:
        return catalogue()[info.data["type"]].model_validate(params) if "type" in info.data else Block()

    @model_validator(mode="after")
    def _check_bypass(self) -> Self:
        if self.bypassed and not can_bypass(self.params):
            raise ValueError("only a block that passes a signal on can be bypassed.")
        return self


class Wire(Settings):
    """From an output to an input, each written as `block.port`."""

    source: str
    target: str

    def joins(self, blocks: Iterable[str]) -> bool:
        return not {split(self.source)[0], split(self.target)[0]}.isdisjoint(blocks)


def split(endpoint: str) -> tuple[str, str]:
    block, _, port = endpoint.partition(".")
    return block, port


def free_name(wanted: str, taken: Container[str]) -> str:
    stem = re.sub(r"(?<=.)_\d+$", "", wanted)[:54]
    names = itertools.chain([wanted], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken and name not in RESERVED_NAMES)


class Diagram(Settings):
    """Every wire joins ports that exist and fit. Ports may be open: that is found at compilation."""

    blocks: dict[Name, Node] = Field(default={}, max_length=MAX_BLOCKS)
    wires: tuple[Wire, ...] = Field(default=(), fail_fast=True)

    @model_validator(mode="after")
    def _check_wires(self) -> Self:
        fed = set()
        for wire in self.wires:
            self.check_wire(wire)
            if wire.target in fed:
                block, port = split(wire.target)
                raise DiagramError(block, f"input '{port}' has two wires. Join signals with a Sum.")
            fed.add(wire.target)
        return self

    def check_wire(self, wire: Wire) -> None:
        given, wanted = self.port(wire.source, "output"), self.port(wire.target, "input")
        if given.type is not wanted.type:
            raise DiagramError(
                split(wire.target)[0],
                f"input '{wanted.name}' takes {wanted.type}, but '{wire.source}' gives {given.type}.",
            )

    def port(self, endpoint: str, side: str) -> Port:
        name, wanted = split(endpoint)
        block = self.block(name)
        ports = {port.name: port for port in (block.inputs() if side == "input" else block.outputs())}
        if wanted not in ports:
            raise DiagramError(name, f"it has no {side} {shorten(wanted)}. {suggest(wanted, ports)}")
        return ports[wanted]

    def block(self, name: str) -> Block:
        if name not in self.blocks:
            raise LoopwrightError(f"There is no block {shorten(name)}. {suggest(name, self.blocks)}")
        return self.blocks[name].params

    def find(self, kind: type[B]) -> dict[str, B]:
        """The blocks of a kind, without those that are bypassed."""
        nodes = self.blocks.items()
        return {name: node.params for name, node in nodes if isinstance(node.params, kind) and not node.bypassed}

    def sources(self) -> dict[str, str]:
        """For each wired input, the output whose signal reaches it, through any bypassed blocks that are fed."""
        wired = self.wired()
        inlets = {name: f"{name}.{node.params.inputs()[0].name}" for name, node in self.blocks.items() if node.bypassed}

        def origin(source: str) -> str:
            for _ in inlets:  # no way is longer, unless it is a ring
                if (inlet := inlets.get(split(source)[0])) not in wired:
                    break
                source = wired[inlet]
            return source

        return {target: origin(source) for target, source in wired.items()}

    def wired(self) -> dict[str, str]:
        """For each wired input, the output at the other end of its wire."""
        return {wire.target: wire.source for wire in self.wires}

    def free_name(self, stem: str) -> str:
        return free_name(stem, self.blocks)

    def add(self, name: str, block: Block, position: Position = (0.0, 0.0)) -> Self:
        self._check_unused(name)
        return self.changed(blocks={**self.blocks, name: Node(type=block.kind, params=block, position=position)})

    def remove(self, names: Iterable[str] = (), wires: Iterable[Wire] = ()) -> Self:
        gone, cut = set(names), set(wires)
        return self.changed(
            blocks={name: node for name, node in self.blocks.items() if name not in gone},
            wires=[wire for wire in self.wires if wire not in cut and not wire.joins(gone)],
        )

    def connect(self, source: str, target: str) -> Self:
        """Wire an output to an input, in place of whatever fed that input."""
        wire = Wire(source=source, target=target)
        self.check_wire(wire)
        if wire in self.wires:
            return self
        return self.changed(wires=[*(old for old in self.wires if old.target != target), wire])

    def move(self, positions: dict[str, Position]) -> Self:
        moved = {name: self.blocks[name].changed(position=place) for name, place in positions.items()}
        return self.changed(blocks={**self.blocks, **moved})

    def bypass(self, names: Iterable[str], bypassed: bool = True) -> Self:
        switched = {name: self.blocks[name].changed(bypassed=bypassed) for name in names}
        return self.changed(blocks={**self.blocks, **switched})

    def rename(self, old: str, new: str) -> Self:
        self._check_unused(new)

        def follow(endpoint: str) -> str:
            block, port = split(endpoint)
            return f"{new}.{port}" if block == old else endpoint

        return self.changed(
            blocks={new if name == old else name: node for name, node in self.blocks.items()},
            wires=[Wire(source=follow(wire.source), target=follow(wire.target)) for wire in self.wires],
        )

    def replace(self, name: str, block: Block, ports: Mapping[str, str] | None = None) -> Self:
        """Put `block` in the place of another. Wires stay on the ports that it still has, or that `ports` renames."""
        self.block(name)
        node, renamed = self.blocks[name], ports or {}

        def follow(endpoint: str, side: tuple[Port, ...]) -> str | None:
            owner, port = split(endpoint)
            if owner != name:
                return endpoint
            return next((f"{name}.{one.name}" for one in side if one.name == renamed.get(port, port)), None)

        def kept(wire: Wire) -> Wire | None:
            source, target = follow(wire.source, block.outputs()), follow(wire.target, block.inputs())
            return Wire(source=source, target=target) if source and target else None

        node = node.changed(type=block.kind, params=block, bypassed=node.bypassed and can_bypass(block))
        wires = (kept(wire) if wire.joins([name]) else wire for wire in self.wires)
        return self.changed(blocks={**self.blocks, name: node}, wires=[wire for wire in wires if wire])

    def _check_unused(self, name: str) -> None:
        if _check_name(name) in self.blocks:
            raise LoopwrightError(f"There is already a block named '{name}'.")
