"""The curves of Bode and Nyquist plots."""

from dataclasses import dataclass

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.simulation.linear import Complexes, LinearSystem


@dataclass(frozen=True)
class FrequencyResponse:
    angles: Floats
    """In radians a step."""
    values: Complexes

    @property
    @np.errstate(divide="ignore")
    def decibels(self) -> Floats:
        return np.asarray(20 * np.log10(np.abs(self.values)))

    @property
    def degrees(self) -> Floats:
        """Unwrapped, from a start between −225° and 135°, so that a double integrator begins at −180°."""
        phases = np.unwrap(np.angle(self.values, deg=True), period=360)
        return np.asarray(phases - 360 * (phases[:1] > 135))

    @property
    def bandwidth(self) -> float | None:
        """Where the gain first falls 3 dB below its value at rest."""
        below = self.decibels[:1] - 3 - self.decibels if np.abs(self.values[:1]).all() else np.zeros(0)
        if not (below > 0).any():
            return None
        index = int((below > 0).argmax())
        return float(np.interp(0, below[index - 1 : index + 1], self.angles[index - 1 : index + 1]))

    def lowest_angle_worth_showing(self) -> float:
        """A power of ten below which the curve runs straight."""
        with np.errstate(all="ignore"):
            slopes = np.diff(np.log(np.abs(self.values))) / np.diff(np.log(self.angles))
        (bent,) = np.nonzero(np.abs(slopes - slopes[:1]) > 0.03)
        return float(min(10 ** np.floor(np.log10(self.angles[bent[0]])), 1e-2)) if len(bent) else 1e-2


def frequency_response(system: LinearSystem) -> FrequencyResponse:
    values = system.at(np.exp(1j * system.angles))
    finite = np.isfinite(values)
    return FrequencyResponse(system.angles[finite], values[finite])
