"""Chooses the precision of a run's forward and backward passes. All else stays in float32."""

import torch

from loopwright.errors import LoopwrightError
from loopwright.models.model import Model
from loopwright.project.project import Precision


def choose_precision(wanted: Precision | None, model: Model, device: torch.device) -> Precision:
    """None is `auto`. The choice takes no timing, so that one project on one machine always gets the same."""
    if wanted is None:
        return "bfloat16" if device.type == "cpu" and cpu_has_bfloat16() and model.suits_bfloat16() else "float32"
    if wanted == "bfloat16" and device.type == "cuda" and torch.cuda.get_device_capability(device) < (8, 0):
        raise LoopwrightError(
            f"The device {device} has no bfloat16. Set training.precision to float32, or use the CPU."
        )
    return wanted


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))
