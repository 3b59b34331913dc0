"""What a kick test found. Needs no torch."""

from dataclasses import dataclass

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


def r_squared(real: Floats, simulated: Floats) -> float:
    """The share of the real curve's variance that the simulated one explains, with nothing fitted."""
    with np.errstate(all="ignore"):
        return float(1 - np.square(real - simulated).sum() / np.square(real - real.mean()).sum())
