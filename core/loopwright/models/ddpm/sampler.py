"""Draws samples on fixed noise, and rejects those whose trajectory does not settle (Aithal et al. 2024)."""

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

if TYPE_CHECKING:
    from loopwright.models.ddpm.model import DdpmModel


@dataclass(frozen=True)
class Chunk:
    samples: Tensor
    unrest: Tensor  # (samples,): the variance of the predicted x₀ over the last steps
    path: Tensor  # (samples, times, ...)


class Sampler:
    def __init__(self, model: "DdpmModel", size: int, pool: int, frames: int, noise_scale: float) -> None:
        self._model, self._size, self._pool, self._frames, self._noise_scale = model, size, pool, frames, noise_scale
        self._chunks: dict[int, Chunk] = {}

    def chunk(self, index: int) -> Chunk:
        if index not in self._chunks:
            self._chunks[index] = self._denoise(index)
        return self._chunks[index]

    def _denoise(self, index: int) -> Chunk:
        model = self._model
        random = np.random.default_rng(index)
        classes = model.classes_of(random.integers(len(model.data.train), size=self._size))
        noise = random.standard_normal((self._size, *model.data.shape), np.float32)
        states, guesses = [torch.from_numpy(noise).to(model.device) * self._noise_scale], []
        for time, earlier in itertools.pairwise(model.schedule.times(model.block.sampler_steps)):
            guesses.append(model.guess_clean(states[-1], time, classes))
            states.append(model.schedule.step_back(states[-1], guesses[-1], time, earlier))
        unrest = torch.stack(guesses[-len(guesses) // 3 :]).var(0).flatten(1).mean(1).nan_to_num(math.inf, math.inf)
        frames = np.linspace(0, len(states) - 1, self._frames).round().astype(int)
        path = model.in_data_units(torch.stack([states[frame] for frame in frames], dim=1))
        return Chunk(path[:, -1].clone(), unrest, path if index == 0 else path[:0].clone())

    def limit(self, share: float) -> float:
        if not share:
            return math.inf
        unrest = torch.cat([self.chunk(index).unrest for index in range(math.ceil(self._pool / self._size))])
        return float(unrest.kthvalue(math.ceil((1 - share) * len(unrest))).values)

    def draw(self, count: int, share: float) -> tuple[Tensor, Tensor]:
        limit, kept = self.limit(share), list[Tensor]()
        while sum(map(len, kept)) < count:
            chunk = self.chunk(len(kept))
            kept.append(chunk.samples[chunk.unrest <= limit])
        first = self.chunk(0)
        return torch.cat(kept)[:count], first.path[first.unrest <= limit]
