"""From a `torch.optim.Optimizer` to the block that does the same, and back."""

import torch
from torch.optim.optimizer import ParamsT

from loopwright import optim
from loopwright.errors import LoopwrightError
from loopwright.optim.blocks import adam, nadam, radam, sgd
from loopwright.optim.blocks.base import Optimizer
from loopwright.optim.classes import BlockOptimizer, block_from_group

_TWINS: dict[type, type[Optimizer]] = {
    torch.optim.SGD: sgd.Sgdm,
    torch.optim.Adam: adam.Adam,
    torch.optim.RAdam: radam.RAdam,
    torch.optim.NAdam: nadam.NAdam,
}


def block_of(optimizer: torch.optim.Optimizer) -> tuple[Optimizer, float]:
    """For the parameter group with the highest learning rate. The update is the block's times the factor."""
    twins = (twin for kind, twin in _TWINS.items() if isinstance(optimizer, kind))
    block_type = optimizer.block_type if isinstance(optimizer, BlockOptimizer) else next(twins, None)
    if block_type is None:
        raise LoopwrightError(
            f"Expected one of loopwright.optim's optimizers, or torch's SGD, Adam, AdamW, RAdam or NAdam; "
            f"got {type(optimizer).__name__}."
        )
    group = max(optimizer.param_groups, key=lambda group: float(group["lr"]))
    if group.get("maximize"):
        raise LoopwrightError("The optimizer maximises. Negate the loss, and leave `maximize` out.")
    group = group | {"lr": float(group["lr"])}
    if group.get("decoupled_weight_decay"):  # it is slow beside the loop, and only AdamW has a block for it
        block_type, group = (
            (adam.AdamW, group) if block_type is adam.Adam else (block_type, group | {"weight_decay": 0})
        )
    return block_from_group(block_type, group), 1 - group.get("dampening", 0) if group.get("momentum") else 1


def optimizer_of(block: Optimizer, params: ParamsT) -> BlockOptimizer:
    kinds = (getattr(optim, name) for name in optim.__all__)
    kind = next(kind for kind in kinds if vars(kind).get("block_type") is type(block))
    values = dict(block)
    if "beta1" in values:
        values["betas"] = values.pop("beta1"), values.pop("beta2")
    made: BlockOptimizer = kind(params, **values)
    return made
