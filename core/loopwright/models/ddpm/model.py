"""The DDPM's loss, and the moving average of its weights."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from loopwright.data.dataset import Dataset, Labels
from loopwright.errors import LoopwrightError
from loopwright.metrics.reference import seeded_subset
from loopwright.models.batches import Batches, as_tensor
from loopwright.models.ddpm.block import NOISE_LEVELS, Ddpm
from loopwright.models.ddpm.examiner import DdpmExaminer
from loopwright.models.ddpm.networks import PointNet, UNet
from loopwright.models.ddpm.schedule import Schedule, cosine_betas, linear_betas
from loopwright.models.model import BFLOAT16_WORK, Examiner, Figures, Model
from loopwright.progress import Progress

PAPER_WIDTH = 128
IMAGES_FOR_CENTRE = 256

Batch = tuple[Tensor, Tensor | None]  # items, and their classes if the model is conditional


class DdpmModel(Model):
    """The paper's network predicts the noise ε.

    The quick one predicts v = √ᾱ·ε − √(1 − ᾱ)·x₀ (Salimans and Ho 2022), whose error is never magnified on the way
    to x₀, so that a few sampler steps are enough.
    """

    centre: Tensor
    scale: Tensor
    steps_taken: Tensor

    def __init__(self, block: Ddpm, data: Dataset) -> None:
        super().__init__()
        self.block, self.data, self.batches = block, data, Batches(data, block.batch)
        self._quick = block.network == "quick"
        self.schedule = Schedule(cosine_betas() if self._quick else linear_betas())
        self._classes = _numbered_labels(data) if block.conditional else None
        classes = 0 if self._classes is None else int(self._classes.max()) + 1
        self.denoiser: nn.Module
        if not data.is_images:
            self.denoiser = PointNet(8 * block.width if self._quick else PAPER_WIDTH, classes)
        elif self._quick:
            self.denoiser = UNet(data.shape, block.width, classes, patch=2)
        else:
            self.denoiser = UNet(data.shape, PAPER_WIDTH, classes, patch=1)
        self.average = copy.deepcopy(self.denoiser).requires_grad_(False)
        centre, scale = _centre_and_scale(data)
        self.register_buffer("centre", centre)
        self.register_buffer("scale", scale)
        self.register_buffer("steps_taken", torch.tensor(0))

    def players(self) -> dict[str, nn.Module]:
        return {"model": self.denoiser}

    def suits_bfloat16(self) -> bool:
        return self.data.is_images and (not self._quick or self.block.batch * self.block.width**2 >= BFLOAT16_WORK)

    def is_untried_in_bfloat16(self) -> bool:
        return not self._quick

    def draw(self, seed: int, step: int) -> Batch:
        items = (self.batches.items(seed, step, self.device) - self.centre) / self.scale
        return items, self.classes_of(self.batches.indices(seed, step))

    def classes_of(self, indices: NDArray[np.int64]) -> Tensor | None:
        """The classes of these training items, if the model is conditional."""
        return None if self._classes is None else torch.from_numpy(self._classes[indices]).to(self.device)

    def in_data_units(self, items: Tensor) -> Tensor:
        return items * self.scale + self.centre

    def loss(self, player: str, batch: Batch) -> Tensor:
        clean, classes = batch
        times, noise = self._draw_times(len(clean)), torch.randn_like(clean)
        signal, spread = self.schedule.shares(times, clean)
        output = self.denoiser(signal * clean + spread * noise, _level(signal, spread), classes)
        return nn.functional.mse_loss(output, signal * noise - spread * clean if self._quick else noise)

    def loss_form(self) -> object:
        return ()

    def _draw_times(self, count: int) -> Tensor:
        # One from each equal slice of the range, which steadies the loss.
        places = (torch.arange(count, device=self.device) + torch.rand(count, device=self.device)) / count
        if self._quick and not self.data.is_images:
            places = places.square()  # narrow modes show only through faint noise
        return (places * NOISE_LEVELS).ceil().long().clamp(1, NOISE_LEVELS)

    def guess_clean(self, noisy: Tensor, time: int, classes: Tensor | None) -> Tensor:
        """x₀ as the averaged weights predict it."""
        signal, spread = self.schedule.signal[time], self.schedule.spread[time]
        output: Tensor = self.average(noisy, _level(signal, spread), classes)
        clean = signal * noisy - spread * output if self._quick else (noisy - spread * output) / signal
        return clean.clamp(-1 - self.centre, 1 - self.centre) if self.data.is_images else clean

    def averages(self) -> list[Tensor]:
        return list(self.average.parameters())

    @torch.no_grad()
    def after_step(self, step: int) -> Figures:
        # A short memory at first, or the random first weights would linger.
        decay = min(self.block.averaging, (1 + step) / (10 + step))
        torch._foreach_lerp_(list(self.average.parameters()), list(self.denoiser.parameters()), 1 - decay)
        self.steps_taken.fill_(step)
        return {}

    def examiner(self, progress: Progress) -> Examiner:
        return DdpmExaminer(self, progress)


def _level(signal: Tensor, spread: Tensor) -> Tensor:
    return (spread / signal).log().flatten()


def _numbered_labels(data: Dataset) -> Labels:
    """From 0, without gaps."""
    if data.labels is None:
        raise LoopwrightError("it is set to be conditional, but the data has no labels. Turn 'conditional' off.")
    return np.unique(data.labels, return_inverse=True)[1].astype(np.int64)


def _centre_and_scale(data: Dataset) -> tuple[Tensor, Tensor]:
    """The noise levels suit data around 0, of about unit size. Images are that size already."""
    if data.is_images:
        images = as_tensor(data.train[seeded_subset(len(data.train), IMAGES_FOR_CENTRE)], torch.device("cpu"))
        return images.mean((0, 2, 3))[:, None, None], torch.tensor(1.0)
    points = torch.tensor(data.train, dtype=torch.float64)
    scale = points.var(0).mean().sqrt().float()
    if not 0 < scale < torch.inf:
        raise LoopwrightError("the training points must be finite, and not all the same.")
    return points.mean(0).float(), scale
