"""The parameters over which stability can be mapped."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from loopwright.diagram.block import Block
from loopwright.diagram.blocks.sources import Source
from loopwright.diagram.graph import is_controller
from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import Parameter, Settings, describe
from loopwright.simulation.blocks import TextbookPlant


@dataclass(frozen=True)
class Axis:
    name: str
    keys: tuple[str, ...]
    """The parameters that take its value, as in `adam.lr`."""
    low: float
    high: float
    log: bool = False
    whole: bool = False

    def place(self, value: float) -> float:
        """Where a value lies on a plot."""
        return float(np.log10(value) if value > 0 else -np.inf) if self.log else value

    def value(self, place: float) -> float:
        """What lies at a place, within the range and rounded to what can be told apart there."""
        low, high = self.place(self.low), self.place(self.high)
        place = min(max(place, low), high)
        digits = 3 - int(np.floor(np.log10(high - low))) - (int(np.floor(place)) if self.log else 0)
        value = min(max(round(10**place if self.log else place, digits), self.low), self.high)
        return round(value) if self.whole else value

    def centres(self, count: int) -> Floats:
        """The value in the middle of each of `count` cells."""
        places = np.linspace(self.place(self.low), self.place(self.high), 2 * count + 1)[1::2]
        values = 10**places if self.log else places
        return np.asarray(values.round() if self.whole else values, float)


def axes_of(sections: Mapping[str, Settings]) -> list[Axis]:
    """Every number of a controller or a textbook plant. One that blocks share is also offered for all at once."""
    owners: dict[Parameter, dict[str, float | None]] = defaultdict(dict)
    for name, block in sections.items():
        if isinstance(block, TextbookPlant) or (isinstance(block, Block) and is_controller(block)):
            for parameter in describe(type(block)):
                if parameter.slider and not isinstance(block, Source):
                    owners[parameter][name] = getattr(block, parameter.name)
    shared = [_axis("all", parameter, values) for parameter, values in owners.items() if len(values) > 1]
    return shared + [
        _axis(name, parameter, {name: value}) for parameter, values in owners.items() for name, value in values.items()
    ]


def _axis(owner: str, parameter: Parameter, values: Mapping[str, float | None]) -> Axis:
    """Over the slider's range, widened to hold a value that was typed beyond it."""
    assert parameter.slider
    typed = [
        value for value in values.values() if value is not None and (1e-30 if parameter.log else -1e30) < value < 1e30
    ]
    ends = [*parameter.slider, *typed]
    keys = tuple(f"{name}.{parameter.name}" for name in values)
    return Axis(f"{parameter.label} ({owner})", keys, min(ends), max(ends), parameter.log, parameter.value_type is int)
