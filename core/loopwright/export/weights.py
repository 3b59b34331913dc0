"""The trained weights, without the optimizers' memory."""

from pathlib import Path

from loopwright.diagram.parameters import shorten, suggest
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress, silent
from loopwright.project.checkpoint_file import CheckpointFile

_MODEL = "model/"


def networks(checkpoint: CheckpointFile) -> list[str]:
    """The model's parts that have weights of their own."""
    paths = [name.removeprefix(_MODEL).split(".") for name in checkpoint.names if name.startswith(_MODEL)]
    return sorted({path[0] for path in paths if len(path) > 1})


def save_weights(checkpoint: CheckpointFile, path: Path, network: str = "", progress: Progress = silent) -> None:
    """The state dict of the whole model, or of one of its networks or their parts."""
    prefix = _MODEL + (network and f"{network}.")
    names = {name.removeprefix(prefix): name for name in checkpoint.names if name.startswith(prefix)}
    if not names:
        raise LoopwrightError(f"The model has no network {shorten(network)}. {suggest(network, networks(checkpoint))}")
    checkpoint.copy(path, names, {"format": "pt", "step": str(checkpoint.step), "network": network}, progress)
