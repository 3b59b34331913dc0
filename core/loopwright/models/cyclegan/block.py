"""The CycleGAN on the canvas."""

from typing import TYPE_CHECKING, Literal

from loopwright.data.dataset import Dataset
from loopwright.diagram.parameters import parameter
from loopwright.models.base import batch_parameter
from loopwright.models.gan.block import Adversarial
from loopwright.simulation.blocks import CycleGanPlant, TextbookPlant

if TYPE_CHECKING:
    from loopwright.models.model import Model


class CycleGan(Adversarial):
    """Two GANs translate between two sets of images, and a round trip has to bring each image back."""

    kind = "cyclegan"
    title = "CycleGAN"
    data_ports = ("a", "b")

    loss: Literal["non-saturating", "minimax", "least-squares", "hinge", "wasserstein-gp", "relativistic"] = parameter(
        "least-squares", "What the players minimise besides the cycle loss. Least squares is the usual choice."
    )
    network: Literal["quick", "paper"] = parameter(
        "quick", "Small networks at each set's own size, or those of Kang et al., with both sets at 16×16 pixels."
    )
    width: int = parameter(16, "The quick networks' base number of channels.", ge=2, le=512, slider=(4, 128), log=True)
    cycle: float = parameter(
        5.0, "The weight of the L1 distance between an image and its round trip.", ge=0, slider=(0, 20)
    )
    averaging: float = parameter(
        0.99,
        "Translations come from a running average of the weights, with this decay. 0 uses the weights as they are.",
        ge=0,
        lt=1,
        slider=(0, 0.999),
        label="EMA decay",
    )
    batch: int = batch_parameter(16)

    def textbook(self) -> TextbookPlant:
        return CycleGanPlant()

    def build(self, *data: Dataset) -> "Model":
        from loopwright.models.cyclegan.model import CycleGanModel

        return CycleGanModel(self, *data)

    def summary(self) -> str:
        return f"{self.network}, {self.loss}"
