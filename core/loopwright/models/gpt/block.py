"""The GPT on the canvas."""

from typing import TYPE_CHECKING, Literal

from loopwright.data.dataset import Dataset
from loopwright.diagram.block import PortType
from loopwright.diagram.parameters import parameter
from loopwright.language.corpus import Corpus
from loopwright.language.hub import DEFAULT_MODEL, cached_folder
from loopwright.models.base import ModelBlock, batch_parameter

if TYPE_CHECKING:
    from loopwright.models.model import Model


class Gpt(ModelBlock):
    """A language model: a small transformer from scratch, or a pretrained one from Hugging Face. If a second text
    is wired to 'task', it is measured on that."""

    kind = "gpt"
    title = "GPT"
    data_ports = ("data", "task")
    optional_data_ports = ("task",)
    data_type = PortType.TEXT

    network: Literal["small", "pretrained"] = parameter(
        "small", "A transformer that starts from nothing, or a Hugging Face causal model to evaluate or fine-tune."
    )
    objective: Literal["likelihood", "J"] = parameter(
        "likelihood",
        "With likelihood, α tilts the trained model's output at once. With J = (1 − α)·H − α·C, α is part of the "
        "loss, and moving it changes the running objective.",
    )
    batch: int = batch_parameter(32)
    context: int = parameter(
        64,
        "How many tokens the model reads at once. On the world of facts it reads one sentence.",
        ge=2,
        le=131_072,
        slider=(16, 1024),
        log=True,
        unit="tokens",
    )
    width: int = parameter(
        64, "The small network's features for each token.", ge=2, le=4096, slider=(16, 512), log=True
    )
    layers: int = parameter(2, "The small network's depth.", ge=1, le=64, slider=(1, 8))
    heads: int = parameter(4, "The small network's attention heads. They divide the width.", ge=1, le=64, slider=(1, 8))
    name: str = parameter(DEFAULT_MODEL, "The pretrained model's name on Hugging Face.", label="Model")
    folder: str = parameter("", "A folder that holds the pretrained model, in place of its name.", path="folder")
    reference: str = parameter(
        "", "The name of a Hugging Face model to take as the truth. It needs the same tokenizer as the model."
    )
    reference_folder: str = parameter("", "A folder that holds the reference, in place of its name.", path="folder")

    def trains_on_alpha(self) -> bool:
        return self.objective == "J"

    def has_reference(self) -> bool:
        return bool(self.reference or self.reference_folder)

    def missing_downloads(self) -> list[str]:
        """The models that this block names, and that are not on this machine."""
        own = self.name if self.network == "pretrained" and not self.folder else ""
        names = dict.fromkeys([own, "" if self.reference_folder else self.reference])
        return [name for name in names if name and not cached_folder(name)]

    def build(self, *data: Dataset) -> "Model":
        from loopwright.models.gpt.model import GptModel

        return GptModel(self, *(corpus for corpus in data if isinstance(corpus, Corpus)))

    def summary(self) -> str:
        source = (self.folder or self.name).replace("\\", "/").rpartition("/")[2]
        return f"{source if self.network == 'pretrained' else 'small'}, {self.objective}"
