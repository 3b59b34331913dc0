"""Optimizers as `torch.optim.Optimizer` classes, for use in any training script."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loopwright.optim.classes import (
        PID,
        SGD,
        SGDM,
        Adam,
        AdamW,
        BlockOptimizer,
        FilteredSGD,
        FuzzyPID,
        HighPassSGD,
        LowPassSGD,
        NAdam,
        RAdam,
    )
    from loopwright.scripting.wired import from_project

__all__ = [
    "PID",
    "SGD",
    "SGDM",
    "Adam",
    "AdamW",
    "BlockOptimizer",
    "FilteredSGD",
    "FuzzyPID",
    "HighPassSGD",
    "LowPassSGD",
    "NAdam",
    "RAdam",
    "from_project",
]


def __getattr__(name: str) -> Any:
    # The window reads this package's blocks, and must not import torch with them.
    if name in __all__:
        module = "loopwright.scripting.wired" if name == "from_project" else "loopwright.optim.classes"
        return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
