"""A checkpoint holds the weights, the controllers' memory, and every parameter as it stood at that step."""

import dataclasses
import json
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from loopwright.errors import LoopwrightError
from loopwright.files import write_atomically
from loopwright.plant.divergence import Diverged, DivergenceWatch
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import RunFolder
from loopwright.training.trainer import Trainer


def save_checkpoint(trainer: Trainer, folder: RunFolder) -> None:
    """Raises `Diverged` rather than store a state that cannot be trained on."""
    tensors = {f"model/{name}": tensor for name, tensor in trainer.model.state_dict().items()}
    for name, player in trainer.players.items():
        for memory, row in player.state.get("rows", {}).items():
            tensors[f"controller/{name}/{memory}"] = player.state["memory"][row]
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise Diverged(f"Diverged at step {trainer.step}: the weights or their optimizer's state are not finite.")
    state = {
        "values": trainer.project.values(paths=False),  # paths stay in the one file that a move rewrites
        "step": trainer.step,
        "seconds": trainer.seconds,
        "divergence": dataclasses.asdict(trainer.watch),
    }
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    content = safetensors.torch.save(copies, {"loopwright": json.dumps(state)})
    write_atomically(folder.checkpoint_file(trainer.step), content)


def load_checkpoint(folder: RunFolder, step: int, device: torch.device) -> Trainer:
    path = folder.checkpoint_file(step)
    try:
        with safetensors.safe_open(path, "pt") as file:
            state = json.loads(file.metadata()["loopwright"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        values, watch = dict(state["values"]), DivergenceWatch(**state["divergence"])
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise LoopwrightError(f"Cannot read the checkpoint {path}: {error}") from None
    trainer = Trainer(open_project(folder.project_file).with_values(values), device)
    trainer.step, trainer.seconds, trainer.watch = step, state["seconds"], watch
    _restore(trainer, tensors, path)
    return trainer


def _restore(trainer: Trainer, tensors: dict[str, torch.Tensor], path: Path) -> None:
    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

    try:
        trainer.model.load_state_dict(under("model/"))
        for name, player in trainer.players.items():
            memories = under(f"controller/{name}/")
            memory = player.weights.new_empty(len(memories), len(player.weights))
            for row, stored in zip(memory, memories.values(), strict=True):
                row.copy_(stored)
            rows = {memory_name: row for row, memory_name in enumerate(memories)}
            player.state = {"step": trainer.step, "rows": rows, "memory": memory}
    except RuntimeError:
        raise LoopwrightError(f"The checkpoint {path} does not fit the model. Has the data changed?") from None
