"""Rejects the samples whose trajectories do not settle (after Aithal et al. 2024)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count as naturals

import torch
from torch import Tensor

from loopwright.errors import LoopwrightError
from loopwright.models.ddpm.trajectories import Trajectories


@dataclass(frozen=True)
class Rejection:
    """A limit on unrest: the sum of a trajectory's symptoms, each over its usual size."""

    usual: Tensor
    limit: float

    @classmethod
    def calibrated(cls, symptoms: Tensor, share: float) -> "Rejection":
        """The rule that rejects this share of these trajectories."""
        if not 0 <= share < 1:
            raise LoopwrightError(f"The rejected share must be at least 0 and under 1; got {share}.")
        usual = symptoms.nanmedian(dim=0).values
        ordered = _unrest(symptoms, usual).sort().values
        return cls(usual, float(ordered[-1 - int(share * len(ordered))]) if share else math.inf)

    def keeps(self, symptoms: Tensor) -> Tensor:
        return _unrest(symptoms, self.usual) <= self.limit


def _unrest(symptoms: Tensor, usual: Tensor) -> Tensor:
    return (symptoms / usual).sum(1).nan_to_num(math.inf, math.inf)


class Sampler:
    """One series of trajectories, shared by every rejected share. Its first `pool` calibrate the rejection."""

    def __init__(self, denoise: Callable[[int], Trajectories], pool: int) -> None:
        self._denoise, self._pool = denoise, pool
        self._chunks: list[Trajectories] = []

    def _series(self) -> Iterator[Trajectories]:
        for index in naturals():
            if index == len(self._chunks):
                self._chunks.append(self._denoise(index))
            yield self._chunks[index]

    def _first(self, count: int, take: Callable[[Trajectories], Tensor]) -> Tensor:
        series, parts = self._series(), list[Tensor]()
        while not parts or sum(map(len, parts)) < count:
            parts.append(take(next(series)))
        return torch.cat(parts)[:count]

    def rejection(self, share: float) -> Rejection:
        return Rejection.calibrated(self._first(self._pool if share else 1, lambda chunk: chunk.symptoms), share)

    def samples(self, count: int, share: float) -> Tensor:
        """The first `count` that are kept."""
        rule = self.rejection(share)
        return self._first(count, lambda chunk: chunk.samples[rule.keeps(chunk.symptoms)])

    def paths(self, count: int, share: float) -> Tensor:
        """How the first of those came about."""
        chunk = next(self._series())
        return chunk.path[self.rejection(share).keeps(chunk.symptoms)][:count]
