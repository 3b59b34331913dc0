"""The forward process, and one step back through it."""

import math

import torch
from torch import Tensor, nn


class Schedule(nn.Module):
    """x_t = √ᾱ_t·x₀ + √(1 − ᾱ_t)·ε, for t from 0 (the data) to `length`, with β rising linearly."""

    signal: Tensor
    spread: Tensor

    def __init__(self, length: int, first_beta: float, last_beta: float) -> None:
        super().__init__()
        betas = torch.linspace(first_beta, last_beta, length, dtype=torch.float64)
        alpha_bars = torch.cat([betas.new_ones(1), (1 - betas).cumprod(0)])
        self.length = length
        self._alpha_bars: list[float] = alpha_bars.tolist()
        self.register_buffer("signal", alpha_bars.sqrt().float(), persistent=False)
        self.register_buffer("spread", (1 - alpha_bars).sqrt().float(), persistent=False)

    def shares(self, times: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
        """√ᾱ and √(1 − ᾱ), shaped to multiply a batch."""
        shape = (-1, *[1] * (like.ndim - 1))
        return self.signal[times].view(shape), self.spread[times].view(shape)

    def times(self, count: int) -> list[int]:
        """At most `count` steps back to 0. They shorten toward the end, where detail is settled."""
        return sorted({math.ceil(self.length * step**2 / count**2) for step in range(count + 1)}, reverse=True)

    def step_back(self, noisy: Tensor, clean: Tensor, time: int, earlier: int, fresh: Tensor | None = None) -> Tensor:
        """x at an earlier time, given a guess at x₀. With `fresh` noise it is DDPM's step, and without it DDIM's."""
        # x_s = √ᾱ_s·x₀ + √(1 − ᾱ_s − σ²)·ε + σ·z      (Song et al. 2021, equation 12)
        now, then = self._alpha_bars[time], self._alpha_bars[earlier]
        variance = 0.0 if fresh is None else (1 - then) / (1 - now) * (1 - now / then)
        kept = math.sqrt(max(1 - then - variance, 0) / (1 - now))
        moved = torch.add(kept * noisy, clean, alpha=math.sqrt(then) - kept * math.sqrt(now))
        return moved if fresh is None else moved.add_(fresh, alpha=math.sqrt(variance))
