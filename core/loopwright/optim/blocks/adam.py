"""Adam (Kingma and Ba 2014) and AdamW (Loshchilov and Hutter 2017)."""

from loopwright.diagram.blocks.dynamics import Momentum, RmsNormalise
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.parameters import parameter
from loopwright.optim.blocks.base import Optimizer, decay_parameter


class Adam(Optimizer):
    """Steps along the mean gradient, divided weight by weight by the gradient's RMS."""

    kind = "adam"
    title = "Adam"

    beta1: float = parameter(0.9, "The memory of the mean gradient.", ge=0, lt=1, slider=(0, 0.99), label="β₁")
    beta2: float = parameter(0.999, "The memory of the RMS.", ge=0, lt=1, slider=(0.5, 0.9999), label="β₂")
    eps: float = parameter(1e-8, "Added to the RMS.", gt=0, slider=(1e-12, 1), log=True, label="ε")

    def control(self, wiring: Wiring, gradient: str) -> str:
        # u = m̂ / (√v̂ + ε)
        mean = wiring.add("mean", Momentum(momentum=self.beta1, form="unbiased mean"), gradient)
        return wiring.add("rms", RmsNormalise(decay=self.beta2, eps=self.eps), mean, gradient)

    def summary(self) -> str:
        return f"{super().summary()}, β₁ {self.beta1:.3g}"

    def formula(self) -> str:
        return "u = lr·m/(√v + ε)"


class AdamW(Adam):
    """Adam whose weight decay bypasses the division by the RMS."""

    kind = "adamw"
    title = "AdamW"
    decouples_decay = True

    weight_decay: float = decay_parameter(0.01)

    def formula(self) -> str:
        return "u = lr·(m/(√v + ε) + λ·θ)"
