"""A script's samples, as the arrays that a run folder holds."""

from typing import Any

import numpy as np
import torch

from loopwright.errors import LoopwrightError
from loopwright.project.run import Arrays

MOST_IMAGES, MOST_POINTS, LONGEST_SIDE = 64, 2000, 256


def as_arrays(samples: Any, real: Any = None) -> Arrays:
    given = torch.as_tensor(samples).detach()
    if given.ndim == 2 and given.shape[1] == 2 and len(given):
        points = _points(given)
        behind = points[:0] if real is None else _points(torch.as_tensor(real).detach().reshape(-1, 2))
        return {"points": points, "real": behind, "hallucinated": np.zeros(len(points), bool)}
    images = given[:MOST_IMAGES, None] if given.ndim == 3 else given[:MOST_IMAGES] if given.ndim else given
    if images.ndim == 4 and images.shape[1] not in (1, 3):
        images = images.movedim(-1, 1)
    if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.numel():
        raise LoopwrightError(
            f"Samples are images (count, 1 or 3, height, width) or points (count, 2); got {tuple(given.shape)}."
        )
    stride = -(-max(images.shape[2:]) // LONGEST_SIDE)
    images = images[..., ::stride, ::stride].cpu()
    if images.dtype != torch.uint8:
        images = images.float().nan_to_num(0, 0, 0)
        # 0 to 1, or −1 to 1 if any is negative, and wider only if they need it.
        low, high = min(float(images.min()), -1) if images.min() < 0 else 0, max(float(images.max()), 1)
        images = ((images - low) * (255 / (high - low))).round().byte()
    return {"images": images.numpy()}


def _points(given: torch.Tensor) -> Any:
    return given[:MOST_POINTS].float().cpu().numpy()
