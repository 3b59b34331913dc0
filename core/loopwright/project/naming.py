"""Gives a run its first name."""

from collections import defaultdict

from loopwright.diagram.graph import Diagram, split
from loopwright.models.base import find_model
from loopwright.optim.blocks.base import Optimizer


def describe_optimizers(diagram: Diagram) -> str:
    """What feeds the model's updates, as in "Adam 0.002", "Adam 0.002/0.001" or "PID 0.001 + SGD 0.01"."""
    name, model = find_model(diagram)
    sources, rates = diagram.sources(), defaultdict(list)
    for player in model.players:
        block = diagram.block(split(sources[f"{name}.{model.port_name(player, 'update')}"])[0])
        title, rate = (block.title, f"{block.lr:.3g}") if isinstance(block, Optimizer) else ("Custom", "")
        rates[title].append(rate)
    return " + ".join(f"{title} {'/'.join(dict.fromkeys(each))}".strip() for title, each in rates.items())
