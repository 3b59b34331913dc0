"""The PID optimizer (Wang et al. 2020), in the form that Kang et al. 2026 analyse."""

from loopwright.diagram.blocks.arithmetic import Sum
from loopwright.diagram.blocks.dynamics import Derivative, Momentum
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.parameters import OptionalNumber, parameter
from loopwright.optim.blocks.base import Optimizer, momentum_parameter


class Pid(Optimizer):
    """Weighs the gradient (P), its leaky sum (I) and its smoothed change (D)."""

    kind = "pid"
    title = "PID"

    momentum: float = momentum_parameter()
    kp: float = parameter(1.0, "The gain on the present gradient.", ge=0, slider=(0, 10), label="Kp")
    ki: float = parameter(5.0, "The gain on the sum of past gradients.", ge=0, slider=(0, 10), label="Ki")
    kd: float = parameter(10.0, "The gain on the gradient's change.", ge=0, slider=(0, 200), label="Kd")
    integral_momentum: OptionalNumber = parameter(
        None,
        "μ for the I term alone; 1 makes it a true integrator.",
        ge=0,
        le=1,
        slider=(0, 1),
        label="μ of I",
    )
    derivative_momentum: OptionalNumber = parameter(
        None, "μ for the D term alone; 0 leaves it unsmoothed.", ge=0, lt=1, slider=(0, 0.99), label="μ of D"
    )

    def control(self, wiring: Wiring, gradient: str) -> str:
        # I ← μ·I + g      D ← μ·D + (1 − μ)(g − g_prev)      u = kp·g + ki·I + kd·D
        integral = wiring.add("integral", Momentum(momentum=self._or_shared(self.integral_momentum)), gradient)
        change = wiring.add("change", Derivative(), gradient)
        smoothing = Momentum(momentum=self._or_shared(self.derivative_momentum), form="mean")
        terms = self.adapt(wiring, gradient, change, (gradient, integral, wiring.add("derivative", smoothing, change)))
        return wiring.add("gains", Sum(weights=(self.kp, self.ki, self.kd)), *terms)

    def adapt(self, wiring: Wiring, error: str, change: str, terms: tuple[str, ...]) -> tuple[str, ...]:
        """Where a subclass varies the three gains."""
        return terms

    def _or_shared(self, momentum: float | None) -> float:
        return self.momentum if momentum is None else momentum

    def summary(self) -> str:
        return f"{super().summary()}, K {self.kp:.3g}/{self.ki:.3g}/{self.kd:.3g}"

    def formula(self) -> str:
        return "u = lr·(Kp·g + Ki·I + Kd·D)"
