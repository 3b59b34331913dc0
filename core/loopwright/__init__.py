"""Optimizers as controllers, and generative models as their plants."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loopwright.plant.library import probe, tune
    from loopwright.scripting.watching import watch

__all__ = ["probe", "tune", "watch"]


def __getattr__(name: str) -> Any:
    # These need torch, which the window must not import.
    if name in __all__:
        module = "loopwright.scripting.watching" if name == "watch" else "loopwright.plant.library"
        return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
