"""Trains the small networks that judge samples."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


def fit_in_one_cycle(
    network: nn.Module,
    draw_loss: Callable[[], Tensor],
    steps: int,
    peak_rate: float,
    rising_share: float,
    progress: Callable[[float], None],
) -> None:
    """As `AdamW` under `OneCycleLR`. Making either imports torch's compiler, which would hold up a run for seconds."""
    weights = list[Tensor](network.parameters())
    means, squares = ([torch.zeros_like(one) for one in weights] for _ in range(2))
    counts, peak = [torch.zeros(()) for _ in weights], rising_share * steps - 1
    for step in range(steps):
        progress(step / steps)
        if step <= peak:
            rates, momenta, share = (peak_rate / 25, peak_rate), (0.95, 0.85), step / peak
        else:
            rates, momenta, share = (peak_rate, peak_rate / 25 / 1e4), (0.85, 0.95), (step - peak) / (steps - 1 - peak)
        lr, beta1 = (end + (start - end) / 2 * (math.cos(math.pi * share) + 1) for start, end in (rates, momenta))
        network.zero_grad()
        draw_loss().backward()
        gradients = [one.grad for one in weights if one.grad is not None]
        with torch.no_grad():
            adamw(
                *(weights, gradients, means, squares),
                max_exp_avg_sqs=[],
                state_steps=counts,
                fused=True,
                amsgrad=False,
                beta1=beta1,
                beta2=0.999,
                lr=lr,
                weight_decay=0.01,
                eps=1e-8,
                maximize=False,
            )
