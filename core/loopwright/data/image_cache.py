"""Decodes a folder once into a file that is then mapped, so that it need not fit in memory.

The file holds the pixels of the images that could be read, then one byte for each listed image: whether it could.
"""

import contextlib
import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np
from numpy.typing import NDArray

from loopwright.data.image_listing import Listing
from loopwright.data.pictures import read_picture
from loopwright.errors import LoopwrightError
from loopwright.files import cache_folder, replacing
from loopwright.progress import Progress

DECODER_VERSION = 1  # part of the cache key: raise it with any change to how images are read or ordered
KEPT_FORMS = 2  # a CycleGAN may read one folder in two ways
CHUNK = 16
THREADS = 4  # each holds one whole photograph

Decoded = tuple[NDArray[np.uint8], NDArray[np.bool_]]


@dataclass(frozen=True)
class Form:
    """How images are read."""

    side: int
    grey: bool
    background: str
    skip_broken: bool

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1 if self.grey else 3, self.side, self.side


def decoded(listing: Listing, names: Sequence[str], form: Form, progress: Progress) -> Decoded:
    """The pixels of the listed images, in the order of `names`, and which of them could be read."""
    home = cache_folder(f"images/{hashlib.sha256(os.fsencode(listing.folder.resolve())).hexdigest()[:16]}")
    current = f"v{DECODER_VERSION}-{listing.fingerprint}"
    path = home / f"{current}-{form.side}-{form.shape[0]}-{form.background}.pixels"
    task = f"Reading the images in {listing.folder.name}"
    with _locked(home, task, progress):
        found = _mapped(path, len(names), form)
        if found is None or not (form.skip_broken or found[1].all()):
            _prune(home, current)
            _write(path, _decode([listing.folder / name for name in names], form, task, progress))
            found = _mapped(path, len(names), form)
    assert found is not None
    return found


@contextlib.contextmanager
def _locked(home: Path, task: str, progress: Progress) -> Iterator[None]:
    """The window and a run may want the same folder at once. The second waits, and can be cancelled."""
    lock = filelock.FileLock(home.with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.1)
        except filelock.Timeout:
            progress(task, 0)
    try:
        yield
    finally:
        lock.release()


def _mapped(path: Path, listed: int, form: Form) -> Decoded | None:
    try:
        content = np.memmap(path, np.uint8, "r")
    except (OSError, ValueError):
        return None
    pixels, readable = content[:-listed], content[-listed:] == 1
    if len(readable) != listed or len(pixels) != readable.sum() * math.prod(form.shape):
        return None
    return pixels.reshape(-1, *form.shape), np.asarray(readable)


def _prune(home: Path, current: str) -> None:
    """Makes room: removes the caches of other listings, the drafts of killed readers, and the older forms."""
    forms = sorted(home.glob(f"{current}-*.pixels"), key=lambda path: -path.stat().st_mtime_ns)
    for path in set(home.iterdir()) - set(forms[: KEPT_FORMS - 1]):
        with contextlib.suppress(OSError):  # Windows keeps a file that is still mapped
            path.unlink()


def _decode(paths: Sequence[Path], form: Form, task: str, progress: Progress) -> Iterator[bytes]:
    """The content of a cache file, in parts."""

    def pixels(path: Path) -> bytes:
        try:
            return read_picture(path, form.side, form.grey, form.background).tobytes()
        except LoopwrightError as error:
            if form.skip_broken:
                return b""
            raise LoopwrightError(f"{error} Mend or remove it, or set 'broken' to skip.") from None

    readable = bytearray()
    with ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, len(paths), CHUNK):
            progress(task, start / len(paths))
            images = list(pool.map(pixels, paths[start : start + CHUNK]))
            readable.extend(map(bool, images))
            yield from images
    yield bytes(readable)


def _write(path: Path, parts: Iterator[bytes]) -> None:
    try:
        with replacing(path) as draft, draft.open("wb") as file:
            file.writelines(parts)
    except OSError as error:
        raise LoopwrightError(
            f"Cannot store the decoded images in {path.parent}: {error.strerror}. Make room, or choose a smaller size."
        ) from None
