"""The CycleGAN's networks. Shapes are (channels, height, width)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

Shape = tuple[int, ...]

SLOPE = 0.2
LEAK = 0.03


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


class Translator(nn.Module):
    """Resizes an image to the target's size, then repaints it: down by halves, one residual block, and up again."""

    def __init__(self, colours: int, target: Shape, widths: list[int], normalised: bool) -> None:
        super().__init__()
        self.resized = (colours, *target[1:])
        self.normalised = normalised

        def activation(width: int) -> list[nn.Module]:
            # One group for each channel is instance norm.
            return [*([nn.GroupNorm(width, width)] if normalised else []), nn.LeakyReLU(SLOPE, inplace=True)]

        self.layers = _padding(target, len(widths))
        for shallow, deep in pairwise([colours, *widths]):
            self.layers.extend([nn.Conv2d(shallow, deep, 4, 2, 1), *activation(deep)])
        self.layers.append(Residual(nn.Conv2d(deep, deep, 3, 1, 1), *activation(deep), nn.Conv2d(deep, deep, 3, 1, 1)))
        for deep, shallow in pairwise(reversed(widths)):
            self.layers.extend([nn.ConvTranspose2d(deep, shallow, 4, 2, 1), *activation(shallow)])
        self.layers.append(nn.ConvTranspose2d(widths[0], target[0], 4, 2, 1))

    def forward(self, images: Tensor) -> Tensor:
        _, height, width = self.resized
        resized = conform(images, self.resized)
        painted: Tensor = self.layers(resized)[..., :height, :width]
        if self.normalised:
            return torch.tanh(painted)
        painted = painted + conform(resized, painted.shape[1:])
        return painted + (1 - LEAK) * (painted.clamp(-1, 1) - painted)


def discriminator(shape: Shape, widths: list[int]) -> nn.Sequential:
    """Down by halves, to one score for the whole image."""
    layers = _padding(shape, len(widths))
    for shallow, deep in pairwise([shape[0], *widths]):
        layers.extend([nn.Conv2d(shallow, deep, 4, 2, 1), nn.LeakyReLU(SLOPE)])
    cells = math.prod(math.ceil(side / 2 ** len(widths)) for side in shape[1:])
    return layers.extend([nn.Flatten(), nn.Linear(widths[-1] * cells, 1)])


def _padding(shape: Shape, halvings: int) -> nn.Sequential:
    """Makes both sides divisible by 2 that many times."""
    rows, columns = (-side % 2**halvings for side in shape[1:])
    return nn.Sequential(*([nn.ReplicationPad2d((0, columns, 0, rows))] if rows or columns else []))
