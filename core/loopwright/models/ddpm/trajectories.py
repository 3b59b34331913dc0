"""Runs the reverse process on fixed noise, and notes how each sample settles."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from loopwright.models.ddpm.block import NOISE_LEVELS
from loopwright.models.ddpm.schedule import times_back

if TYPE_CHECKING:
    from loopwright.models.ddpm.model import DdpmModel


@dataclass(frozen=True)
class Plan:
    chunk: int  # samples
    frames: int
    watched: float  # the share of the steps, counted from the end, in which the predicted x₀ should hold still


POINTS = Plan(chunk=1000, frames=12, watched=0.2)  # any earlier, and good points are still choosing their mode
IMAGES = Plan(chunk=64, frames=8, watched=0.8)  # an image's shape is settled early, and late steps only polish it


@dataclass(frozen=True)
class Trajectories:
    samples: Tensor  # (B, ...), in the data's units
    classes: Tensor | None  # (B,): what a conditional model was asked for
    symptoms: Tensor  # (B, kinds): each is larger for a sample that did not settle
    path: Tensor  # (B, frames, ...), from noise to sample. Only chunk 0 has frames.


class RunningVariance:
    """Welford's method, since hundreds of steps of large images would not fit in memory."""

    def __init__(self, like: Tensor) -> None:
        self._count, self._mean, self._squares = 0, torch.zeros_like(like), torch.zeros_like(like)

    def add(self, values: Tensor) -> None:
        self._count += 1
        offset = values - self._mean
        self._mean += offset / self._count
        self._squares += offset * (values - self._mean)

    def per_sample(self) -> Tensor:
        return self._squares.flatten(1).mean(1) / self._count


def denoise(model: "DdpmModel", chunk: int, steps: int, noise_scale: float | None) -> Trajectories:
    """One chunk of an endless, fixed series of samples.

    `noise_scale` multiplies the noise that each of DDPM's steps adds. None takes DDIM's steps, which add none.
    """
    plan = IMAGES if model.data.is_images else POINTS

    def noise_at(time: int) -> Tensor:
        return model.fixed_noise(plan.chunk, *model.data.shape, stream=chunk * (NOISE_LEVELS + 1) + time)

    classes = model.classes_of(np.random.default_rng(chunk).integers(len(model.data.train), size=plan.chunk))
    state = noise_at(NOISE_LEVELS)
    filmed = np.linspace(0, steps, plan.frames if chunk == 0 else 0).round()
    path = state[:, None].repeat_interleave(len(filmed), dim=1)
    wavering = RunningVariance(state)
    for done, (time, earlier) in enumerate(pairwise(times_back(steps)), start=1):
        noisy, guess = state, model.guess_clean(state, time, classes)
        fresh = None if noise_scale is None else noise_scale * noise_at(earlier)
        state = model.schedule.step_back(noisy, guess, time, earlier, fresh)
        for frame in np.flatnonzero(filmed == done):
            path[:, frame] = state
        if steps - done < max(plan.watched * steps, 2):
            wavering.add(guess)
    if model.data.is_images:
        # Over the image's own variance, or every bold image would look restless.
        symptoms = [wavering.per_sample() / state.flatten(1).var(1)]
    else:
        # A point that creeps toward a mode hardly wavers, but the last step still pulls hard at it.
        symptoms = [wavering.per_sample(), (model.schedule.signal[time] * state - noisy).square().mean(1)]
    return Trajectories(model.in_data_units(state), classes, torch.stack(symptoms, dim=1), model.in_data_units(path))
