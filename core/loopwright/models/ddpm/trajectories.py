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

LATE_SHARE = 0.2  # of the steps. Any earlier, and good samples are still choosing their mode.
IMAGE_CHUNK, IMAGE_FRAMES = 64, 8
POINT_CHUNK, POINT_FRAMES = 1000, 12


@dataclass(frozen=True)
class Trajectories:
    samples: Tensor  # (B, ...), in the data's units
    classes: Tensor | None  # (B,): what a conditional model was asked for
    symptoms: Tensor  # (B, 2): the variance of the predicted x₀ over the late steps; the last step's squared pull
    path: Tensor  # (B, frames, ...), from noise to sample. Only chunk 0 has frames.


def denoise(model: "DdpmModel", chunk: int, steps: int, noise_scale: float | None) -> Trajectories:
    """One chunk of an endless, fixed series of samples.

    `noise_scale` multiplies the noise that each of DDPM's steps adds. None takes DDIM's steps, which add none.
    """
    size, frames = (IMAGE_CHUNK, IMAGE_FRAMES) if model.data.is_images else (POINT_CHUNK, POINT_FRAMES)

    def noise_at(time: int) -> Tensor:
        return model.fixed_noise(size, *model.data.shape, stream=chunk * (NOISE_LEVELS + 1) + time)

    classes = model.classes_of(np.random.default_rng(chunk).integers(len(model.data.train), size=size))
    filmed = np.linspace(0, steps, frames if chunk == 0 else 0).round().tolist()
    state = noise_at(NOISE_LEVELS)
    path, late_guesses = [state] * filmed.count(0), []
    for done, (time, earlier) in enumerate(pairwise(times_back(steps)), start=1):
        guess = model.guess_clean(state, time, classes)
        pull = model.schedule.signal[time] * guess - state
        fresh = noise_scale * noise_at(earlier) if noise_scale is not None else None
        state = model.schedule.step_back(state, guess, time, earlier, fresh)
        path += [state] * filmed.count(done)
        if steps - done < max(LATE_SHARE * steps, 2):
            late_guesses.append(guess)
    symptoms = torch.stack([torch.stack(late_guesses).var(0), pull.square()], dim=1).flatten(2).mean(2)
    film = torch.stack(path, dim=1) if path else state[:, None][:, :0]
    return Trajectories(model.in_data_units(state), classes, symptoms, model.in_data_units(film))
