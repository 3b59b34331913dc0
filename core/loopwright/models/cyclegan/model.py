"""The CycleGAN's losses. Of every pair here, the first reads set a and the second set b."""

import copy
import dataclasses

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from loopwright.data.dataset import Dataset
from loopwright.errors import LoopwrightError
from loopwright.models.batches import Batches, as_tensor
from loopwright.models.cyclegan import networks
from loopwright.models.cyclegan.block import CycleGan
from loopwright.models.cyclegan.examiner import Direction, TranslationExaminer
from loopwright.models.cyclegan.networks import PAPER_SIDE, conform
from loopwright.models.examiner import to_pixels
from loopwright.models.gan import game
from loopwright.models.model import Examiner, Figures
from loopwright.progress import Progress

SMALLEST_SIDE = 4
DIRECTIONS = ((0, 1), (1, 0))


class CycleGanModel(game.Game):
    def __init__(self, block: CycleGan, a: Dataset, b: Dataset) -> None:
        super().__init__(block)
        for port, data in zip(block.data_ports, (a, b), strict=True):
            if not data.is_images:
                raise LoopwrightError(f"a CycleGAN translates images, but input '{port}' gets {data.description}.")
            if min(data.shape[1:]) < SMALLEST_SIDE:
                raise LoopwrightError(f"the images at input '{port}' need at least {SMALLEST_SIDE} pixels a side.")
        paper = block.network == "paper"
        self.block = block
        self.data = [_at_paper_size(data) if paper else data for data in (a, b)]
        size = min(block.batch, len(a.train), len(b.train))  # some losses pair real and translated images
        self.batches = [Batches(data, size, stream) for stream, data in enumerate(self.data)]
        self.generators = nn.ModuleList(
            networks.paper_generator(source, target) if paper else networks.QuickGenerator(source, target, block.width)
            for source, target in (self.data, self.data[::-1])
        )
        self.discriminators = nn.ModuleList(
            networks.paper_discriminator(data) if paper else networks.QuickDiscriminator(data, block.width)
            for data in self.data
        )
        self.averaged = copy.deepcopy(self.generators).requires_grad_(False)
        self._translated: tuple[list[Tensor], list[Tensor]] | None = None  # a batch, and its translations

    def players(self) -> dict[str, nn.Module]:
        return {"discriminator": self.discriminators, "generator": self.generators}

    def gains_by_quick_layers(self, precision: str) -> bool:
        return self.block.network != "paper" or precision == "bfloat16"

    def suits_bfloat16(self) -> bool:
        return self.block.network == "paper"

    def is_untried_in_bfloat16(self) -> bool:
        return self.block.network == "paper"

    def draw(self, seed: int, step: int) -> list[Tensor]:
        return [batches.items(seed, step, self.device) for batches in self.batches]

    def loss(self, player: str, batch: list[Tensor]) -> Tensor:
        # The generators move last, so they can learn from the translations that the discriminators have just seen.
        kept, self._translated = self._translated, None
        if player == "generator" and kept and kept[0] is batch:
            translated = kept[1]
        else:
            translated = [generator(real) for generator, real in zip(self.generators, batch, strict=True)]
        if player != "generator" and torch.is_grad_enabled():
            self._translated = batch, translated
        loss = self._generator_loss if player == "generator" else self._discriminator_loss
        a_to_b, b_to_a = (loss(batch, translated[source], source, target) for source, target in DIRECTIONS)
        return a_to_b + b_to_a

    def _discriminator_loss(self, real: list[Tensor], translated: Tensor, source: int, target: int) -> Tensor:
        return game.discriminator_loss(self.rules, self.discriminators[target], real[target], translated.detach())

    def _generator_loss(self, real: list[Tensor], translated: Tensor, source: int, target: int) -> Tensor:
        loss = game.generator_loss(self.rules, self.discriminators[target], real[target], translated)
        return loss + self.block.cycle * l1_loss(self.generators[target](translated), real[source])

    def averages(self) -> list[Tensor]:
        return list(self.averaged.parameters())

    @torch.no_grad()
    def after_step(self, step: int) -> Figures:
        decay = min(self.block.averaging, step / (step + 9))  # a young average must not cling to the first weights
        torch._foreach_lerp_(self.averages(), list(self.generators.parameters()), 1 - decay)
        return {}

    def examiner(self, progress: Progress) -> Examiner:
        directions = [
            Direction(
                source=self.data[source],
                target=self.data[target],
                forth=self.averaged[source],
                back=self.averaged[target],
                discriminator=self.discriminators[target],
            )
            for source, target in DIRECTIONS
        ]
        return TranslationExaminer(directions, self.device, progress)


def _at_paper_size(data: Dataset) -> Dataset:
    shape = (data.shape[0], PAPER_SIDE, PAPER_SIDE)

    def resized(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
        parts = np.array_split(images, len(images) // 256 + 1)  # a memory map is never read whole
        return np.concatenate(
            [to_pixels(conform(as_tensor(part, torch.device("cpu")), shape).numpy()) for part in parts]
        )

    return dataclasses.replace(data, train=resized(data.train), held_out=resized(data.held_out))
