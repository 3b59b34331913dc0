"""The GAN on the canvas."""

from typing import TYPE_CHECKING, Literal

from loopwright.data.dataset import Dataset
from loopwright.diagram.parameters import parameter
from loopwright.models.base import ModelBlock, batch_parameter

if TYPE_CHECKING:
    from loopwright.models.model import Model


class Adversarial(ModelBlock):
    """The rules of the game between a generator and a discriminator."""

    players = ("generator", "discriminator")

    loss: Literal["non-saturating", "minimax", "least-squares", "hinge", "wasserstein-gp", "relativistic"] = parameter(
        "non-saturating", "What the players minimise. Wasserstein comes with a gradient penalty of weight 10."
    )
    steps: Literal["alternating", "simultaneous"] = parameter(
        "alternating", "The discriminator moves first, or both players move from the same weights."
    )
    r1: float = parameter(0.0, "γ in γ/2·‖∇D‖² on real data. It damps the game.", ge=0, slider=(0, 10), label="R1")
    r2: float = parameter(0.0, "γ in γ/2·‖∇D‖² on generated data.", ge=0, slider=(0, 10), label="R2")
    damping: float = parameter(
        0.0,
        "λ in λ/2·D² on real and on generated data: closed-loop damping (Xu et al. 2020).",
        ge=0,
        slider=(0, 1),
    )


class Gan(Adversarial):
    """A generator learns to fool a discriminator. Each has its own loop."""

    kind = "gan"
    title = "GAN"

    network: Literal["quick", "paper"] = parameter(
        "quick", "A small DCGAN (an MLP for points), or the MLP of Kang et al., with 3 million weights."
    )
    width: int = parameter(16, "The quick network's base number of channels.", ge=2, le=512, slider=(4, 128), log=True)
    batch: int = batch_parameter(64)

    def build(self, *data: Dataset) -> "Model":
        from loopwright.models.gan.model import GanModel

        return GanModel(self, *data)

    def summary(self) -> str:
        return f"{self.network}, {self.loss}"
