"""Finds and chooses the device to train on."""

import torch

from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError


def available_devices() -> list[str]:
    """The fastest first."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    return [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def choose_device(name: str = "auto") -> torch.device:
    available = available_devices()
    wanted = {"auto": available[0], "cuda": "cuda:0"}.get(name.lower(), name.lower())
    if wanted not in available:
        raise LoopwrightError(f"There is no device {shorten(name)} here. Use auto or {', '.join(available)}.")
    return torch.device(wanted)
