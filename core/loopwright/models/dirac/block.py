"""The Dirac GAN on the canvas."""

from typing import TYPE_CHECKING

from loopwright.data.dataset import Dataset
from loopwright.diagram.parameters import parameter
from loopwright.models.gan.block import Adversarial

if TYPE_CHECKING:
    from loopwright.models.model import Model


class DiracGan(Adversarial):
    """A GAN of two weights: the data is the point 0, the generator a point θ, and the discriminator ψ·x."""

    kind = "dirac-gan"
    title = "Dirac GAN"
    data_ports = ()

    theta: float = parameter(1.0, "Where the generator starts.", ge=-100, le=100, slider=(-2, 2), label="θ at start")
    psi: float = parameter(0.0, "The discriminator's first slope.", ge=-100, le=100, slider=(-2, 2), label="ψ at start")

    def build(self, *data: Dataset) -> "Model":
        from loopwright.models.dirac.model import DiracModel

        return DiracModel(self)

    def summary(self) -> str:
        return f"{self.steps}, R1 {self.r1:.3g}"
