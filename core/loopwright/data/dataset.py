"""What every data block gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.block import Block, Category, Port, PortType
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress, silent

Labels = NDArray[np.int64]
Split = tuple[NDArray[np.uint8], Labels | None]

MAX_HELD_OUT = 10_000
FEWEST_TO_TRAIN = 20  # hallucination cannot be measured against fewer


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
    classes: tuple[str, ...] | None = None
    """The name of each label. Without these, a label's name is its number."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.train.shape[1:])

    @property
    def is_images(self) -> bool:
        return len(self.shape) == 3


def shuffled(count: int) -> NDArray[np.int64]:
    """The fixed random order whose first items are held out."""
    return np.random.default_rng(0).permutation(count)


def held_out_count(count: int, one_in: int = 10) -> int:
    return min(count // one_in, MAX_HELD_OUT, max(count - FEWEST_TO_TRAIN, 1))


def split_at(held: int, name: str, items: NDArray[Any], labels: Labels | None = None) -> Dataset:
    """The first items are held out. Nothing is copied, so `items` may be a memory map."""
    split_labels = (None, None) if labels is None else (labels[held:], labels[:held])
    return Dataset(describe_split(name, len(items) - held, held), items[held:], items[:held], *split_labels)


def hold_out(name: str, items: NDArray[Any], labels: Labels | None = None, one_in: int = 10) -> Dataset:
    """Set aside a fixed random part of data that comes without a test split. Copies `items`."""
    order, held = shuffled(len(items)), held_out_count(len(items), one_in)
    return split_at(held, name, items[order], None if labels is None else labels[order])


def join_splits(name: str, splits: Sequence[Split]) -> Dataset:
    """A published training split with its test split held out. One split alone is divided."""
    if len(splits) == 1:
        return hold_out(name, *splits[0])
    (train, labels), (test, test_labels) = splits
    if train.shape[1:] != test.shape[1:]:
        raise LoopwrightError(f"The training and test images differ in size: {train.shape[2:]} and {test.shape[2:]}.")
    return Dataset(describe_split(name, len(train), len(test)), train, test, labels, test_labels)


def describe_split(name: str, train: int, held: int) -> str:
    return f"{name}: {train:,} to train on, {held:,} held out"


class DataBlock(Block):
    category = Category.DATA

    def inputs(self) -> tuple[Port, ...]:
        return ()

    def outputs(self) -> tuple[Port, ...]:
        return (Port("data", PortType.DATA),)

    def load(self, progress: Progress = silent) -> Dataset:
        """A block whose reading can take long reports on it, and so can be cancelled."""
        raise NotImplementedError

    def pinned(self) -> Self:
        """This block with every automatic choice made, so that a resumed run gets the same data."""
        return self
