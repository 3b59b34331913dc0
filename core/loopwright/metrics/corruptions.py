"""Ways to spoil real images, which the encoder learns to recognise.

Each takes a batch (n, C, H, W) in [-1, 1], in random order, and gives every image its own strength.
"""

from collections.abc import Callable

import torch
from torch import Generator, Tensor
from torch.nn import functional


def blend(images: Tensor, random: Generator) -> Tensor:
    return images.lerp(images.roll(1, dims=0), _strengths(images, 0.3, 0.5, random))


def splice(images: Tensor, random: Generator) -> Tensor:
    """Patches of one image in another: right in every detail, wrong as a whole."""
    return images.lerp(images.roll(1, dims=0), _patches(images, 4, 0.0, random))


def erase(images: Tensor, random: Generator) -> Tensor:
    background = images.flatten(2).median(dim=2).values[..., None, None]
    return images.lerp(background, _patches(images, 8, 0.2, random))


def blur(images: Tensor, random: Generator) -> Tensor:
    return _gaussian_blur(images, _strengths(images, 0.9, 2.5, random))


def warp(images: Tensor, random: Generator) -> Tensor:
    identity = torch.eye(2, 3).expand(len(images), 2, 3)
    grid = functional.affine_grid(identity, list(images.shape), align_corners=False)
    shifts = _smooth_noise(images, 2, 8, random) * _strengths(images, 0.07, 0.16, random)
    grid = grid + shifts.permute(0, 2, 3, 1)
    # The nearest pixel, since interpolation would give the warp away by its blur.
    return functional.grid_sample(images, grid, "nearest", "border", align_corners=False)


def stain(images: Tensor, random: Generator) -> Tensor:
    stains = functional.softshrink(_smooth_noise(images, images.shape[1], 10, random), 0.8)
    return (images + stains * _strengths(images, 0.7, 2.5, random)).clamp(-1, 1)


def speckle(images: Tensor, random: Generator) -> Tensor:
    noise = torch.randn(images.shape, generator=random)
    return (images + noise * _strengths(images, 0.2, 0.8, random)).clamp(-1, 1)


def fade(images: Tensor, random: Generator) -> Tensor:
    """Towards a flat image, whose level is anywhere from the image's darkest to its brightest."""
    darkest, brightest = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
    level = darkest.lerp(brightest, _strengths(images, -0.7, 1.0, random).clamp(min=0))
    return images.lerp(level, _strengths(images, 0.4, 1.1, random).clamp(max=1))


CORRUPTIONS: tuple[Callable[[Tensor, Generator], Tensor], ...] = (
    blend,
    splice,
    erase,
    blur,
    warp,
    stain,
    speckle,
    fade,
)


def jitter(images: Tensor, random: Generator) -> Tensor:
    """Changes too faint to see. Real and spoilt images both get them, so the encoder ignores them."""
    softened = _gaussian_blur(images, torch.tensor(0.5))
    images = images.lerp(softened, _strengths(images, -0.5, 1.0, random).clamp(min=0))
    noise = torch.randn(images.shape[1:], generator=random)  # one draw serves the batch, since draws are slow
    images *= _strengths(images, 0.95, 1.03, random)
    return images.addcmul_(noise, _strengths(images, -0.02, 0.05, random).clamp(min=0)).clamp_(-1, 1)


def _strengths(images: Tensor, low: float, high: float, random: Generator) -> Tensor:
    return torch.empty(len(images), 1, 1, 1).uniform_(low, high, generator=random)


def _smooth_noise(images: Tensor, channels: int, cells: int, random: Generator) -> Tensor:
    coarse = torch.randn(len(images), channels, cells, cells, generator=random)
    return functional.interpolate(coarse, images.shape[2:], mode="bilinear")


def _patches(images: Tensor, cells: int, threshold: float, random: Generator) -> Tensor:
    """A mask of soft-edged blobs. At threshold 0 they cover half of the image."""
    return torch.sigmoid(12 * (_smooth_noise(images, 1, cells, random) - threshold))


def _gaussian_blur(images: Tensor, sigmas: Tensor) -> Tensor:
    def weights(side: int) -> Tensor:  # as a matrix, so that each image can have its own sigma
        places = torch.arange(side)
        exponents = -0.5 * ((places[:, None] - places) / sigmas).square()
        return exponents.clamp(min=-20).softmax(dim=-1)  # smaller weights would be slow subnormal numbers

    return weights(images.shape[2]) @ images @ weights(images.shape[3]).mT
