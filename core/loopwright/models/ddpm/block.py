"""The DDPM on the canvas."""

from typing import TYPE_CHECKING, Any, Literal

from loopwright.data.dataset import Dataset
from loopwright.diagram.parameters import parameter
from loopwright.models.base import ModelBlock, batch_parameter

if TYPE_CHECKING:
    from loopwright.models.model import Model

NOISE_LEVELS = 400
FEWEST_STEPS = 4


def _steps_parameter(default: int, purpose: str) -> Any:
    meaning = f"How many of the {NOISE_LEVELS} noise levels {purpose}."
    return parameter(default, meaning, ge=FEWEST_STEPS, le=NOISE_LEVELS, slider=(FEWEST_STEPS, NOISE_LEVELS), log=True)


class Ddpm(ModelBlock):
    """A diffusion model: one network learns to take noise away, step by step."""

    kind = "ddpm"
    title = "DDPM"

    network: Literal["quick", "paper"] = parameter(
        "quick",
        "A small U-Net, set up to learn fast, or the plain DDPM of Kang et al., of width 128. Points get an MLP.",
    )
    width: int = parameter(16, "The quick network's base number of channels.", ge=4, le=512, slider=(8, 128), log=True)
    conditional: bool = parameter(False, "Tell the network each item's class. The data must have labels.")
    batch: int = batch_parameter(64)
    averaging: float = parameter(
        0.999,
        "The memory of the moving average of the weights, from which samples are drawn. 0 turns it off.",
        ge=0,
        lt=1,
        slider=(0, 0.9999),
        label="EMA decay",
    )
    sampler_steps: int = _steps_parameter(12, "a measured or chosen sample passes through, by DDPM's noisy steps")
    preview_steps: int = _steps_parameter(8, "a preview passes through, by DDIM's noiseless steps")

    def build(self, *data: Dataset) -> "Model":
        from loopwright.models.ddpm.model import DdpmModel

        return DdpmModel(self, *data)

    def summary(self) -> str:
        return f"{self.network}, conditional" if self.conditional else self.network
