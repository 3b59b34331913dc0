"""Torch's default random streams: the CPU's, and that of the device in use."""

from contextlib import AbstractContextManager

import torch


def seed_streams(device: torch.device, seed: int) -> None:
    """Like `torch.manual_seed`, which is too slow for every step because it visits every kind of device."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def forked_streams(device: torch.device) -> AbstractContextManager[None]:
    """Whatever is drawn within, the streams end as they began."""
    return torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type)
