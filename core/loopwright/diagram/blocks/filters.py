"""Linear filters and transfer functions."""

import functools
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from loopwright.diagram.block import Category, Primitive
from loopwright.diagram.netlist import STEP_SECONDS, Floats, Netlist, Signal
from loopwright.diagram.parameters import Numbers, parameter, write_sum

Band = Literal["low-pass", "high-pass"]
MAX_ORDER = 32
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def order_parameter() -> Any:
    return parameter(2, "A higher order cuts more sharply, and lags more.", ge=1, le=8, slider=(1, 8))


def cutoff_parameter() -> Any:
    return parameter(0.5, "The half-power frequency.", ge=1e-3, lt=1, slider=(0.01, 0.99), unit="× Nyquist")


class Filter(Primitive):
    """A Butterworth filter over the steps."""

    kind = "filter"
    title = "Filter"
    category = Category.CONTROLLER

    band: Band = parameter("low-pass", "Which side of the cut-off passes.")
    order: int = order_parameter()
    cutoff: float = cutoff_parameter()

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        signal = inputs["in"]
        for index, section in enumerate(_butterworth(self.order, self.cutoff, self.band)):
            signal = net.iir(signal, section[:3], section[3:], first_memory=2 * index)
        return signal

    def summary(self) -> str:
        return f"{self.band} at {self.cutoff:.3g}"

    def formula(self) -> str:
        return f"y = Butterworth(x), order {self.order}"


class TransferFunction(Primitive):
    """A ratio of polynomials in s or z. One in s is held over each step of 0.01 s (zero-order hold)."""

    kind = "transfer-function"
    title = "Transfer function"
    category = Category.CONTROLLER

    variable: Literal["s", "z"] = parameter("s", "Continuous time (s) or steps (z).")
    numerator: Numbers = parameter((1.0,), "Coefficients, highest power first.", min_length=1, max_length=MAX_ORDER + 1)
    denominator: Numbers = parameter(
        (1.0, 1.0), "Coefficients, highest power first.", min_length=1, max_length=MAX_ORDER + 1
    )

    @model_validator(mode="after")
    def _check_realisable(self) -> Self:
        numerator, denominator = self._polynomials()
        if self.variable == "s" and not np.isfinite(_zero_order_hold(numerator, denominator)).all():
            raise ValueError("the coefficients are too far apart in size to be simulated in steps of 0.01 s.")
        return self

    def _polynomials(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Numerator and denominator at equal length, without leading zeros in the denominator."""
        numerator, denominator = (
            _without_leading_zeros(self.numerator),
            _without_leading_zeros(self.denominator),
        )
        if not denominator:
            raise ValueError("the denominator cannot be zero.")
        if len(numerator) > len(denominator):
            raise ValueError("the numerator's degree cannot exceed the denominator's: that needs the future.")
        return (0.0,) * (len(denominator) - len(numerator)) + numerator, denominator

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        if self.variable == "z":
            return net.iir(inputs["in"], *self._polynomials())
        # State space, because polynomials in z lose their digits when all the poles lie near 1.
        *transitions, readout = _zero_order_hold(*self._polynomials()).tolist()
        states = [net.memory(index) for index in range(len(transitions))]
        known = [*states, inputs["in"]]
        for state, weights in zip(states, transitions, strict=True):
            net.feed(state, net.weighted_sum(zip(weights, known, strict=True)))
        return net.weighted_sum(zip(readout, known, strict=True))

    def formula(self) -> str:
        return f"{_written(self.numerator, self.variable)}/{_written(self.denominator, self.variable)}"


def _written(coefficients: tuple[float, ...], variable: str) -> str:
    powers = ["", variable, *(variable + str(power).translate(_SUPERSCRIPTS) for power in range(2, len(coefficients)))]
    text = write_sum(zip(coefficients, reversed(powers[: len(coefficients)]), strict=True))
    return f"({text})" if " " in text else text


@functools.lru_cache(maxsize=64)
def _butterworth(order: int, cutoff: float, band: Band) -> list[list[float]]:
    """Second-order sections stay accurate in float32, where one long polynomial would not."""
    from scipy.signal import butter  # slow to import, and most diagrams have no filter

    return list(butter(order, cutoff, band.replace("-", ""), output="sos").tolist())


def _without_leading_zeros(coefficients: tuple[float, ...]) -> tuple[float, ...]:
    return next((coefficients[index:] for index, value in enumerate(coefficients) if value), ())


@functools.lru_cache(maxsize=256)
@np.errstate(all="ignore")
def _zero_order_hold(numerator: tuple[float, ...], denominator: tuple[float, ...]) -> Floats:
    """The discrete system as one matrix [[A, B], [C, D]]."""
    from scipy.linalg import expm  # not scipy.signal, whose import would delay the window's first plot

    top, bottom = np.divide(numerator, denominator[0]), np.divide(denominator, denominator[0])
    order = len(bottom) - 1
    rates = np.eye(order + 1, k=1)  # controllable canonical form, with the held input as a last state
    if order:
        rates[order - 1, :order] = -bottom[:0:-1]
    system: Floats = expm(rates * STEP_SECONDS)
    system[order] = [*(top - top[0] * bottom)[:0:-1], top[0]]
    return system
