"""Batches that depend on the seed and the step alone, so that a resumed run is the same run."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from loopwright.data.dataset import Dataset

RESIDENT_BYTES = 2**30


def as_tensor(items: NDArray[Any], device: torch.device) -> Tensor:
    """Points as they are, and images scaled to [−1, 1]."""
    return _scaled(torch.tensor(items, device=device))


def _scaled(items: Tensor) -> Tensor:
    return (items / 127.5).sub_(1) if items.dtype == torch.uint8 else items


def is_kept_on(device: torch.device, data: Dataset) -> bool:
    """A GPU gets a copy of all the data, unless that would crowd out the network."""
    return device.type != "cpu" and data.train.nbytes <= RESIDENT_BYTES


class Batches:
    """Each epoch goes through the data once, in an order of its own. A last short batch is left out."""

    def __init__(self, data: Dataset, size: int, stream: int = 0) -> None:
        self._data, self._size, self._stream = data, min(size, len(data.train)), stream
        self._shuffled_for: tuple[int, int] | None = None
        self._order = np.arange(0)
        self._resident: Tensor | None = None

    def indices(self, seed: int, step: int) -> NDArray[np.int64]:
        count = len(self._data.train)
        epoch, place = divmod(step, count // self._size)
        if self._shuffled_for != (seed, epoch):
            self._order = np.random.default_rng([seed, epoch, self._stream]).permutation(count)
            self._shuffled_for = seed, epoch
        return self._order[place * self._size : (place + 1) * self._size]

    def items(self, seed: int, step: int, device: torch.device) -> Tensor:
        indices = self.indices(seed, step)
        if not is_kept_on(device, self._data):
            return as_tensor(self._data.train[indices], device)
        if self._resident is None:
            self._resident = torch.tensor(self._data.train, device=device)
        return _scaled(self._resident.index_select(0, torch.from_numpy(indices).to(device)))
