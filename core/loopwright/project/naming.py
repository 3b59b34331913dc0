"""Gives a run its first name."""

from collections import defaultdict

from loopwright.diagram.graph import Diagram
from loopwright.diagram.plant import blocks_in_loop
from loopwright.models.base import find_model
from loopwright.optim.blocks.base import Optimizer
from loopwright.plant.blocks import Governor, governors_in
from loopwright.project.loops import programs_of


def describe_optimizers(diagram: Diagram, *, with_rates: bool = True) -> str:
    """What feeds the model's updates, as in "Adam 0.002", "Adam 0.002/0.001" or "PID 0.001 + SGD 0.01"."""
    players, rates = find_model(diagram)[1].players, defaultdict(list)
    loops = [[diagram.block(name) for name in blocks_in_loop(diagram, player)] for player in players]
    governed = ", governed" * bool(governors_in(programs_of(diagram), diagram))
    for loop in loops:
        block = next((block for block in loop if not isinstance(block, Governor)), None)
        title, rate = (block.title, f"{block.lr:.3g}" * with_rates) if isinstance(block, Optimizer) else ("Custom", "")
        rates[title].append(rate)
    return " + ".join(f"{title} {'/'.join(dict.fromkeys(each))}".strip() for title, each in rates.items()) + governed
