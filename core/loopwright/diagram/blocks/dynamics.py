"""Blocks that remember earlier steps, or that change with the step."""

import math
from typing import Literal

import numpy as np

from loopwright.diagram.block import Category, Port, Primitive
from loopwright.diagram.netlist import Floats, Netlist, Op, Signal
from loopwright.diagram.parameters import parameter


def filled_share(decay: float, steps: Floats) -> Floats:
    """1 − decay^(step + 1): how much of a running mean that started at zero is made of real values."""
    return -np.expm1((steps + 1) * (math.log(decay) if decay else -math.inf))


class Momentum(Primitive):
    """A leaky sum of past inputs: y ← μ·y + x. With μ = 1 it is an integrator."""

    kind = "momentum"
    title = "Momentum"
    category = Category.CONTROLLER

    momentum: float = parameter(0.9, "μ: the share of the sum that each step keeps.", ge=0, le=1, slider=(0, 1))
    form: Literal["sum", "mean", "unbiased mean"] = parameter(
        "sum", "A mean weighs the input by 1 − μ. An unbiased one also makes up for its start at zero."
    )

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        total = net.leaky_sum(inputs["in"], self.momentum, 1.0 if self.form == "sum" else 1 - self.momentum)
        if self.form == "unbiased mean" and self.momentum < 1:
            return net.scale(lambda steps: 1 / filled_share(self.momentum, steps), total)
        return total

    def summary(self) -> str:
        return f"μ {self.momentum:.3g}, {self.form}"

    def formula(self) -> str:
        return {"sum": "y ← μ·y + x", "mean": "y ← μ·y + (1 − μ)·x"}.get(self.form, "y = mean(x)/(1 − μᵗ)")


class Derivative(Primitive):
    """The change since the last step: y = x − x_prev."""

    kind = "derivative"
    title = "Derivative"
    category = Category.CONTROLLER

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.iir(inputs["in"], (1.0, -1.0), (1.0,))

    def summary(self) -> str:
        return "1 − z⁻¹"

    def formula(self) -> str:
        return "y = x[t] − x[t − 1]"


class Delay(Primitive):
    """Gives its input some steps later. Feedback among controller blocks needs one."""

    kind = "delay"
    title = "Delay"
    category = Category.CONTROLLER

    steps: int = parameter(1, "Each step of delay stores one copy of the signal.", ge=1, le=100, slider=(1, 20))

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.iir(inputs["in"], (0.0,) * self.steps + (1.0,), (1.0,))

    def summary(self) -> str:
        return f"{self.steps} step{'s' * (self.steps > 1)}"

    def formula(self) -> str:
        return f"y = x[t − {self.steps}]"


class RmsNormalise(Primitive):
    """Divides each element by a running RMS: its own, or that of the signal wired to 'of'."""

    kind = "rms-normalise"
    title = "RMS normalise"
    category = Category.CONTROLLER

    decay: float = parameter(
        0.999, "The share of the mean square that each step keeps.", ge=0, lt=1, slider=(0.5, 0.9999)
    )
    eps: float = parameter(1e-8, "Added to the RMS.", gt=0, slider=(1e-12, 1), log=True, label="ε")
    unbiased: bool = parameter(True, "Make up for the mean square's start at zero, as Adam does.")

    def inputs(self) -> tuple[Port, ...]:
        return Port("in"), Port("of", optional=True)

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        measured = inputs.get("of", inputs["in"])
        mean_square = net.leaky_sum(net.add(Op.PRODUCT, (measured, measured)), self.decay, 1 - self.decay)
        correction = self._correction if self.unbiased else 1.0
        return net.add(Op.NORMALISE, (inputs["in"], mean_square), (correction, self.eps))

    def _correction(self, steps: Floats) -> Floats:
        return 1 / np.sqrt(filled_share(self.decay, steps))

    def summary(self) -> str:
        return f"decay {self.decay:.4g}"

    def formula(self) -> str:
        return "y = x/(RMS + ε)"


class RateSchedule(Primitive):
    """Scales the learning rate over the run: a linear warm-up, then a decay."""

    kind = "schedule"
    title = "Rate schedule"
    category = Category.CONTROLLER

    shape: Literal["cosine", "linear", "exponential", "step", "constant"] = parameter(
        "cosine", "How the factor falls from 1 to its final value."
    )
    warmup: int = parameter(0, "The factor rises to 1 over this time.", ge=0, slider=(0, 2000), unit="steps")
    length: int = parameter(
        3000,
        "The fall takes this long, after the warm-up.",
        ge=1,
        slider=(10, 100_000),
        log=True,
        unit="steps",
    )
    final: float = parameter(0.1, "The factor after the fall.", ge=0, le=1, slider=(0, 1))

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.scale(self._factor, inputs["in"])

    def _factor(self, steps: Floats) -> Floats:
        done = np.clip((steps - self.warmup) / self.length, 0, 1)
        match self.shape:
            case "cosine":
                fall = self.final + (1 - self.final) * (1 + np.cos(np.pi * done)) / 2
            case "linear":
                fall = self.final + (1 - self.final) * (1 - done)
            case "exponential":
                fall = self.final**done
            case "step":
                fall = np.where(done < 1, 1.0, self.final)
            case "constant":
                fall = np.ones_like(done)
        return np.asarray(fall * np.minimum((steps + 1) / max(self.warmup, 1), 1))

    def summary(self) -> str:
        return self.shape

    def formula(self) -> str:
        return "y = f(t)·x"
