"""Batches that depend on the seed and the step alone, so that a resumed run is the same run."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from loopwright.data.dataset import Dataset


def as_tensor(items: NDArray[Any], device: torch.device) -> Tensor:
    """Points as they are, and images scaled to [−1, 1]."""
    tensor = torch.tensor(items, device=device)
    return tensor / 127.5 - 1 if tensor.dtype == torch.uint8 else tensor


class Batches:
    """Each epoch goes through the data once, in an order of its own. A last short batch is left out."""

    def __init__(self, data: Dataset, size: int, stream: int = 0) -> None:
        self._data, self._size, self._stream = data, min(size, len(data.train)), stream
        self._shuffled_for: tuple[int, int] | None = None
        self._order = np.arange(0)

    def indices(self, seed: int, step: int) -> NDArray[np.int64]:
        count = len(self._data.train)
        epoch, place = divmod(step, count // self._size)
        if self._shuffled_for != (seed, epoch):
            self._order = np.random.default_rng([seed, epoch, self._stream]).permutation(count)
            self._shuffled_for = seed, epoch
        return self._order[place * self._size : (place + 1) * self._size]

    def items(self, seed: int, step: int, device: torch.device) -> Tensor:
        return as_tensor(self._data.train[self.indices(seed, step)], device)
