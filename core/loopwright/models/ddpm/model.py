"""The DDPM's loss, and the moving average of its weights."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from loopwright.data.dataset import Dataset
from loopwright.errors import LoopwrightError
from loopwright.metrics.reference import seeded_subset
from loopwright.models.batches import Batches, as_tensor
from loopwright.models.ddpm.block import Ddpm
from loopwright.models.ddpm.networks import PointNet, UNet
from loopwright.models.ddpm.schedule import Schedule
from loopwright.models.model import Examiner, Figures, Model
from loopwright.progress import Progress

NOISE_LEVELS, FIRST_BETA, LAST_BETA = 400, 1e-4, 0.02
PAPER_WIDTH = 128
SCALED_BY = 1000  # items

Batch = tuple[Tensor, Tensor | None]  # items, and their classes if the model is conditional


class DdpmModel(Model):
    centre: Tensor
    scale: Tensor
    steps_taken: Tensor

    def __init__(self, block: Ddpm, data: Dataset) -> None:
        super().__init__()
        self.block, self.data, self.batches = block, data, Batches(data, block.batch)
        self.schedule = Schedule(NOISE_LEVELS, FIRST_BETA, LAST_BETA)
        self._quick = block.network == "quick"
        self.classes = _classes(data) if block.conditional else None
        count = 0 if self.classes is None else int(self.classes.max()) + 1
        width = block.width if self._quick else PAPER_WIDTH
        self.denoiser = (
            UNet(data.shape, width, count, patch=2 if self._quick else 1)
            if data.is_images
            else PointNet(4 * width, count)
        )
        self.average = copy.deepcopy(self.denoiser).requires_grad_(False)
        centre, scale = _centre_and_scale(data)
        self.register_buffer("centre", centre)
        self.register_buffer("scale", scale)
        self.register_buffer("steps_taken", torch.tensor(0))

    def players(self) -> dict[str, nn.Module]:
        return {"model": self.denoiser}

    def draw(self, seed: int, step: int) -> Batch:
        items = (self.batches.items(seed, step, self.device) - self.centre) / self.scale
        return items, self.classes_of(self.batches.indices(seed, step))

    def classes_of(self, indices: np.ndarray) -> Tensor | None:
        return None if self.classes is None else torch.from_numpy(self.classes[indices]).to(self.device)

    def loss(self, player: str, batch: Batch) -> Tensor:
        clean, classes = batch
        # One time from each equal slice of the range, which steadies the loss.
        places = (torch.arange(len(clean), device=clean.device) + torch.rand(len(clean), device=clean.device)) / len(
            clean
        )
        if self._quick and not self.data.is_images:
            places = places.square()
        times = (places * NOISE_LEVELS).long().clamp(max=NOISE_LEVELS - 1) + 1
        signal, spread = self.schedule.shares(times, clean)
        noise = torch.randn_like(clean)
        output = self.denoiser(signal * clean + spread * noise, (spread / signal).log().flatten(), classes)
        return nn.functional.mse_loss(output, signal * noise - spread * clean if self._quick else noise)

    def guess_clean(self, noisy: Tensor, time: int, classes: Tensor | None) -> Tensor:
        """x₀ as the averaged weights predict it."""
        signal, spread = self.schedule.signal[time], self.schedule.spread[time]
        output: Tensor = self.average(noisy, (spread / signal).log()[None], classes)
        clean = signal * noisy - spread * output if self._quick else (noisy - spread * output) / signal
        return clean.clamp(-1 - self.centre, 1 - self.centre) if self.data.is_images else clean

    def in_data_units(self, items: Tensor) -> Tensor:
        return items * self.scale + self.centre

    @torch.no_grad()
    def after_step(self, step: int) -> Figures:
        # A short memory at first, or the random first weights would linger.
        decay = min(self.block.averaging, (1 + step) / (10 + step))
        torch._foreach_lerp_(list(self.average.parameters()), list(self.denoiser.parameters()), 1 - decay)
        self.steps_taken.fill_(step)
        return {}

    def examiner(self, progress: Progress) -> Examiner:
        from loopwright.models.ddpm.examiner import DdpmExaminer

        return DdpmExaminer(self, progress)


def _classes(data: Dataset) -> np.ndarray:
    """The labels, numbered from 0 without gaps."""
    if data.labels is None:
        raise LoopwrightError("it is set to be conditional, but the data has no labels. Turn 'conditional' off.")
    return np.unique(data.labels, return_inverse=True)[1]


def _centre_and_scale(data: Dataset) -> tuple[Tensor, Tensor]:
    """The last noise level keeps 13% of the signal, so only centred data ends up like the noise that sampling starts from."""
    items = as_tensor(data.train[seeded_subset(len(data.train), SCALED_BY)], torch.device("cpu"))
    if data.is_images:
        return items.mean((0, 2, 3))[:, None, None], torch.tensor(1.0)
    return items.mean(0), items.double().var(0).mean().sqrt().float()
