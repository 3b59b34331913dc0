"""The low-order plants of Kang et al. 2026 (arXiv:2603.18022), each a diagram of ordinary blocks."""

from typing import ClassVar

from loopwright.diagram.block import Category
from loopwright.diagram.blocks.arithmetic import Gain, Sum
from loopwright.diagram.blocks.filters import TransferFunction
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.blocks.sources import Scope, Sine, Square, Step, UniformNoise
from loopwright.diagram.graph import Diagram
from loopwright.diagram.parameters import parameter
from loopwright.diagram.plant import Plant
from loopwright.simulation.settings import SimulationSettings

REFERENCES = {"step": Step, "sine": Sine, "square": Square, "noise": UniformNoise}
_DIFFERENCE = (1.0, -1.0)


class Simulated(Plant):
    """A plant that has a textbook form."""

    def textbook(self) -> "TextbookPlant":
        raise NotImplementedError


class PlantWiring(Wiring):
    """A wiring that can pass an error through the user's controller, outside the plant."""

    def __init__(self, plant: Plant, settings: SimulationSettings) -> None:
        super().__init__()
        self._plant, self._reference_lr = plant, settings.reference_lr

    def controlled(self, player: str, error: str, side: str = "") -> str:
        """C·error: the gradient is −error, and the plant's input is −update over the reference rate."""
        gradient, update = (self._plant.port_name(player, role) + side for role in ("gradient", "update"))
        self.output(gradient, self.add(f"to_{gradient}", Gain(gain=-1), error))
        return self.add(f"from_{update}", Gain(gain=-1 / self._reference_lr), self.input(update))

    def watch(self, **signals: str) -> None:
        for name, signal in signals.items():
            self.add(name, Scope(), signal)


class TextbookPlant(Simulated):
    """Its scopes `response`, `reference` and `error` are what the analysis reads. Every loop runs through `error`."""

    category = Category.TEXTBOOK
    seconds: ClassVar[float] = 60.0
    sides: ClassVar[tuple[str, ...]] = ("",)  # each side gets a copy of the user's controllers

    def textbook(self) -> "TextbookPlant":
        return self

    def parts(self, settings: SimulationSettings) -> Diagram:
        wiring = PlantWiring(self, settings)
        self.wire(wiring, wiring.add("r", REFERENCES[settings.source]()), settings.disturbance)
        return wiring.diagram()

    def wire(self, wiring: PlantWiring, r: str, disturbance: float) -> None:
        raise NotImplementedError


class OnePlayerPlant(TextbookPlant):
    """A second-order system in unity feedback: the textbook form of DDPM and GPT. It does not train."""

    kind = "one-player-plant"
    title = "One-player plant"

    gain: float = parameter(0.2, "K: the plant's gain at rest.", gt=0, le=1e6, slider=(0.01, 10), log=True)
    frequency: float = parameter(
        1.0, "ωn: the natural frequency.", gt=0, le=300, slider=(0.1, 30), log=True, unit="rad/s"
    )
    damping: float = parameter(0.7, "ζ: the damping ratio.", ge=0, le=100, slider=(0, 2))

    def wire(self, wiring: PlantWiring, r: str, disturbance: float) -> None:
        # y = K·ωn²/(s² + 2ζωn·s + ωn²) · C·(e + n)
        e = wiring.add("e", Sum(weights=_DIFFERENCE), r, "y.out")
        noisy = wiring.add("e_n", Sum(), e, wiring.add("n", UniformNoise(amplitude=disturbance, seed=1)))
        lag = TransferFunction(
            numerator=(self.gain * self.frequency**2,),
            denominator=(1.0, 2 * self.damping * self.frequency, self.frequency**2),
        )
        wiring.watch(response=wiring.add("y", lag, wiring.controlled("model", noisy)), reference=r, error=e)

    def summary(self) -> str:
        return f"K {self.gain:.3g}, ωn {self.frequency:.3g}, ζ {self.damping:.3g}"


class GamePlant(TextbookPlant):
    players = ("generator", "discriminator")

    pole: float = parameter(2.0, "Each network is P = 1/(s + pole).", ge=0, le=300, slider=(0, 10), unit="rad/s")

    def network(self) -> TransferFunction:
        return TransferFunction(numerator=(1.0,), denominator=(1.0, self.pole))

    def summary(self) -> str:
        return f"P = 1/(s + {self.pole:.3g})"


class GanPlant(GamePlant):
    """Two first-order lags that share one error: the textbook form of a GAN. It does not train."""

    kind = "gan-plant"
    title = "GAN plant"

    def wire(self, wiring: PlantWiring, r: str, disturbance: float) -> None:
        # e = r − y_D      y_G = P·C_G·(e + n)      y_D = P·(C_D·e + y_G)
        network = self.network()
        e = wiring.add("e", Sum(weights=_DIFFERENCE), r, "y_D.out")
        noisy = wiring.add("e_n", Sum(), e, wiring.add("n", UniformNoise(amplitude=disturbance, seed=1)))
        y_g = wiring.add("y_G", network, wiring.controlled("generator", noisy))
        y_d = wiring.add("y_D", network, wiring.add("drive", Sum(), wiring.controlled("discriminator", e), y_g))
        wiring.watch(response=y_d, reference=r, generator=y_g, error=e)


class CycleGanPlant(GamePlant):
    """Two GAN loops joined by a cycle error: the textbook form of CycleGAN. It does not train."""

    kind = "cyclegan-plant"
    title = "CycleGAN plant"
    seconds = 30.0
    sides = ("_1", "_2")

    def wire(self, wiring: PlantWiring, r: str, disturbance: float) -> None:
        # E = Σᵢ (rᵢ − y_Dᵢ) + (P·y_Gᵢ − xᵢ)      y_Gᵢ = P·C_G·(E + rᵢ + xⱼ)      y_Dᵢ = P·(C_D·(E + rᵢ) + y_Gᵢ)
        # Both sides are driven alike: r₁ = r₂ and x₁ = x₂.
        network = self.network()
        x = wiring.add("x", Sine(amplitude=disturbance))
        judged = wiring.add("E_r", Sum(), "E.out", r)
        translated = wiring.add("E_r_x", Sum(), judged, x)
        errors = []
        for side in self.sides:
            y_g = wiring.add(f"y_G{side}", network, wiring.controlled("generator", translated, side))
            drive = wiring.add(f"drive{side}", Sum(), wiring.controlled("discriminator", judged, side), y_g)
            y_d, cycle = wiring.add(f"y_D{side}", network, drive), wiring.add(f"cycle{side}", network, y_g)
            errors.append(wiring.add(f"E{side}", Sum(weights=_DIFFERENCE * 2), r, y_d, cycle, x))
        error = wiring.add("E", Sum(), *errors)
        wiring.watch(response="y_D_1.out", reference=r, generator="y_G_1.out", error=error)
