"""What every block is, and the catalogue of block types."""

import functools
import importlib
import inspect
import logging
import pkgutil
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from loopwright.diagram.netlist import Netlist, Signal
from loopwright.diagram.parameters import Settings
from loopwright.errors import describe_failure

# Blocks in these files and folders register themselves. None of them may import torch: the window loads them.
_BLOCK_PLACES = ("*/blocks", "*/blocks.py", "models/*/block.py")
ENTRY_POINTS = "loopwright.blocks"
_registry: dict[str, type["Block"]] = {}


class PortType(StrEnum):
    SIGNAL = "a signal"
    DATA = "data"
    TEXT = "text"


class Category(StrEnum):
    OPTIMIZER = "Optimizers"
    MODEL = "Models"
    DATA = "Data"
    CONTROLLER = "Controller parts"
    SOURCE = "Sources and scope"
    TEXTBOOK = "Textbook plants"
    PART = "Parts of other blocks"


@dataclass(frozen=True)
class Port:
    name: str
    type: PortType = PortType.SIGNAL
    optional: bool = False
    player: str | None = None
    hidden: bool = False


class Block(Settings):
    """A block type's fields are its parameters, and its docstring is what the palette shows."""

    kind: ClassVar[str]
    title: ClassVar[str]
    category: ClassVar[Category] = Category.PART

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "kind" in vars(cls):
            if _registry.get(cls.kind, cls).__module__ != cls.__module__:
                raise TypeError(f"The kind '{cls.kind}' is taken by {_registry[cls.kind].__module__}.")
            _registry[cls.kind] = cls

    @classmethod
    def purpose(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())

    def inputs(self) -> tuple[Port, ...]:
        return (Port("in"),)

    def outputs(self) -> tuple[Port, ...]:
        return (Port("out"),)

    def summary(self) -> str:
        """A few words for the canvas."""
        return ""

    def formula(self) -> str:
        """What it computes, in one line: y from x or, for an optimizer, the update u from the gradient g."""
        return ""


class Primitive(Block):
    """A block that writes its own operations."""

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal | tuple[Signal, ...]:
        """Add this block's operations to `net`, and return its outputs in the order of its ports."""
        raise NotImplementedError


@functools.cache
def _import_block_files() -> None:
    package = Path(__file__).parents[1]
    for pattern in _BLOCK_PLACES:
        for place in sorted(package.glob(pattern)):
            module = importlib.import_module(".".join(place.relative_to(package.parent).with_suffix("").parts))
            for inner in pkgutil.iter_modules(getattr(module, "__path__", ()), f"{module.__name__}."):
                importlib.import_module(inner.name)


@functools.cache
def load_plugins() -> list[str]:
    """Import the modules of blocks that installed packages name. Gives the faults of those that had to be left out."""
    from importlib.metadata import entry_points

    _import_block_files()
    faults = []
    for entry in entry_points(group=ENTRY_POINTS):
        known = set(_registry)
        try:
            entry.load()
            for kind in _registry.keys() - known:  # the palette needs this much of each
                _registry[kind]().inputs(), _registry[kind].title
        except Exception as error:  # one broken package must not take the others, or the window, with it
            for kind in _registry.keys() - known:
                del _registry[kind]
            faults.append(f"The blocks of '{entry.name}' ({entry.value}) are left out. {describe_failure(error)}")
            logging.getLogger(__name__).warning(faults[-1])
    return faults


def catalogue() -> dict[str, type[Block]]:
    """Every block type, by the name that project files use."""
    load_plugins()
    return _registry
