"""Reads a folder of IDX files, the format of MNIST."""

import gzip
import math
import re
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from loopwright.data.dataset import Dataset, Labels, hold_out
from loopwright.errors import LoopwrightError


def read_idx(path: Path, dimensions: int) -> NDArray[np.uint8]:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise LoopwrightError(f"{path} is not a whole gzip file ({error}). Fetch it again.") from None
    start = 4 + 4 * dimensions
    if len(content) < start or content[:4] != bytes([0, 0, 8, dimensions]):
        raise LoopwrightError(f"{path} is not an IDX file of {dimensions}-dimensional bytes.")
    shape = np.frombuffer(content[4:start], ">u4").tolist()
    if len(content) - start != math.prod(shape):
        raise LoopwrightError(
            f"{path} is damaged: it should hold {math.prod(shape):,} values, but has {len(content) - start:,}."
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _find(folder: Path, split: str, content: str) -> Path | None:
    """Archivers and mirrors vary the case and the separators, and torchvision nests the files two folders deep."""
    name = re.compile(rf"{split}[-_.]{content}[-_.]idx\d[-_.]ubyte(\.gz)?", re.IGNORECASE)
    for pattern in ("*", "*/*", "*/*/*"):
        found = sorted(path for path in folder.glob(pattern) if name.fullmatch(path.name) and path.is_file())
        if len(homes := sorted({str(path.parent) for path in found})) > 1:
            raise LoopwrightError(f"Both {homes[0]} and {homes[1]} hold IDX files. Choose one of the two.")
        if found:
            return found[0]
    return None


def _read_split(folder: Path, split: str) -> tuple[NDArray[np.uint8], Labels | None] | None:
    images_path, labels_path = _find(folder, split, "images"), _find(folder, split, "labels")
    if images_path is None:
        return None
    images = read_idx(images_path, 3)[:, None]
    labels = read_idx(labels_path, 1).astype(np.int64) if labels_path else None
    if labels is not None and len(labels) != len(images):
        raise LoopwrightError(f"{labels_path} has {len(labels):,} labels for {len(images):,} images.")
    return images, labels


def read_idx_folder(name: str, folder: Path) -> Dataset:
    """The training split, with the test split held out. One split alone is divided."""
    if not folder.is_dir():
        raise LoopwrightError(f"The folder {folder} does not exist.")
    match [split for split in (_read_split(folder, "train"), _read_split(folder, "t10k")) if split]:
        case [(train, labels), (test, test_labels)]:
            description = f"{name}: {len(train):,} to train on, {len(test):,} held out"
            return Dataset(description, train, test, labels, test_labels)
        case [(images, labels)]:
            return hold_out(name, images, labels)
    raise LoopwrightError(f"{folder} has no train-images-idx3-ubyte or t10k-images-idx3-ubyte file, plain or .gz.")
