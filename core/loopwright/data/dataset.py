"""What every data block gives."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.block import Block, Category, Port, PortType

Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Dataset:
    """Images as uint8 (count, channels, height, width), or points as float32 (count, 2)."""

    description: str
    train: NDArray[Any]
    held_out: NDArray[Any]
    """Never trained on. Its score is the floor of the hallucination measure."""
    labels: Labels | None = None
    held_out_labels: Labels | None = None
    modes: NDArray[np.float32] | None = None
    """The centres of a Gaussian mixture, whose support is then known exactly."""
    sigma: float | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.train.shape[1:])

    @property
    def is_images(self) -> bool:
        return len(self.shape) == 3


def hold_out(name: str, items: NDArray[Any], labels: Labels | None = None) -> Dataset:
    """Set aside a fixed random tenth of data that comes without a test split."""
    order = np.random.default_rng(0).permutation(len(items))
    held, kept = np.split(order, [min(len(items) // 10, 10_000)])
    split_labels = (None, None) if labels is None else (labels[kept], labels[held])
    return Dataset(
        f"{name}: {len(kept):,} to train on, {len(held):,} held out", items[kept], items[held], *split_labels
    )


class DataBlock(Block):
    category = Category.DATA

    def inputs(self) -> tuple[Port, ...]:
        return ()

    def outputs(self) -> tuple[Port, ...]:
        return (Port("data", PortType.DATA),)

    def load(self) -> Dataset:
        raise NotImplementedError

    def pinned(self) -> Self:
        """This block with every automatic choice made, so that a resumed run gets the same data."""
        return self
