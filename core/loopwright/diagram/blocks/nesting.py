"""Blocks that hold a diagram, and the ports through which it meets the outside."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from loopwright.diagram.block import Block, Port
from loopwright.diagram.graph import Diagram, Node, Wire

MAX_DEPTH = 16


class Input(Block):
    """An input of the sub-diagram, named as this block is."""

    kind = "input"
    title = "Input"

    def inputs(self) -> tuple[Port, ...]:
        return ()


class Output(Block):
    """An output of the sub-diagram, named as this block is."""

    kind = "output"
    title = "Output"

    def outputs(self) -> tuple[Port, ...]:
        return ()


class Composite(Block):
    """A block that is made of other blocks."""

    def parts(self) -> Diagram:
        raise NotImplementedError


class SubDiagram(Composite):
    """A diagram used as one block. Its Input and Output blocks are its ports."""

    kind = "subdiagram"
    title = "Sub-diagram"

    diagram: Diagram = Diagram()

    @model_validator(mode="after")
    def _check_depth(self) -> Self:
        if self.depth() > MAX_DEPTH:
            raise ValueError(f"sub-diagrams nest at most {MAX_DEPTH} deep.")
        return self

    def depth(self) -> int:
        blocks = (node.params for node in self.diagram.blocks.values())
        return 1 + max((inner.depth() for inner in blocks if isinstance(inner, SubDiagram)), default=0)

    def inputs(self) -> tuple[Port, ...]:
        return tuple(map(Port, self.diagram.find(Input)))

    def outputs(self) -> tuple[Port, ...]:
        return tuple(map(Port, self.diagram.find(Output)))

    def parts(self) -> Diagram:
        return self.diagram

    def summary(self) -> str:
        count = len(self.diagram.blocks) - len(self.inputs() + self.outputs())
        return f"{count} block{'s' * (count != 1)} inside"


def blocks_within(diagram: Diagram, prefix: str = "") -> Iterator[tuple[str, Block]]:
    """At every depth, by their full names."""
    for name, node in diagram.blocks.items():
        yield prefix + name, node.params
        if isinstance(node.params, SubDiagram):
            yield from blocks_within(node.params.diagram, f"{prefix}{name}.")


class Wiring:
    """Writes a diagram as a series of calls.

    >>> from loopwright.diagram.blocks.arithmetic import Gain
    >>> wiring = Wiring()
    >>> wiring.output("out", wiring.add("double", Gain(gain=2), wiring.input("in")))
    >>> list(wiring.diagram().blocks)
    ['in', 'double', 'out']
    """

    def __init__(self) -> None:
        self._blocks: dict[str, Node] = {}
        self._wires: list[Wire] = []

    def add(self, name: str, block: Block, *sources: str) -> str:
        """Wire `sources` to the block's inputs in order, and return its first output.

        A source may belong to a block that is added later, which is how feedback is written.
        """
        self._blocks[name] = Node(type=block.kind, params=block)
        for source, port in zip(sources, block.inputs(), strict=False):
            self._wires.append(Wire(source=source, target=f"{name}.{port.name}"))
        return next((f"{name}.{port.name}" for port in block.outputs()), "")

    def input(self, name: str) -> str:
        return self.add(name, Input())

    def output(self, name: str, source: str) -> None:
        self.add(name, Output(), source)

    def diagram(self) -> Diagram:
        return Diagram(blocks=self._blocks, wires=tuple(self._wires))
