"""The forward process, and one step back through it."""

import math

import torch
from torch import Tensor, nn

from loopwright.models.ddpm.block import NOISE_LEVELS


def linear_betas() -> Tensor:
    """As in Kang et al. The last level still holds 13% of the signal."""
    return torch.linspace(1e-4, 0.02, NOISE_LEVELS, dtype=torch.float64)


def cosine_betas() -> Tensor:
    """Nichol and Dhariwal 2021. The cap keeps the last levels close together, and leaves 1% of the signal."""
    angles = (torch.linspace(0, 1, NOISE_LEVELS + 1, dtype=torch.float64) + 0.008) / 1.008 * math.pi / 2
    return (1 - (angles[1:].cos() / angles[:-1].cos()).square()).clamp(max=0.2)


def times_back(count: int) -> list[int]:
    """`count` steps from the last level to 0. They shorten toward the end, where detail is settled."""
    return [max(step, round(NOISE_LEVELS * (step / count) ** 2)) for step in range(count, -1, -1)]


class Schedule(nn.Module):
    """x_t = √ᾱ_t·x₀ + √(1 − ᾱ_t)·ε, where t = 0 is the data."""

    signal: Tensor
    spread: Tensor

    def __init__(self, betas: Tensor) -> None:
        super().__init__()
        alpha_bars = torch.cat([betas.new_ones(1), (1 - betas).cumprod(0)])
        self._alpha_bars: list[float] = alpha_bars.tolist()
        self.register_buffer("signal", alpha_bars.sqrt().float(), persistent=False)
        self.register_buffer("spread", (1 - alpha_bars).sqrt().float(), persistent=False)

    def shares(self, times: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
        """√ᾱ and √(1 − ᾱ), shaped to multiply a batch."""
        shape = (-1, *[1] * (like.ndim - 1))
        return self.signal[times].view(shape), self.spread[times].view(shape)

    def step_back(self, noisy: Tensor, clean: Tensor, time: int, earlier: int, fresh: Tensor | None = None) -> Tensor:
        """x at an earlier time, given a guess at x₀. With `fresh` noise it is DDPM's step, and without it DDIM's."""
        # x_s = √ᾱ_s·x₀ + √(1 − ᾱ_s − σ²)·ε + σ·z      (Song et al. 2021, equation 12)
        now, then = self._alpha_bars[time], self._alpha_bars[earlier]
        variance = 0.0 if fresh is None else (1 - then) / (1 - now) * (1 - now / then)
        kept = math.sqrt(max(1 - then - variance, 0) / (1 - now))
        moved = torch.add(kept * noisy, clean, alpha=math.sqrt(then) - kept * math.sqrt(now))
        return moved if fresh is None else moved.add_(fresh, alpha=math.sqrt(variance))
