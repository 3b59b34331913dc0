"""Gives a run its first name."""

from loopwright.diagram.graph import Diagram, split
from loopwright.models.base import find_model
from loopwright.optim.blocks.base import Optimizer


def describe_optimizers(diagram: Diagram) -> str:
    """What feeds the model's updates, as in "Adam 0.002" or "PID 0.001 + SGD 0.01"."""
    name, model = find_model(diagram)
    sources, parts = diagram.sources(), []
    for player in model.players:
        block = diagram.block(split(sources[f"{name}.{model.port_name(player, 'update')}"])[0])
        parts.append(f"{block.title} {block.lr:.3g}" if isinstance(block, Optimizer) else "Custom")
    return " + ".join(dict.fromkeys(parts))
