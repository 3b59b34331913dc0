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
LEAST_CONTEXT = 128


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
        with torch.autocast(points.device.type, enabled=False):  # bfloat16 is too coarse for an angle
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


class Level(nn.Module):
    """One resolution of the U-Net, wrapped around all the coarser ones."""

    def __init__(self, channels: int, deeper: int, context: int, inner: nn.Module) -> None:
        super().__init__()
        self.before, self.after = Residual(channels, context), Residual(channels, context)
        self.shrink = nn.Conv2d(channels, deeper, 3, stride=2, padding=1)
        self.inner = inner
        self.grow = nn.ConvTranspose2d(deeper, channels, 2, stride=2)

    def forward(self, maps: Tensor, context: Tensor) -> Tensor:
        skip = self.before(maps, context)
        grown = self.grow(self.inner(self.shrink(skip), context))
        output: Tensor = self.after(skip + _cropped(grown, skip), context)
        return output


class Overview(nn.Module):
    """A dense layer over the coarsest maps. It sees the whole image, for far less work than attention."""

    def __init__(self, shape: tuple[int, ...], context: int) -> None:
        super().__init__()
        size = math.prod(shape)
        self.gather = nn.Sequential(nn.Flatten(), nn.LayerNorm(size), nn.Linear(size, 2 * context))
        self.shift = nn.Linear(context, 2 * context)
        self.scatter = nn.Sequential(nn.SiLU(), nn.Linear(2 * context, size), nn.Unflatten(1, shape))

    def forward(self, maps: Tensor, context: Tensor) -> Tensor:
        output: Tensor = maps + self.scatter(self.gather(maps) + self.shift(context))
        return output


class UNet(nn.Module):
    """With a `patch` of 2, squares of 2×2 pixels are first folded into channels, which quarters the work."""

    def __init__(self, shape: tuple[int, ...], width: int, classes: int, patch: int) -> None:
        super().__init__()
        colours, *sides = shape
        self.patch = patch
        folded, context = colours * patch**2, max(4 * width, LEAST_CONTEXT)
        halvings = max(math.ceil(math.log2(max(sides) / patch / COARSEST_SIDE)), 1)
        channels = [width, *[2 * width] * halvings]
        coarsest = (channels[-1], *(math.ceil(side / patch / 2**halvings) for side in sides))
        self.context = Context(context, classes)
        self.first = nn.Conv2d(folded, width, 3, padding=1)
        self.levels: nn.Module = Overview(coarsest, context)
        for deeper, finer in pairwise(reversed(channels)):
            self.levels = Level(finer, deeper, context, self.levels)
        self.last = nn.Sequential(nn.SiLU(), nn.Conv2d(width, folded, 3, padding=1), nn.PixelShuffle(patch))
        self.bypass = nn.Linear(context, colours)

    def forward(self, images: Tensor, levels: Tensor, labels: Tensor | None) -> Tensor:
        height, breadth = images.shape[2:]
        padded = functional.pad(images, (0, -breadth % self.patch, 0, -height % self.patch))
        maps = self.first(functional.pixel_unshuffle(padded, self.patch))  # (B, width, H/patch, W/patch)
        maps = maps.contiguous(memory_format=torch.channels_last)  # the CPU's convolutions are faster so
        context = self.context(levels, labels)
        # Much of the target is a multiple of the input, whose noise would otherwise fill the few channels.
        passed: Tensor = self.bypass(context)[:, :, None, None] * images
        return passed + _cropped(self.last(self.levels(maps, context)), images)


def _cropped(maps: Tensor, like: Tensor) -> Tensor:
    """An odd side comes back from a halving one too long."""
    return maps if maps.shape == like.shape else maps[:, :, : like.shape[2], : like.shape[3]]
