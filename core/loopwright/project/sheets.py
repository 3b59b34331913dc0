"""Lays a run's images out as a table, the same for the window and for a PNG."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from loopwright.project.run import Arrays

TRANSLATION_ROWS = 6
"""How many of a CycleGAN's fit a panel or a figure."""


@dataclass(frozen=True)
class Sheet:
    """Cells are counted along the rows."""

    images: NDArray[np.uint8]  # (cells, channels, height, width)
    columns: int
    captions: tuple[str, ...] = ()
    hallucinated: frozenset[int] = frozenset()
    nearest: dict[int, tuple[int, list[int]]] = field(default_factory=dict)
    """For each generated cell: which of the model's data sets it imitates, and the nearest items in that."""

    @property
    def rows(self) -> int:
        return math.ceil(len(self.images) / self.columns)


def as_rgb(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(channels, height, width) to (height, width, 3)."""
    return np.ascontiguousarray(np.broadcast_to(image.transpose(1, 2, 0), (*image.shape[1:], 3)))


def backdrop(arrays: Arrays) -> NDArray[np.float32]:
    """The points that a plot frames: the real ones or, where a script gave none, the samples."""
    if len(arrays["real"]):
        return arrays["real"]
    finite = arrays["points"][np.isfinite(arrays["points"]).all(axis=1)]
    return finite if len(finite) and np.ptp(finite, axis=0).any() else np.array([[-1, -1], [1, 1], *finite], np.float32)


def sample_sheet(arrays: Arrays, most_rows: int | None = None) -> Sheet:
    """A square of images or, for a CycleGAN, rows of source, translation and reconstruction in both directions."""
    marked: dict[int, tuple[tuple[int, ...], int]]  # cell: its place in the arrays, and its data set
    if "translations" in arrays:
        triples = arrays["translations"][:, :most_rows]
        images, columns = triples.swapaxes(0, 1).reshape(-1, *triples.shape[3:]), 6
        captions: tuple[str, ...] = ("a", "to b", "back", "b", "to a", "back")
        marked = {6 * row + 3 * way + 1: ((way, row), 1 - way) for way, row in np.ndindex(triples.shape[:2])}
    else:
        images, captions = arrays["images"], ()
        columns = math.ceil(math.sqrt(len(images)))
        marked = {cell: ((cell,), 0) for cell in range(len(images))}
    if "hallucinated" not in arrays:
        return Sheet(images, columns, captions)
    return Sheet(
        images,
        columns,
        captions,
        frozenset(cell for cell, (place, _) in marked.items() if arrays["hallucinated"][place]),
        {cell: (data, arrays["nearest"][place].tolist()) for cell, (place, data) in marked.items()},
    )


def path_sheet(path: NDArray[np.uint8]) -> Sheet:
    """Each row is one sample on its way from noise."""
    times = path.shape[1]
    return Sheet(path.reshape(-1, *path.shape[2:]), times, ("noise", *[""] * (times - 2), "done"))


def comparison_sheet(sheet: Sheet, cell: int, real: NDArray[np.uint8]) -> Sheet:
    """One sample beside its nearest real images, which a CycleGAN may have had at another size."""
    pictures = (Image.fromarray(as_rgb(image)).resize(real.shape[:1:-1]) for image in (sheet.images[cell], *real))
    images = np.stack([np.asarray(picture).transpose(2, 0, 1) for picture in pictures])
    captions = ("sample", "nearest real", "second", "third")
    return Sheet(images, len(images), captions, frozenset({0} if cell in sheet.hallucinated else ()))
