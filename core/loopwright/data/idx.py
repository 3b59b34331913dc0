"""Reads a folder of IDX files, the format of MNIST."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from loopwright.data.dataset import Dataset, Split, join_splits
from loopwright.data.folders import find_file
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
    return find_file(folder, rf"{split}[-_.]{content}[-_.]idx\d[-_.]ubyte(\.gz)?")  # archivers vary the separators


def _read_split(folder: Path, split: str) -> Split | None:
    images_path, labels_path = _find(folder, split, "images"), _find(folder, split, "labels")
    if images_path is None:
        return None
    images = read_idx(images_path, 3)[:, None]
    labels = read_idx(labels_path, 1).astype(np.int64) if labels_path else None
    if labels is not None and len(labels) != len(images):
        raise LoopwrightError(f"{labels_path} has {len(labels):,} labels for {len(images):,} images.")
    return images, labels


def read_idx_folder(name: str, folder: Path) -> Dataset:
    splits = [split for prefix in ("train", "t10k") if (split := _read_split(folder, prefix))]
    if not splits:
        raise LoopwrightError(f"{folder} has no train-images-idx3-ubyte or t10k-images-idx3-ubyte file, plain or .gz.")
    return join_splits(name, splits)
