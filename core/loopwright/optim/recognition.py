"""From a `torch.optim.Optimizer` to the block that does the same, and back."""

from typing import Any

import torch
from torch.optim.optimizer import ParamsT

from loopwright import optim
from loopwright.diagram.program import Program
from loopwright.errors import LoopwrightError
from loopwright.optim.blocks import adam, nadam, radam, sgd
from loopwright.optim.blocks.base import Optimizer
from loopwright.optim.classes import BlockOptimizer, block_from_group, compiled

_TWINS: dict[type, type[Optimizer]] = {
    torch.optim.SGD: sgd.Sgdm,
    torch.optim.Adam: adam.Adam,
    torch.optim.RAdam: radam.RAdam,
    torch.optim.NAdam: nadam.NAdam,
}


def block_of(optimizer: torch.optim.Optimizer) -> tuple[Optimizer, float]:
    """For the parameter group with the highest learning rate. The update is the block's times the factor."""
    if isinstance(optimizer, BlockOptimizer):
        return optimizer.block(_leading_group(optimizer)), 1
    block_type = next((twin for kind, twin in _TWINS.items() if isinstance(optimizer, kind)), None)
    if block_type is None:
        raise LoopwrightError(
            f"Expected one of loopwright.optim's optimizers, or torch's SGD, Adam, AdamW, RAdam or NAdam; "
            f"got {type(optimizer).__name__}."
        )
    group = _leading_group(optimizer)
    if group.get("maximize"):
        raise LoopwrightError("The optimizer maximises. Negate the loss, and leave `maximize` out.")
    if group.get("decoupled_weight_decay"):  # it is slow beside the loop, and only AdamW has a block for it
        block_type, group = (
            (adam.AdamW, group) if block_type is adam.Adam else (block_type, group | {"weight_decay": 0})
        )
    return block_from_group(block_type, group), 1 - group.get("dampening", 0) if group.get("momentum") else 1


def program_of(optimizer: torch.optim.Optimizer, lr: float | None = None) -> tuple[Program, float]:
    """Like `block_of`, for wired loops too, and at another rate if one is given."""
    rate = {} if lr is None else {"lr": lr}
    if isinstance(optimizer, BlockOptimizer):
        return optimizer.program(_leading_group(optimizer) | rate), 1
    block, factor = block_of(optimizer)
    return compiled(block.changed(**rate)), factor


def _leading_group(optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    group = max(optimizer.param_groups, key=lambda group: float(group["lr"]))
    return group | {"lr": float(group["lr"])}


def optimizer_of(block: Optimizer, params: ParamsT) -> BlockOptimizer:
    kinds = (getattr(optim, name) for name in optim.__all__)
    kind = next(kind for kind in kinds if vars(kind).get("block_type") is type(block))
    values = dict(block)
    if "beta1" in values:
        values["betas"] = values.pop("beta1"), values.pop("beta2")
    made: BlockOptimizer = kind(params, **values)
    return made
