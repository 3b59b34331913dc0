"""The user's own model on the canvas. Its ports follow from its type, so that wiring it runs none of its code."""

import contextlib
import math
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, field_validator

from loopwright.data.dataset import Dataset
from loopwright.diagram.parameters import parameter, shorten
from loopwright.errors import LoopwrightError
from loopwright.models.base import ModelBlock, batch_parameter
from loopwright.models.custom.source import Source, read_source

if TYPE_CHECKING:
    from loopwright.models.model import Model


def parse_options(text: str) -> dict[str, float]:
    """Numbers only, so that a project cannot steer a trusted file to other files."""
    options: dict[str, float] = {}
    for part in filter(str.strip, text.split(",")):
        name, _, value = map(str.strip, part.partition("="))
        with contextlib.suppress(ValueError):
            if name.isidentifier() and name not in options and math.isfinite(number := float(value)):
                options[name] = int(value) if value.lstrip("+-").isdecimal() else number
                continue
        raise ValueError(f"{shorten(part.strip())} should give a new name and a number, as in latent=8, beta=0.5.")
    return options


class Custom(ModelBlock):
    optional_data_ports = ("data",)
    template: ClassVar[str]
    """The example that a new file starts from."""

    file: str = parameter("", "The Python file. It runs only once you have trusted its content.", path="file")
    options: str = parameter("", "Numbers for the file's networks(), as in latent=8, beta=0.5.")
    batch: int = batch_parameter(128)
    digest: str = Field("", pattern="^([0-9a-f]{64})?$")
    """In a run: which version of the file it trains."""

    @field_validator("options")
    @classmethod
    def _check_options(cls, text: str) -> str:
        parse_options(text)
        return text

    def source(self) -> Source:
        if not self.file:
            raise LoopwrightError("it has no Python file yet. Choose one, or write a new one from the template.")
        return read_source(self.file, self.digest)

    def pinned(self) -> Self:
        with contextlib.suppress(LoopwrightError):  # `build` tells of it
            return self.changed(digest=self.source().digest)
        return self

    def build(self, *data: Dataset) -> "Model":
        from loopwright.models.custom.model import FileModel

        return FileModel(self, *data)

    def summary(self) -> str:
        return Path(self.file).name or "no file"


class CustomModel(Custom):
    """Your own network and loss, from a Python file."""

    kind = "custom-model"
    title = "Custom model"
    template = "custom-flow"


class CustomGame(Custom):
    """Your own generator and discriminator, and a loss for each, from a Python file."""

    kind = "custom-game"
    title = "Custom game"
    template = "custom-gan"
    players = ("generator", "discriminator")

    steps: Literal["alternating", "simultaneous"] = parameter(
        "alternating", "The discriminator moves first, or both players move from the same weights."
    )
