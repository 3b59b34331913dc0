"""The GAN's networks."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from loopwright.data.dataset import Dataset
from loopwright.models.batches import Batches
from loopwright.models.examiner import SampleExaminer
from loopwright.models.gan import game
from loopwright.models.gan.block import Gan
from loopwright.models.gan.truncation import POOL, cluster_latents
from loopwright.models.model import BFLOAT16_WORK, Examiner, Figures
from loopwright.progress import Progress

TRUNCATIONS = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.2)
SLOPE = 0.2


def mlp(sizes: list[int], dropout: float = 0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for wide, narrow in pairwise(sizes[:-1]):
        layers += [nn.Linear(wide, narrow), nn.LeakyReLU(SLOPE), *([nn.Dropout(dropout)] if dropout else [])]
    return nn.Sequential(*layers, nn.Linear(sizes[-2], sizes[-1]))


def dcgan(latent: int, shape: tuple[int, ...], width: int) -> tuple[nn.Module, nn.Module]:
    """Radford et al. 2015, with as many halvings as bring the image down to 8 pixels or fewer."""
    colours, height, breadth = shape
    halvings = max(math.ceil(math.log2(max(height, breadth) / 8)), 1)
    channels = [colours, *(width * 2**level for level in range(halvings))]
    coarse = (channels[-1], math.ceil(height / 2**halvings), math.ceil(breadth / 2**halvings))
    extra_rows, extra_columns = -height % 2**halvings, -breadth % 2**halvings

    generator = nn.Sequential(nn.Linear(latent, math.prod(coarse)), nn.Unflatten(1, coarse))  # (B, C, h, w)
    discriminator = nn.Sequential()
    for deep, shallow in pairwise(reversed(channels)):
        generator.extend([nn.BatchNorm2d(deep), nn.ReLU(), nn.ConvTranspose2d(deep, shallow, 4, 2, 1)])
    if extra_rows or extra_columns:
        generator.append(nn.ZeroPad2d((0, -extra_columns, 0, -extra_rows)))
        discriminator.append(nn.ZeroPad2d((0, extra_columns, 0, extra_rows)))
    for shallow, deep in pairwise(channels):
        discriminator.extend([nn.Conv2d(shallow, deep, 4, 2, 1), nn.LeakyReLU(SLOPE)])
    discriminator.extend([nn.Flatten(), *mlp([math.prod(coarse), 8 * width, 1])])
    return generator.append(nn.Tanh()), discriminator


class GanModel(game.Game):
    def __init__(self, block: Gan, data: Dataset) -> None:
        super().__init__(block)
        self.block, self.data, self.batches = block, data, Batches(data, block.batch)
        self._centres: Tensor | None = None  # kept between the settings of one survey
        size = math.prod(data.shape)
        # The game is played on points of about unit radius, whatever units the data has.
        origin, unit = (0.0, 1.0) if data.is_images else (data.train.mean(axis=0), 2**0.5 * data.train.std(axis=0))
        self.origin = nn.Buffer(torch.tensor(origin))
        self.unit = nn.Buffer(torch.tensor(unit).clamp(min=1e-20))
        self.generator: nn.Module
        self.discriminator: nn.Module
        if block.network == "paper":
            self.latent = 100
            squash = nn.Tanh() if data.is_images else nn.Identity()
            self.generator = mlp([self.latent, 256, 512, 1024, size]).extend([squash, nn.Unflatten(1, data.shape)])
            self.discriminator = nn.Sequential(nn.Flatten(), *mlp([size, 1024, 512, 256, 1], dropout=0.3))
        elif data.is_images:
            self.latent = 32
            self.generator, self.discriminator = dcgan(self.latent, data.shape, block.width)
        else:
            self.latent, hidden = 8, [8 * block.width] * 3
            self.generator, self.discriminator = mlp([self.latent, *hidden, size]), mlp([size, *hidden, 1])

    def players(self) -> dict[str, nn.Module]:
        return {"discriminator": self.discriminator, "generator": self.generator}

    def suits_bfloat16(self) -> bool:
        block = self.block
        return self.data.is_images and (block.network == "paper" or block.batch * block.width**2 >= BFLOAT16_WORK)

    def is_untried_in_bfloat16(self) -> bool:
        return self.block.network == "paper"

    def draw(self, seed: int, step: int) -> Tensor:
        return (self.batches.items(seed, step, self.device) - self.origin) / self.unit

    def loss(self, player: str, batch: Tensor) -> Tensor:
        with torch.set_grad_enabled(player == "generator"):
            fake = self.generator(torch.randn(len(batch), self.latent, device=batch.device))
        loss = game.generator_loss if player == "generator" else game.discriminator_loss
        return loss(self.rules, self.discriminator, batch, fake)

    def after_step(self, step: int) -> Figures:
        self._centres = None
        return {}

    def sample(self, count: int, truncation: float = 1.0) -> Tensor:
        """Truncation below 1 pulls each latent to where the generator is safest and least varied."""
        latents = self.fixed_noise(max(count, POOL), self.latent)
        if truncation != 1:
            if self._centres is None or len(self._centres) != len(latents):
                self._centres = cluster_latents(latents, self._generate(latents))
            latents = self._centres.lerp(latents, truncation)
        return self.origin + self.unit * self._generate(latents[:count])

    def _generate(self, latents: Tensor) -> Tensor:
        return torch.cat([self.generator(part) for part in latents.split(250)])

    def examiner(self, progress: Progress) -> Examiner:
        return SampleExaminer(self.data, self.sample, [{"truncation": scale} for scale in TRUNCATIONS], progress)
