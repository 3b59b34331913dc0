"""What the tuner tries and finds, and how a choice goes into a diagram. Needs no torch."""

from collections.abc import Mapping
from typing import Any

from loopwright.diagram.block import Block
from loopwright.diagram.blocks.arithmetic import Gain
from loopwright.diagram.editing import insert, swap
from loopwright.diagram.graph import Diagram, Node
from loopwright.diagram.parameters import Settings
from loopwright.diagram.plant import blocks_in_loop, find_plant
from loopwright.optim.blocks.base import Optimizer

FEWEST_STEPS = 50
LONGEST_USUAL = 3000
"""Unless told otherwise, the tuner plans for the project's run, up to this many steps."""

Choice = Mapping[str, Block]
"""For each player an optimizer or, in a loop of the user's own making, a Gain. Empty for the loops as they are."""


class Pilot(Settings):
    choice: dict[str, Node]
    steps: int
    figures: dict[str, float]
    """Empty if it diverged."""
    losses: tuple[float, ...]
    """Of the last player to move."""

    @property
    def blocks(self) -> Choice:
        return {player: node.params for player, node in self.choice.items()}

    @property
    def label(self) -> str:
        texts = {player: _describe(block) for player, block in self.blocks.items()}
        parts = [f"{player[0].upper()}: {text}" if len(texts) > 1 else text for player, text in texts.items()]
        return "; ".join(parts) or "As wired"


class Tuning(Settings):
    pilots: tuple[Pilot, ...]
    """The best first."""
    runs: float
    """What it cost, in full runs."""


def _describe(block: Block) -> str:
    if isinstance(block, Optimizer):
        return f"{'Nesterov' if getattr(block, 'nesterov', False) else block.title}, lr {block.lr:.2g}"
    return f"gain {dict(block)['gain']:.2g}"


def at_rate(block: Block, rate: float) -> Block:
    values: dict[str, Any] = {"lr" if isinstance(block, Optimizer) else "gain": float(f"{rate:.2g}")}
    return block.changed(**values)


def sole_optimizer(diagram: Diagram, player: str) -> str | None:
    names = [name for name in blocks_in_loop(diagram, player) if isinstance(diagram.block(name), Optimizer)]
    return names[0] if len(names) == 1 else None


def with_choice(diagram: Diagram, choice: Choice) -> Diagram:
    """The wires stay, and so do the user's settings that the new optimizer has too."""
    for player, block in choice.items():
        loop, name = blocks_in_loop(diagram, player), sole_optimizer(diagram, player)
        if name and isinstance(block, Optimizer):
            diagram = swap(diagram, name, block)
            diagram = diagram.replace(name, at_rate(diagram.block(name), block.lr))
        elif loop and isinstance(diagram.block(loop[0]), Gain):
            diagram = diagram.replace(loop[0], block)
        elif found := find_plant(diagram):
            update = f"{found[0]}.{found[1].port_name(player, 'update')}"
            wire, name = next(wire for wire in diagram.wires if wire.target == update), diagram.free_name("tuned")
            x, y = diagram.blocks[loop[0] if loop else found[0]].position
            diagram = insert(diagram.add(name, block, (x + 260, y)), name, wire)
    return diagram
