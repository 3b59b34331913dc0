"""The top curvature of a network too large to keep a basis for. Only two directions are held at a time."""

import math

import numpy as np
import torch
from torch import Tensor

from loopwright.plant.rig import Rig
from loopwright.plant.subspace import Product

SETTLED = 0.01
"""A smaller rise ends the search. Without a basis, the errors of further differences would only pile up."""


def top_curvature(rig: Rig, product: Product, count: int, divisor: Tensor | None) -> float:
    """The largest eigenvalue of the Hessian over `divisor`, by Lanczos's recurrence in the divisor's inner product."""
    ((name, player),) = rig.players.items()
    earlier = player.gradient  # spare between steps
    direction = rig.gradients(rig.step)[1][name]
    if divisor is not None:
        direction /= divisor
    # Where training heads, with a little of every other direction in case it is at rest.
    earlier.normal_(generator=torch.Generator(earlier.device).manual_seed(0))
    direction.div_(_length(direction) + 1e-30).add_(earlier, alpha=0.05 / len(earlier) ** 0.5)
    direction /= _length(direction)
    diagonal: list[float] = []
    beside: list[float] = []
    size, carried, top = _length(direction, divisor), 0.0, -math.inf
    for _ in range(count):
        image = product(name, direction)[1][name]
        diagonal.append(float((direction * image).sum()) / size**2)
        before, top = top, float(np.linalg.eigvalsh(np.diag(diagonal) + np.diag(beside, -1))[-1])
        if len(diagonal) > 3 and top - before < SETTLED * abs(top):
            break
        if divisor is not None:
            image /= divisor
        image.sub_(direction, alpha=diagonal[-1]).sub_(earlier, alpha=carried)
        length, weighted = _length(image), _length(image, divisor)
        if weighted / size <= 1e-4 * max(map(abs, diagonal)):
            break  # the space is closed under the Hessian
        beside.append(weighted / size)
        earlier.copy_(direction)
        torch.div(image, length, out=direction)
        del image  # before the next one is made
        size, carried = weighted / length, beside[-1] * weighted / length / size
    return top


def _length(vector: Tensor, divisor: Tensor | None = None) -> float:
    squares = vector.square()  # `sum` adds in pairs, where `norm` loses digits over so many values
    return math.sqrt((squares if divisor is None else squares.mul_(divisor)).sum())
