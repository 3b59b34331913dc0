"""The Dirac GAN (Mescheder et al. 2018): the smallest game that shows why GANs oscillate."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from loopwright.data.dataset import Dataset
from loopwright.diagram.parameters import parameter
from loopwright.errors import LoopwrightError
from loopwright.models.gan.block import Adversarial
from loopwright.progress import Progress

if TYPE_CHECKING:
    from loopwright.models.model import Arrays, Figures, Model

ARROWS = 12  # along each side; an even number leaves none on the equilibrium


class DiracGan(Adversarial):
    """A GAN of two weights: the data is the point 0, the generator a point θ, and the discriminator ψ·x."""

    kind = "dirac-gan"
    title = "Dirac GAN"
    data_ports = ()

    theta: float = parameter(1.0, "Where the generator starts.", ge=-100, le=100, slider=(-2, 2), label="θ at start")
    psi: float = parameter(0.0, "The discriminator's first slope.", ge=-100, le=100, slider=(-2, 2), label="ψ at start")

    def summary(self) -> str:
        return f"{self.steps}, R1 {self.r1:.3g}"

    def build(self, *data: Dataset) -> "Model":
        import torch
        from torch import Tensor, nn

        from loopwright.models.gan import game

        block = self

        class TwoWeights(game.Game):
            def __init__(self, theta: float, psi: float) -> None:
                super().__init__(block)
                self.generator, self.discriminator = nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False)
                nn.init.constant_(self.generator.weight, theta)
                nn.init.constant_(self.discriminator.weight, psi)

            def players(self) -> dict[str, nn.Module]:
                return {"discriminator": self.discriminator, "generator": self.generator}

            def draw(self, seed: int, step: int) -> Tensor:
                return torch.zeros(1, 1, device=self.device)

            def loss(self, player: str, batch: Tensor) -> Tensor:
                theta = self.generator.weight
                if player == "generator":
                    return game.generator_loss(self.rules, self.discriminator, batch, theta)
                return game.discriminator_loss(self.rules, self.discriminator, batch, theta.detach())

            def after_step(self, step: int) -> "Figures":
                return {"weight/θ": self.generator.weight.item(), "weight/ψ": self.discriminator.weight.item()}

            def examiner(self, progress: Progress) -> PhasePortrait:
                return PhasePortrait(descent, reach=2 * max(abs(block.theta), abs(block.psi), 0.05))

        def descent(theta: float, psi: float) -> list[float]:
            """Where plain gradient descent would move (θ, ψ) from here."""
            model = TwoWeights(theta, psi)
            weights = {"generator": model.generator.weight, "discriminator": model.discriminator.weight}
            losses = {player: model.loss(player, model.draw(0, 0)) for player in weights}
            return [-torch.autograd.grad(losses[player], weight)[0].item() for player, weight in weights.items()]

        return TwoWeights(self.theta, self.psi)


class PhasePortrait:
    """Two weights need no measure of hallucination: the whole state can be drawn."""

    floor = None

    def __init__(self, descent: Callable[[float, float], list[float]], reach: float) -> None:
        places = itertools.product(np.linspace(-reach, reach, ARROWS).tolist(), repeat=2)
        self._field = np.array([[theta, psi, *descent(theta, psi)] for theta, psi in places], np.float32)

    def preview(self) -> "Arrays":
        return {"field": self._field}

    def draw(self, count: int, setting: "Figures") -> "Arrays":
        raise LoopwrightError("The Dirac GAN has no samples.")

    def measure(self) -> "Figures":
        return {}

    def survey(self) -> "list[tuple[Figures, Figures, Arrays]]":
        return []
