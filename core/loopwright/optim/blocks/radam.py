"""Rectified Adam (Liu et al. 2019)."""

import numpy as np

from loopwright.diagram.block import Port, Primitive
from loopwright.diagram.blocks.dynamics import Momentum, RmsNormalise, filled_share
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.netlist import Floats, Netlist, Signal
from loopwright.diagram.parameters import parameter
from loopwright.optim.blocks.adam import Adam


class Rectifier(Primitive):
    """Passes the plain step until the RMS rests on enough gradients, then fades the adaptive step in."""

    kind = "rectifier"
    title = "Rectifier"

    beta2: float = parameter(0.999, "The memory of the RMS.", ge=0, lt=1, slider=(0.5, 0.9999), label="β₂")

    def inputs(self) -> tuple[Port, ...]:
        return Port("plain"), Port("adaptive")

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.weighted_sum(
            [
                (lambda steps: 1.0 * (self._trust(steps) == 0), inputs["plain"]),
                (self._trust, inputs["adaptive"]),
            ]
        )

    def _trust(self, steps: Floats) -> Floats:
        # ρ = ρ∞ − 2t·β₂ᵗ/(1 − β₂ᵗ)      r² = (ρ − 4)(ρ − 2)·ρ∞ / ((ρ∞ − 4)(ρ∞ − 2)·ρ) once ρ > 5
        limit = 2 / (1 - self.beta2) - 1
        if limit <= 5:
            return np.zeros_like(steps)
        filled = filled_share(self.beta2, steps)
        rho = np.maximum(limit - 2 * (steps + 1) * (1 - filled) / filled, 5)
        squared = (rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho)
        return np.where(rho > 5, np.sqrt(squared * filled), 0.0)


class RAdam(Adam):
    """Adam with a built-in warm-up, while the RMS is still uncertain."""

    kind = "radam"
    title = "RAdam"

    def control(self, wiring: Wiring, gradient: str) -> str:
        mean = wiring.add("mean", Momentum(momentum=self.beta1, form="unbiased mean"), gradient)
        # As in torch, ε is added before the RMS is unbiased, so the rectifier does the unbiasing.
        adaptive = wiring.add("rms", RmsNormalise(decay=self.beta2, eps=self.eps, unbiased=False), mean, gradient)
        return wiring.add("rectifier", Rectifier(beta2=self.beta2), mean, adaptive)

    def formula(self) -> str:
        return "u = lr·r(t)·m/(√v + ε)"
