"""Published image sets, from a folder or from torchvision's mirrors."""

import dataclasses
from pathlib import Path
from typing import ClassVar, Literal, Self

from loopwright.data import starter
from loopwright.data.dataset import DataBlock, Dataset
from loopwright.data.download import RemoteFile, download
from loopwright.data.idx import read_idx_folder
from loopwright.data.libsvm import read_usps_folder
from loopwright.diagram.block import catalogue
from loopwright.diagram.parameters import parameter
from loopwright.errors import LoopwrightError
from loopwright.files import data_folder
from loopwright.progress import Progress, silent

CLOTHES = ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot")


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

    def load(self, progress: Progress = silent) -> Dataset:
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


class WithFallback(Published):
    """A set that has something to offer offline."""

    fallback: ClassVar[str]
    """The `source` that needs no download."""

    source: str

    def read_fallback(self) -> Dataset:
        raise NotImplementedError

    def pinned(self) -> Self:
        if self.source != "auto" or self.folder:
            return self
        return self.changed(source="full" if self.is_downloaded() else self.fallback)

    def _falls_back(self) -> bool:
        return not self.folder and self.pinned().source == self.fallback

    def load(self, progress: Progress = silent) -> Dataset:
        return self.read_fallback() if self._falls_back() else super().load(progress)

    def summary(self) -> str:
        return f"{self.fallback} digits" if self._falls_back() else super().summary()


class Mnist(WithFallback):
    """Handwritten digits of 28×28 pixels. 10,000 come with Loopwright; the full set has 70,000."""

    kind = "mnist"
    title = "MNIST"
    fallback = "starter"

    source: Literal["auto", "starter", "full"] = parameter(
        "auto", "Without a folder: the bundled digits, the download, or the download if it is there."
    )
    starter_part: Literal["all", "half"] = parameter(
        "all", "All the bundled digits, or only the half that the stand-in for USPS is not made from."
    )

    @classmethod
    def remote_files(cls) -> list[RemoteFile]:
        return mnist_like_files("MNIST")

    def read_fallback(self) -> Dataset:
        return starter.first_half() if self.starter_part == "half" else starter.starter_digits()


class Usps(WithFallback):
    """Digits of 16×16 pixels from US mail, 9,298 in all. Until they are downloaded, restyled MNIST digits stand in."""

    kind = "usps"
    title = "USPS"
    fallback = "stand-in"
    file_count = 2

    source: Literal["auto", "stand-in", "full"] = parameter(
        "auto", "Without a folder: restyled MNIST digits, the download, or the download if it is there."
    )

    @classmethod
    def remote_files(cls) -> list[RemoteFile]:
        from torchvision.datasets import USPS

        return [RemoteFile(file, md5, (address,)) for address, file, md5 in USPS.split_list.values()]

    def read(self, name: str, folder: Path) -> Dataset:
        return read_usps_folder(name, folder)

    def read_fallback(self) -> Dataset:
        return starter.usps_stand_in()


class FashionMnist(Published):
    """70,000 grey pictures of clothes, in ten classes and the format of MNIST."""

    kind = "fashion-mnist"
    title = "Fashion-MNIST"

    @classmethod
    def remote_files(cls) -> list[RemoteFile]:
        return mnist_like_files("FashionMNIST")

    def read(self, name: str, folder: Path) -> Dataset:
        return dataclasses.replace(super().read(name, folder), classes=CLOTHES)


def published_sets() -> dict[str, type[Published]]:
    return {kind: block for kind, block in catalogue().items() if issubclass(block, Published)}
