"""The denoisers. Each maps a noisy batch, its noise levels and its classes to a batch of the same shape."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVEL_WAVES = 16
POINT_WAVES = 32
GROUPS = 4
COARSEST_SIDE = 4


def _waves(angles: Tensor) -> Tensor:
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class Context(nn.Module):
    """Embeds the noise level and the class. A single row serves a whole batch."""

    frequencies: Tensor

    def __init__(self, size: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.logspace(-1, 0.5, LEVEL_WAVES), persistent=False)
        self.level = nn.Sequential(nn.Linear(2 * LEVEL_WAVES, size), nn.SiLU(), nn.Linear(size, size))
        self.label = nn.Embedding(classes, size) if classes else None

    def forward(self, levels: Tensor, labels: Tensor | None) -> Tensor:
        context = self.level(_waves(levels[:, None] * self.frequencies))  # (B, size)
        return functional.silu(context if self.label is None else context + self.label(labels))


class PointNet(nn.Module):
    """An MLP on Fourier features, without which it is slow to learn the sharp borders between modes."""

    directions: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("directions", 4 * torch.randn(2, POINT_WAVES))
        self.context = Context(width // 4, classes)
        self.shifts = nn.Linear(width // 4, width)
        self.first = nn.Linear(2 + 2 * POINT_WAVES, width)
        self.rest = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 2)
        )

    def forward(self, points: Tensor, levels: Tensor, labels: Tensor | None) -> Tensor:
        features = torch.cat([points, _waves(points @ self.directions)], dim=1)
        output: Tensor = self.rest(self.first(features) + self.shifts(self.context(levels, labels)))
        return output


class Residual(nn.Module):
    def __init__(self, channels: int, context: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(math.gcd(GROUPS, channels), channels)
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        self.shift = nn.Linear(context, channels)

    def forward(self, maps: Tensor, context: Tensor) -> Tensor:
        hidden = self.first(functional.silu(self.norm(maps))) + self.shift(context)[:, :, None, None]
        output: Tensor = maps + self.second(functional.silu(hidden))
        return output


class UNet(nn.Module):
    """Halves the image down to 4 pixels or fewer, where a dense layer sees all of it at once.

    With a `patch` of 2, squares of 2×2 pixels are folded into channels first, which quarters the work.
    """

    def __init__(self, shape: tuple[int, ...], width: int, classes: int, patch: int) -> None:
        super().__init__()
        colours, *sides = shape
        self.patch = patch
        halvings = max(math.ceil(math.log2(max(sides) / patch / COARSEST_SIDE)), 1)
        channels = [width, *[2 * width] * halvings]
        coarse = (channels[-1], *(math.ceil(side / patch / 2**halvings) for side in sides))
        context = 4 * width
        self.context = Context(context, classes)
        self.first = nn.Conv2d(colours * patch**2, width, 3, padding=1)
        self.descent, self.ascent = (nn.ModuleList(Residual(c, context) for c in channels[:-1]) for _ in range(2))
        self.halve = nn.ModuleList(nn.Conv2d(fine, deep, 3, 2, 1) for fine, deep in pairwise(channels))
        self.double_ = nn.ModuleList(nn.ConvTranspose2d(deep, fine, 2, 2) for fine, deep in pairwise(channels))
        self.gather = nn.Sequential(
            nn.Flatten(), nn.LayerNorm(math.prod(coarse)), nn.Linear(math.prod(coarse), 2 * context)
        )
        self.shift = nn.Linear(context, 2 * context)
        self.scatter = nn.Sequential(nn.SiLU(), nn.Linear(2 * context, math.prod(coarse)), nn.Unflatten(1, coarse))
        self.last = nn.Conv2d(width, colours * patch**2, 3, padding=1)

    def forward(self, images: Tensor, levels: Tensor, labels: Tensor | None) -> Tensor:
        height, breadth = images.shape[2:]
        context = self.context(levels, labels)
        padded = functional.pad(images, (0, -breadth % self.patch, 0, -height % self.patch))
        folded = functional.pixel_unshuffle(padded, self.patch)  # (B, C·patch², H/patch, W/patch)
        maps = self.first(folded.contiguous(memory_format=torch.channels_last)).contiguous(
            memory_format=torch.channels_last
        )
        skips = []
        for block, halve in zip(self.descent, self.halve, strict=True):
            skips.append(block(maps, context))
            maps = halve(skips[-1])
        maps = maps + self.scatter(self.gather(maps) + self.shift(context))
        for block, double in zip(reversed(self.ascent), reversed(self.double_), strict=True):
            skip = skips.pop()
            maps = block(skip + double(maps)[:, :, : skip.shape[2], : skip.shape[3]], context)
        return functional.pixel_shuffle(self.last(functional.silu(maps)), self.patch)[:, :, :height, :breadth]
