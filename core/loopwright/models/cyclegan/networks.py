"""The CycleGAN's networks. Shapes are (channels, height, width)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from loopwright.data.dataset import Dataset
from loopwright.models.cyclegan.framing import Framing
from loopwright.models.gan.model import SLOPE, mlp

Shape = tuple[int, ...]

LEAK = 0.03
GLANCE = 8  # the side at which a whole image is taken in
PAPER_SIDE = 16
PAPER_WIDTHS = (64, 128, 256)


def conform(images: Tensor, shape: Shape) -> Tensor:
    """The same pictures at another size, and in grey or colour."""
    if images.shape[1] != shape[0]:
        images = images.mean(1, keepdim=True).expand(-1, shape[0], -1, -1)
    if images.shape[2:] != shape[1:]:
        images = functional.interpolate(images, shape[1:], mode="bilinear", antialias=True)
    return images


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.change = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.change(features)
        return features + change


class Pose(nn.Module):
    """Shifts, scales and shears each image by amounts that it learns (Jaderberg et al. 2015), starting from none."""

    def __init__(self, colours: int) -> None:
        super().__init__()
        self.hidden, self.amounts = nn.Linear(colours * GLANCE**2, 32), nn.Linear(32, 6)
        for parameter in self.amounts.parameters():
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor) -> Tensor:
        glance = functional.adaptive_avg_pool2d(images, GLANCE).flatten(1)
        hidden = functional.leaky_relu(self.hidden(glance - glance.mean(1, keepdim=True)), SLOPE)
        bounded = torch.tanh(self.amounts(hidden) / 2) / 2  # so that an image cannot be mirrored
        affine = torch.eye(2, 3, device=images.device) + bounded.view(-1, 2, 3)
        grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
        return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


class QuickGenerator(nn.Module):
    """Moves an image into the target's frame, and adds a learnt change. So it starts by keeping the content."""

    def __init__(self, source: Dataset, target: Dataset, width: int) -> None:
        super().__init__()
        self.shape = target.shape
        self.framing = Framing(source.train, target.train)
        self.pose = Pose(source.shape[0])
        self.painter = _hourglass(source.shape[0], (width, 2 * width), self.shape[0], normalised=False)

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):  # bfloat16 is too coarse for a place in the image
            moved = self.pose(self.framing(images))
        _, height, width = self.shape
        change: Tensor = self.painter(functional.pad(moved, (0, -width % 4, 0, -height % 4)))  # it halves twice
        painted = conform(moved, self.shape) + change[..., :height, :width]
        # A tanh saturates on black backgrounds and never recovers. This limit keeps a little slope beyond ±1.
        return painted.clamp(-1, 1).lerp(painted, LEAK)


class QuickDiscriminator(nn.Module):
    """Scores each patch, for its texture, and the whole image, for its shape. Both count equally."""

    def __init__(self, data: Dataset, width: int) -> None:
        super().__init__()
        colours, *sides = data.shape
        cells = [min(side // 4, GLANCE) for side in sides]
        self.features = _halvings(colours, (width, 2 * width), normalised=False)
        self.patches = nn.Sequential(
            nn.Conv2d(2 * width, 2 * width, 1), nn.LeakyReLU(SLOPE), nn.Conv2d(2 * width, 1, 1)
        )
        self.whole = nn.Sequential(nn.Flatten(), *mlp([2 * width * math.prod(cells), 4 * width, 1]))
        if max(sides) // 4 > GLANCE:
            self.whole.insert(0, nn.AdaptiveAvgPool2d((cells[0], cells[1])))

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images)
        patches = self.patches(features).flatten(1)
        return torch.cat([patches, self.whole(features).expand_as(patches)], dim=1)


def paper_generator(source: Dataset, target: Dataset) -> nn.Module:
    return _hourglass(source.shape[0], PAPER_WIDTHS, target.shape[0], normalised=True).append(nn.Tanh())


def paper_discriminator(data: Dataset) -> nn.Module:
    features = PAPER_WIDTHS[-1] * (PAPER_SIDE // 2 ** len(PAPER_WIDTHS)) ** 2
    return _halvings(data.shape[0], PAPER_WIDTHS, normalised=False).extend([nn.Flatten(), nn.Linear(features, 1)])


def _activation(width: int, normalised: bool) -> list[nn.Module]:
    instance_norm = [nn.GroupNorm(width, width)] if normalised else []
    return [*instance_norm, nn.LeakyReLU(SLOPE, inplace=True)]


def _halvings(colours: int, widths: Shape, normalised: bool) -> nn.Sequential:
    layers = nn.Sequential()
    for shallow, deep in pairwise([colours, *widths]):
        layers.extend([nn.Conv2d(shallow, deep, 4, 2, 1), *_activation(deep, normalised)])
    return layers


def _hourglass(colours_in: int, widths: Shape, colours_out: int, normalised: bool) -> nn.Sequential:
    """Down by halves, through one residual block, and up again."""
    layers, deep = _halvings(colours_in, widths, normalised), widths[-1]
    layers.append(
        Residual(nn.Conv2d(deep, deep, 3, 1, 1), *_activation(deep, normalised), nn.Conv2d(deep, deep, 3, 1, 1))
    )
    for deep, shallow in pairwise(reversed(widths)):
        layers.extend([nn.ConvTranspose2d(deep, shallow, 4, 2, 1), *_activation(shallow, normalised)])
    return layers.append(nn.ConvTranspose2d(widths[0], colours_out, 4, 2, 1))
