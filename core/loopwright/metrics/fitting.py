"""Trains the small networks that judge samples."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def fit_in_one_cycle(
    network: nn.Module,
    draw_loss: Callable[[], Tensor],
    steps: int,
    peak_rate: float,
    rising_share: float,
    progress: Callable[[float], None],
) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, peak_rate, steps, pct_start=rising_share)
    for step in range(steps):
        progress(step / steps)
        optimizer.zero_grad()
        draw_loss().backward()
        optimizer.step()
        schedule.step()
