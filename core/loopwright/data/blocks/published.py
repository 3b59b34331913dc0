"""Published image sets, from a folder or from torchvision's mirrors."""

from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np

import loopwright_resources
from loopwright.data.dataset import DataBlock, Dataset, hold_out
from loopwright.data.download import RemoteFile, download
from loopwright.data.idx import read_idx_folder
from loopwright.diagram.block import catalogue
from loopwright.diagram.parameters import parameter
from loopwright.errors import LoopwrightError
from loopwright.files import data_folder
from loopwright.progress import Progress, silent


class Published(DataBlock):
    """A set that is downloaded only on request."""

    file_count: ClassVar[int] = 4

    folder: str = parameter("", "A folder that holds the set's files. If empty, the download is used.", path="folder")

    @classmethod
    def home(cls) -> Path:
        return data_folder(f"datasets/{cls.kind}")

    @classmethod
    def is_downloaded(cls) -> bool:
        return len(list(cls.home().glob("[!.]*"))) >= cls.file_count

    @classmethod
    def download(cls, progress: Progress = silent) -> None:
        download(cls.remote_files(), cls.home(), progress)

    @classmethod
    def remote_files(cls) -> list[RemoteFile]:
        raise NotImplementedError

    def read(self, name: str, folder: Path) -> Dataset:
        return read_idx_folder(name, folder)

    def load(self) -> Dataset:
        if self.folder:
            return self.read(f"{self.title} from the folder {Path(self.folder).name}", Path(self.folder))
        if not self.is_downloaded():
            raise LoopwrightError(
                f"The full {self.title} set is not on this machine. Press Download in the inspector, run "
                f"`loopwright download {self.kind}`, or name a folder that holds its files."
            )
        return self.read(f"Full {self.title}", self.home())

    def summary(self) -> str:
        if self.folder:
            return Path(self.folder).name
        return "full set" if self.is_downloaded() else "not downloaded"


def mnist_like_files(name: str) -> list[RemoteFile]:
    from torchvision import datasets

    source = getattr(datasets, name)
    return [RemoteFile(file, md5, tuple(mirror + file for mirror in source.mirrors)) for file, md5 in source.resources]


class Mnist(Published):
    """Handwritten digits of 28×28 pixels. 10,000 come with Loopwright; the full set has 70,000."""

    kind = "mnist"
    title = "MNIST"

    source: Literal["auto", "starter", "full"] = parameter(
        "auto", "Without a folder: the bundled digits, the download, or the download if it is there."
    )

    @classmethod
    def remote_files(cls) -> list[RemoteFile]:
        return mnist_like_files("MNIST")

    def pinned(self) -> Self:
        if self.source != "auto" or self.folder:
            return self
        return self.changed(source="full" if self.is_downloaded() else "starter")

    def _uses_starter(self) -> bool:
        return not self.folder and self.pinned().source == "starter"

    def load(self) -> Dataset:
        if not self._uses_starter():
            return super().load()
        with np.load(loopwright_resources.STARTER_DIGITS) as digits:
            return hold_out("MNIST starter digits", digits["images"][:, None], digits["labels"].astype(np.int64))

    def summary(self) -> str:
        return "starter digits" if self._uses_starter() else super().summary()


def published_sets() -> dict[str, type[Published]]:
    return {kind: block for kind, block in catalogue().items() if issubclass(block, Published)}
