"""Reads the USPS digits from LIBSVM text: on each line a label from 1 to 10, then `index:value` for each pixel."""

import bz2
import contextlib
import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np

from loopwright.data.dataset import Dataset, Split, join_splits
from loopwright.data.folders import find_file
from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError
from loopwright.files import cache_folder, write_atomically

SIDE = 16
PIXELS = SIDE * SIDE
READER_VERSION = 1  # part of the cache key


def read_usps_folder(name: str, folder: Path) -> Dataset:
    paths = [path for pattern in (r"usps(\.bz2)?", r"usps\.t(\.bz2)?") if (path := find_file(folder, pattern))]
    if not paths:
        raise LoopwrightError(f"{folder} has no usps or usps.t file, plain or .bz2.")
    return join_splits(name, [read_usps(path) for path in paths])


def read_usps(path: Path) -> Split:
    """Parsing takes seconds, so the result is cached by the file's content."""
    content = path.read_bytes()
    cached = cache_folder("usps") / f"v{READER_VERSION}-{hashlib.sha256(content).hexdigest()[:32]}.npz"
    with contextlib.suppress(OSError, EOFError, ValueError, zipfile.BadZipFile):  # not made yet, or damaged
        arrays = np.load(io.BytesIO(cached.read_bytes()))
        return arrays["images"], arrays["labels"]
    if path.suffix.lower() == ".bz2":
        try:
            content = bz2.decompress(content)
        except (OSError, ValueError) as error:
            raise LoopwrightError(f"{path} is not a whole bzip2 file ({error}). Fetch it again.") from None
    if b"\0" in content:
        raise LoopwrightError(f"{path} is not UTF-8 text. Fetch it again.")
    digits = []
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        if fields := line.partition("#")[0].split():
            try:
                digits.append((_pixels(fields[1:]), _digit(fields[0])))
            except LoopwrightError as error:
                raise LoopwrightError(f"{path}, line {number}: {error} Fetch the file again.") from None
    if not digits:
        raise LoopwrightError(f"{path} holds no digits. Fetch it again.")
    values = np.array([pixels for pixels, _ in digits], np.float32).reshape(-1, 1, SIDE, SIDE)
    images = ((values + 1) / 2 * 255).astype(np.uint8)  # rounded down, as torchvision does
    labels = np.array([digit for _, digit in digits], np.int64)
    np.savez(stored := io.BytesIO(), images=images, labels=labels)
    with contextlib.suppress(OSError):  # a full disk only costs the next reader its head start
        write_atomically(cached, stored.getvalue())
    return images, labels


def _digit(field: str) -> int:
    with contextlib.suppress(ValueError):
        return range(1, 11).index(float(field))  # type: ignore[arg-type]
    raise LoopwrightError(f"the label {shorten(field)} should be the digit plus one, from 1 to 10.")


def _pixels(fields: list[str]) -> list[float]:
    """The format leaves out zeros, so a line may be short. One that ends early has been cut."""
    pixels, place = [0.0] * PIXELS, 0
    for field in fields:
        index, _, text = field.partition(":")
        try:
            previous, place, value = place, int(index), float(text)
        except ValueError:
            raise LoopwrightError(f"{shorten(field)} should have the form index:value, as in 7:-0.5.") from None
        if not (previous < place <= PIXELS and -1 <= value <= 1):
            raise LoopwrightError(f"{shorten(field)} should have a rising index up to {PIXELS}, and a value within ±1.")
        pixels[place - 1] = value
    if place <= PIXELS - SIDE:
        raise LoopwrightError(f"it stops at pixel {place} of {PIXELS}.")
    return pixels
