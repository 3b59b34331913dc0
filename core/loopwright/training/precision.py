"""Chooses the precision of a run's forward and backward passes. All else stays in float32."""

from typing import Literal

import torch

from loopwright.models.model import Model
from loopwright.project.project import Precision


def choose_precision(wanted: Precision | Literal["auto"], model: Model, device: torch.device) -> Precision:
    """The choice takes no timing, so that one project on one machine always gets the same."""
    is_proven = model.suits_bfloat16() and not model.is_untried_in_bfloat16()
    if wanted != "auto":
        return wanted
    return "bfloat16" if device.type == "cpu" and cpu_has_bfloat16() and is_proven else "float32"


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))
