"""The Dirac GAN's two weights, and the field in which they move."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from loopwright.errors import LoopwrightError
from loopwright.models.dirac.block import DiracGan
from loopwright.models.gan import game
from loopwright.models.model import Arrays, Examiner, Figures
from loopwright.progress import Progress

ARROWS = 12  # along each side; an even number leaves none on the equilibrium


class DiracModel(game.Game):
    def __init__(self, block: DiracGan) -> None:
        super().__init__(block)
        self.block = block
        self.generator, self.discriminator = nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False)
        self.place(block.theta, block.psi)

    def place(self, theta: float, psi: float) -> None:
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

    def descent(self) -> list[float]:
        """Where plain gradient descent would move (θ, ψ) from here."""
        players = {"generator": self.generator, "discriminator": self.discriminator}
        losses = ((self.loss(name, self.draw(0, 0)), network.weight) for name, network in players.items())
        return [-torch.autograd.grad(loss, weight)[0].item() for loss, weight in losses]

    def after_step(self, step: int) -> Figures:
        return {"weight/θ": self.generator.weight.item(), "weight/ψ": self.discriminator.weight.item()}

    def examiner(self, progress: Progress) -> Examiner:
        return PhasePortrait(self.block)


class PhasePortrait:
    """Two weights need no measure of hallucination: the whole state can be drawn."""

    floor = None

    def __init__(self, block: DiracGan) -> None:
        model, reach = DiracModel(block), 2 * max(abs(block.theta), abs(block.psi), 0.05)
        arrows = []
        for theta, psi in itertools.product(np.linspace(-reach, reach, ARROWS).tolist(), repeat=2):
            model.place(theta, psi)
            arrows.append([theta, psi, *model.descent()])
        self._field = np.array(arrows, np.float32)

    def preview(self) -> Arrays:
        return {"field": self._field}

    def draw(self, count: int, setting: Figures) -> Arrays:
        raise LoopwrightError("The Dirac GAN has no samples.")

    def measure(self) -> Figures:
        return {}

    def survey(self) -> list[tuple[Figures, Figures, Arrays]]:
        return []
