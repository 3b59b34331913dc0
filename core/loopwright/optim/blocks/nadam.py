"""Adam with Nesterov momentum (Dozat 2016)."""

import functools
from typing import Any

import numpy as np

from loopwright.diagram.block import Port, Primitive
from loopwright.diagram.blocks.dynamics import Momentum, RmsNormalise
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.netlist import Floats, Netlist, Signal
from loopwright.diagram.parameters import parameter
from loopwright.optim.blocks.adam import Adam


def _momentum_decay_parameter() -> Any:
    return parameter(4e-3, "ψ: how fast the momentum rises from β₁/2 to β₁.", ge=0, slider=(1e-4, 0.1), log=True)


def _momentum(beta1: float, momentum_decay: float, steps: Floats) -> Floats:
    """μₜ = β₁·(1 − 0.96^(t·ψ)/2)"""
    return np.asarray(beta1 * (1 - 0.5 * 0.96 ** ((steps + 1) * momentum_decay)))


@functools.lru_cache(maxsize=16)
def _momentum_products(beta1: float, momentum_decay: float) -> Floats:
    """μ₁·…·μₜ for each t, until it is too small to matter beside 1."""
    length = 256
    while (products := np.cumprod(_momentum(beta1, momentum_decay, np.arange(float(length)))))[-1] > 1e-18:
        length *= 2
    return np.asarray(products, float)


class LookAhead(Primitive):
    """Blends the gradient with its running mean, as the next step's momentum will."""

    kind = "look-ahead"
    title = "Look ahead"

    beta1: float = parameter(0.9, "The memory of the mean gradient.", ge=0, lt=1, slider=(0, 0.99), label="β₁")
    momentum_decay: float = _momentum_decay_parameter()

    def inputs(self) -> tuple[Port, ...]:
        return Port("gradient"), Port("mean")

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        # (1 − μₜ)/(1 − Πₜ)·g + μₜ₊₁/(1 − Πₜ₊₁)·m
        momentum = functools.partial(_momentum, self.beta1, self.momentum_decay)
        products = _momentum_products(self.beta1, self.momentum_decay)

        def unbiased(weight: Floats, steps: Floats) -> Floats:
            return weight / (1 - products.take(steps.astype(np.int64), mode="clip"))

        return net.weighted_sum(
            [
                (lambda steps: unbiased(1 - momentum(steps), steps), inputs["gradient"]),
                (lambda steps: unbiased(momentum(steps + 1), steps + 1), inputs["mean"]),
            ]
        )


class NAdam(Adam):
    """Adam that looks one step ahead along its momentum."""

    kind = "nadam"
    title = "NAdam"

    momentum_decay: float = _momentum_decay_parameter()

    def control(self, wiring: Wiring, gradient: str) -> str:
        mean = wiring.add("mean", Momentum(momentum=self.beta1, form="mean"), gradient)
        look_ahead = LookAhead(beta1=self.beta1, momentum_decay=self.momentum_decay)
        blend = wiring.add("look_ahead", look_ahead, gradient, mean)
        return wiring.add("rms", RmsNormalise(decay=self.beta2, eps=self.eps), blend, gradient)

    def formula(self) -> str:
        return "u = lr·(a·m + b·g)/(√v + ε)"
