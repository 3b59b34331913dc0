"""The CycleGAN's networks. Shapes are (channels, height, width)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from loopwright.data.dataset import Dataset
from loopwright.models.cyclegan.framing import Framing

Shape = tuple[int, ...]

SLOPE = 0.2
LEAK = 0.03
PAPER_WIDTHS = (64, 128, 256)


def conform(images: Tensor, shape: Shape) -> Tensor:
    """The same pictures at another size, and in grey or colour."""
    if images.shape[1] != shape[0]:
        images = images.mean(1, keepdim=True).expand(-1, shape[0], -1, -1)
    if images.shape[2:] != shape[1:]:
        images = functional.interpolate(images, shape[1:], mode="bilinear", antialias=True)
    return images


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)
        return features + change


class QuickGenerator(nn.Module):
    """Brings an image into the target's frame, and adds a learnt change. So it starts by keeping the content."""

    def __init__(self, source: Dataset, target: Dataset, width: int) -> None:
        super().__init__()
        self.shape = target.shape
        self.framing = Framing(source.train, target.train)
        self.padding = _padding(self.shape, 2)
        self.painter = _hourglass(source.shape[0], (width, 2 * width), self.shape[0], normalised=False)

    def forward(self, images: Tensor) -> Tensor:
        framed = self.framing(images)
        change: Tensor = self.painter(self.padding(framed))[..., : self.shape[1], : self.shape[2]]
        painted = conform(framed, self.shape) + change
        # A tanh saturates on black backgrounds and never recovers. This limit keeps a little slope beyond ±1.
        return painted.clamp(-1, 1).lerp(painted, LEAK)


def paper_generator(source: Dataset, target: Dataset) -> nn.Module:
    return _hourglass(source.shape[0], PAPER_WIDTHS, target.shape[0], normalised=True).append(nn.Tanh())


def discriminator(shape: Shape, widths: Shape) -> nn.Module:
    """Down by halves, to one score for the whole image."""
    layers = _padding(shape, len(widths))
    for shallow, deep in pairwise([shape[0], *widths]):
        layers.extend([nn.Conv2d(shallow, deep, 4, 2, 1), nn.LeakyReLU(SLOPE)])
    cells = math.prod(math.ceil(side / 2 ** len(widths)) for side in shape[1:])
    return layers.extend([nn.Flatten(), nn.Linear(widths[-1] * cells, 1)])


def _hourglass(colours_in: int, widths: Shape, colours_out: int, normalised: bool) -> nn.Sequential:
    """Down by halves, through one residual block, and up again."""

    def activation(width: int) -> list[nn.Module]:
        instance_norm = [nn.GroupNorm(width, width)] if normalised else []
        return [*instance_norm, nn.LeakyReLU(SLOPE, inplace=True)]

    layers = nn.Sequential()
    for shallow, deep in pairwise([colours_in, *widths]):
        layers.extend([nn.Conv2d(shallow, deep, 4, 2, 1), *activation(deep)])
    layers.append(Residual(nn.Conv2d(deep, deep, 3, 1, 1), *activation(deep), nn.Conv2d(deep, deep, 3, 1, 1)))
    for deep, shallow in pairwise(reversed(widths)):
        layers.extend([nn.ConvTranspose2d(deep, shallow, 4, 2, 1), *activation(shallow)])
    return layers.append(nn.ConvTranspose2d(widths[0], colours_out, 4, 2, 1))


def _padding(shape: Shape, halvings: int) -> nn.Sequential:
    """Makes both sides divisible by 2 that many times."""
    rows, columns = (-side % 2**halvings for side in shape[1:])
    return nn.Sequential(*([nn.ZeroPad2d((0, columns, 0, rows))] if rows or columns else []))
