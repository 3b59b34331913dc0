"""Which files of a folder are images, and which class each belongs to."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from loopwright.data.dataset import Labels
from loopwright.data.folders import check_folder
from loopwright.data.pictures import IMAGE_SUFFIXES
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress

SPLIT_FOLDERS = {"train", "test", "val", "valid", "validation"}


@dataclass(frozen=True)
class Listing:
    folder: Path
    images: list[str]
    """Paths from the folder, with forward slashes, in the same order on every system."""
    strays: Counter[str]
    """How many other files there are, by suffix."""
    fingerprint: str
    """Changes when an image is added, removed, renamed or edited."""


def list_images(folder: Path, progress: Progress) -> Listing:
    check_folder(folder)
    stamps, strays = {}, Counter[str]()
    try:
        for number, (name, entry) in enumerate(_walk(folder, "", frozenset())):
            if number % 1000 == 0:
                progress(f"Looking through {folder.name}", 0)
            suffix = PurePath(entry.name).suffix.lower()
            if suffix in IMAGE_SUFFIXES and "/." not in f"/{name}":  # hidden ones are thumbnails and macOS's sidecars
                status = entry.stat(follow_symlinks=entry.is_file())
                stamps[name] = status.st_size, status.st_mtime_ns
            else:
                strays["hidden" if "/." in f"/{name}" else suffix or "no suffix"] += 1
    except OSError as error:
        raise LoopwrightError(f"Cannot read {error.filename}: {error.strerror}.") from None
    fingerprint = hashlib.sha256(repr(sorted(stamps.items())).encode()).hexdigest()
    return Listing(folder, sorted(stamps), strays, fingerprint[:16])


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Follows links to folders, except those that lead in a circle."""
    if (real := folder.resolve()) in ancestors:
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from _walk(Path(entry), f"{prefix}{entry.name}/", ancestors | {real})
            else:
                yield prefix + entry.name, entry


def label_by_subfolder(images: Sequence[str]) -> tuple[Labels, tuple[str, ...]] | None:
    """The class is the first subfolder in which the images differ, passing over such as `train` and `test`."""
    homes = [[part for part in name.split("/")[:-1] if part.lower() not in SPLIT_FOLDERS] for name in images]
    for names in zip(*homes, strict=False):
        classes, labels = np.unique(names, return_inverse=True)
        if len(classes) > 1:
            return labels.astype(np.int64), tuple(classes.tolist())
    return None
