"""Blocks without memory."""

from typing import Literal

from loopwright.diagram.block import Category, Port, Primitive
from loopwright.diagram.netlist import Netlist, Op, Signal
from loopwright.diagram.parameters import Numbers, parameter, write_sum

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Gain(Primitive):
    """Multiplies by a constant. Alone between a gradient and an update, it is SGD's learning rate."""

    kind = "gain"
    title = "Gain"
    category = Category.CONTROLLER

    gain: float = parameter(1.0, "The factor. It may be negative.", slider=(1e-6, 100), log=True)

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.scale(self.gain, inputs["in"])

    def formula(self) -> str:
        return f"y = {write_sum([(self.gain, 'x')], '·')}"


class Sum(Primitive):
    """Adds its inputs, each times its weight."""

    kind = "sum"
    title = "Sum"
    category = Category.CONTROLLER

    weights: Numbers = parameter((1.0, 1.0), "One weight for each input: 1, -1 subtracts.", min_length=1, max_length=16)

    def inputs(self) -> tuple[Port, ...]:
        return tuple(Port(f"in{index + 1}") for index in range(len(self.weights)))

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.weighted_sum(zip(self.weights, inputs.values(), strict=True))

    def formula(self) -> str:
        terms = ((weight, f"x{index}".translate(_SUBSCRIPTS)) for index, weight in enumerate(self.weights, 1))
        return f"y = {write_sum(terms, '·')}"


class Product(Primitive):
    """Multiplies a signal by a varying gain."""

    kind = "product"
    title = "Product"

    def inputs(self) -> tuple[Port, ...]:
        return Port("in"), Port("gain")

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.add(Op.PRODUCT, (inputs["in"], inputs["gain"]))

    def formula(self) -> str:
        return "y = gain·x"


class Clip(Primitive):
    """Limits each element of a signal, or scales the whole signal down to a limit on its norm."""

    kind = "clip"
    title = "Clip"
    category = Category.CONTROLLER

    limit: float = parameter(1.0, "The largest size that passes.", gt=0, slider=(1e-5, 100), log=True)
    by: Literal["value", "norm"] = parameter("value", "Each element, or the norm over all of a player's weights.")

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        if self.by == "value":
            return net.add(Op.CLIP, (inputs["in"],), (self.limit,))
        # in · min(1, limit / ‖in‖)
        limit = net.add(Op.CONSTANT, (), (self.limit,))
        room = net.add(Op.NORMALISE, (limit, net.add(Op.ENERGY, (inputs["in"],))), (1.0, 1e-30))
        return net.add(Op.PRODUCT, (inputs["in"], net.add(Op.CLIP, (room,), (1.0,))))

    def summary(self) -> str:
        return f"{self.by} ≤ {self.limit:.3g}"

    def formula(self) -> str:
        return "y = min(max(x, −c), c)" if self.by == "value" else "y = x·min(1, c/‖x‖)"


class Noise(Primitive):
    """Adds Gaussian noise to every element, from the run's seed."""

    kind = "noise"
    title = "Noise"
    category = Category.CONTROLLER

    deviation: float = parameter(0.01, "The noise's standard deviation.", ge=0, slider=(1e-6, 1), log=True)

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.weighted_sum([(1.0, inputs["in"]), (self.deviation, net.noise())])

    def summary(self) -> str:
        return f"σ {self.deviation:.3g}"

    def formula(self) -> str:
        return "y = x + σ·N(0, 1)"


class Weights(Primitive):
    """The weights of the player whose loop this block is in."""

    kind = "weights"
    title = "Weights"

    def inputs(self) -> tuple[Port, ...]:
        return ()

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.input("weights")

    def formula(self) -> str:
        return "y = θ"
