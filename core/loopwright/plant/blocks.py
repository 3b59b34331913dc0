"""The governor's block. What it does in a run is in `governor.py`."""

from collections.abc import Mapping

from loopwright.diagram.block import Category, Primitive
from loopwright.diagram.blocks.nesting import blocks_within
from loopwright.diagram.graph import Diagram
from loopwright.diagram.netlist import Netlist, Op, Signal
from loopwright.diagram.parameters import parameter
from loopwright.diagram.program import Program


class Governor(Primitive):
    """Holds a margin during training by turning its loop's gain down, and undoes a blow-up.

    Put it after the optimizer. It never raises the gain above what is wired, and has no effect in a simulation.
    """

    kind = "governor"
    title = "Governor"
    category = Category.CONTROLLER

    margin: float = parameter(
        1.2, "How far below the linear limit the gain is kept.", ge=1, le=1000, slider=(1, 20), log=True, unit="×"
    )
    damping: float = parameter(
        1.0,
        "The most closed-loop damping that it may add to a game.",
        ge=0,
        le=100,
        slider=(0, 2),
        label="Most damping",
    )

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.add(Op.SCALE, (inputs["in"],), (1.0,), name=net.path)

    def summary(self) -> str:
        return f"margin {self.margin:.3g}×"

    def formula(self) -> str:
        return "y = k·x,  k ≤ 1"


def governors_in(programs: Mapping[str, Program], diagram: Diagram) -> dict[str, Governor]:
    """By player. Of two in one loop, the stricter counts."""
    blocks = dict(blocks_within(diagram))
    marked = ((player, blocks.get(mark)) for player, program in programs.items() for mark in program.marks)
    found = [(player, block) for player, block in marked if isinstance(block, Governor)]
    return dict(sorted(found, key=lambda pair: pair[1].margin))
