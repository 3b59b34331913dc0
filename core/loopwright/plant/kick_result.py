"""What a kick test found. Needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from loopwright.diagram.netlist import Floats


@dataclass(frozen=True)
class Kick:
    """Each response is the share of the kick that training has taken back, from step 0 on."""

    step: int
    player: str
    margin: float
    """The linear one, where the kick was given."""
    real: Floats
    simulated: Floats

    @property
    def r_squared(self) -> float:
        return r_squared(self.real, self.simulated)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"real": self.real.tolist(), "simulated": self.simulated.tolist()}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{**values, "real": np.array(values["real"]), "simulated": np.array(values["simulated"])})


def r_squared(real: Floats, simulated: Floats) -> float:
    """The share of the real curve's variance that the simulated one explains, with nothing fitted."""
    with np.errstate(all="ignore"):
        return float(1 - np.square(real - simulated).sum() / np.square(real - real.mean()).sum())
