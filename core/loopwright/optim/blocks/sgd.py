"""Gradient descent, plain and with momentum."""

from loopwright.diagram.blocks.arithmetic import Sum
from loopwright.diagram.blocks.dynamics import Momentum
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.parameters import parameter
from loopwright.optim.blocks.base import Optimizer, momentum_parameter


class Sgd(Optimizer):
    """Steps along the gradient: a proportional controller."""

    kind = "sgd"
    title = "SGD"

    def control(self, wiring: Wiring, gradient: str) -> str:
        return gradient

    def formula(self) -> str:
        return "u = lr·g"


class Sgdm(Optimizer):
    """Steps along a leaky sum of gradients, much as a PI controller does."""

    kind = "sgdm"
    title = "SGDM"

    momentum: float = momentum_parameter()
    nesterov: bool = parameter(False, "Look one step ahead along the momentum, which damps ringing.")

    def control(self, wiring: Wiring, gradient: str) -> str:
        velocity = wiring.add("velocity", Momentum(momentum=self.momentum), gradient)
        if self.nesterov:
            return wiring.add("look_ahead", Sum(weights=(1.0, self.momentum)), gradient, velocity)
        return velocity

    def summary(self) -> str:
        return f"{super().summary()}, μ {self.momentum:.3g}"

    def formula(self) -> str:
        return f"u = lr·{'(g + μ·v)' if self.nesterov else 'v'},  v ← μ·v + g"
