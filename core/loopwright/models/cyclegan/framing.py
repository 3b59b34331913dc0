"""Brings an image into another set's frame.

MNIST leaves a wide margin and USPS none. Convolutions treat all places alike, so they are slow to learn a zoom,
and meanwhile fill the frame by drawing new strokes, which changes the class. The zoom is therefore measured
from the data, without labels. Photographs vary everywhere, so for them it comes close to plain resizing.
Likewise, between ink on white and ink on black, a game that has to find the inversion settles on outlines.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from loopwright.metrics.reference import seeded_subset

PIXELS_READ = 2**22
PLAIN_BACKGROUND = 96  # how far from mid-grey the median pixel lies, in a set drawn on black or on white
FAINTEST_VARIANCE = 1e-3  # so that a set of equal images counts as varying everywhere alike


class Framing(nn.Module):
    """Resamples so that the region where the source's images vary falls on the region where the target's do."""

    rows: Tensor
    columns: Tensor

    def __init__(self, source: NDArray[np.uint8], target: NDArray[np.uint8]) -> None:
        super().__init__()
        source, target = _some(source), _some(target)
        self.polarity = -1 if _background(source) * _background(target) < 0 else 1
        before, after = _variance(source), _variance(target)  # (H, W)
        self.register_buffer("rows", _resampling(before.sum(1), after.sum(1)))
        self.register_buffer("columns", _resampling(before.sum(0), after.sum(0)))

    def forward(self, images: Tensor) -> Tensor:
        return self.polarity * self.rows @ images @ self.columns.T


def _some(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return images[seeded_subset(len(images), max(PIXELS_READ // images[0].size, 2))]


def _background(images: NDArray[np.uint8]) -> int:
    """−1 for black, 1 for white, and 0 for anything else."""
    offset = float(np.median(images)) - 127.5
    return int(np.sign(offset)) if abs(offset) > PLAIN_BACKGROUND else 0


def _variance(images: NDArray[np.uint8]) -> Tensor:
    return torch.from_numpy(images.var(axis=0, dtype=np.float32).mean(axis=0)) + FAINTEST_VARIANCE


def _resampling(before: Tensor, after: Tensor) -> Tensor:
    """(after, before): linear interpolation that matches the centres and spreads of two profiles."""
    (old_centre, old_spread), (new_centre, new_spread) = _centre_and_spread(before), _centre_and_spread(after)
    stride = old_spread / new_spread
    places = (old_centre + stride * (torch.arange(len(after)) - new_centre)).clamp(0, len(before) - 1)
    # A tent as wide as the stride averages the pixels that shrinking would skip.
    weights = (1 - (places[:, None] - torch.arange(len(before))).abs() / stride.clamp(min=1)).clamp(min=0)
    return weights / weights.sum(1, keepdim=True)


def _centre_and_spread(profile: Tensor) -> tuple[Tensor, Tensor]:
    places, shares = torch.arange(len(profile)), profile / profile.sum()
    centre = (shares * places).sum()
    return centre, ((shares * (places - centre).square()).sum() + 1 / 12).sqrt()  # a pixel's own variance is 1/12
