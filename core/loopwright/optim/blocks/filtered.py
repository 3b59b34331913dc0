"""SGD on a filtered gradient."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from loopwright.diagram.block import Block, Category
from loopwright.diagram.blocks.filters import (
    MAX_ORDER,
    Band,
    Filter,
    TransferFunction,
    cutoff_parameter,
    order_parameter,
)
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.parameters import Numbers, parameter
from loopwright.optim.blocks.base import Optimizer

KANG_GAIN = 0.49968


class BandSgd(Optimizer):
    band: ClassVar[Band]

    design: Literal["butterworth", "kang-printed", "kang-swapped"] = parameter(
        "butterworth",
        "Butterworth, or Table II of Kang et al.: as printed, which is unstable, or with numerator and "
        "denominator swapped. The table has its own order and cut-off.",
    )
    order: int = order_parameter()
    cutoff: float = cutoff_parameter()

    def control(self, wiring: Wiring, gradient: str) -> str:
        return wiring.add("filter", self._filter(), gradient)

    def _filter(self) -> Block:
        if self.design == "butterworth":
            return Filter(band=self.band, order=self.order, cutoff=self.cutoff)
        top, bottom = (1.0, -0.99937 if self.band == "low-pass" else 0.99937, 0.00063), (1.0, 0.0, -1.0)
        if self.design == "kang-swapped":
            top, bottom = bottom, top
        return TransferFunction(variable="z", numerator=tuple(KANG_GAIN * tap for tap in top), denominator=bottom)

    def formula(self) -> str:
        return f"u = lr·{self.band}(g)"


class LowPassSgd(BandSgd):
    """SGD on the slow part of the gradient."""

    kind = "lpf-sgd"
    title = "LPF-SGD"
    band = "low-pass"


class HighPassSgd(BandSgd):
    """SGD on the fast part of the gradient. It cannot follow a steady one."""

    kind = "hpf-sgd"
    title = "HPF-SGD"
    band = "high-pass"


class FilteredSgd(Optimizer):
    """SGD through any filter, with coefficients as in `scipy.signal.lfilter`."""

    kind = "filtered-sgd"
    title = "Filtered SGD"
    category = Category.PART

    b: Numbers = parameter((1.0,), "The numerator, in powers of 1/z.", min_length=1, max_length=MAX_ORDER + 1)
    a: Numbers = parameter((1.0,), "The denominator, in powers of 1/z.", min_length=1, max_length=MAX_ORDER + 1)

    @model_validator(mode="after")
    def _check_leading_coefficient(self) -> Self:
        if not self.a[0]:
            raise ValueError("a[0] cannot be zero.")
        return self

    def control(self, wiring: Wiring, gradient: str) -> str:
        length = max(len(self.b), len(self.a))
        top, bottom = (taps + (0.0,) * (length - len(taps)) for taps in (self.b, self.a))
        return wiring.add("filter", TransferFunction(variable="z", numerator=top, denominator=bottom), gradient)

    def formula(self) -> str:
        return "u = lr·b(z)/a(z)·g"
