"""A checkpoint holds the weights, the controllers' memory, and every parameter as it stood at that step."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch

from loopwright.errors import LoopwrightError
from loopwright.files import write_atomically
from loopwright.optim.update import State
from loopwright.plant.divergence import Diverged, DivergenceWatch
from loopwright.plant.governor import Record
from loopwright.plant.rig import Snapshot
from loopwright.project.checkpoint_file import reading
from loopwright.project.project import Precision
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import RunFolder
from loopwright.training.trainer import Trainer


def save_checkpoint(trainer: Trainer, folder: RunFolder) -> None:
    """Raises `Diverged` rather than store a state that cannot be trained on."""
    tensors = {f"model/{name}": tensor for name, tensor in trainer.model.state_dict().items()}
    tensors |= _memories({name: player.state for name, player in trainer.players.items()}, "controller")
    if good := trainer.governing.good:
        tensors |= {f"governor/tensors/{index}": tensor for index, tensor in enumerate(good.tensors)}
        tensors |= _memories(good.states, "governor/controller")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise Diverged(f"Diverged at step {trainer.step}: the weights or their optimizer's state are not finite.")
    state = {
        "values": trainer.project.values(paths=False),  # paths stay in the one file that a move rewrites
        "step": trainer.step,
        "seconds": trainer.seconds,
        "precision": trainer.precision,
        "divergence": dataclasses.asdict(trainer.watch),
        "governor": dataclasses.asdict(trainer.governing.record),
    }
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    content = safetensors.torch.save(copies, {"loopwright": json.dumps(state)})
    write_atomically(folder.checkpoint_file(trainer.step), content)


def _memories(states: Mapping[str, State], prefix: str) -> dict[str, torch.Tensor]:
    return {
        f"{prefix}/{player}/{memory}": state["memory"][row]
        for player, state in states.items()
        for memory, row in state.get("rows", {}).items()
    }


def load_checkpoint(folder: RunFolder, step: int, device: torch.device) -> Trainer:
    path = folder.checkpoint_file(step)
    with reading(path, "pt") as (file, state):
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        values, seconds = dict(state["values"]), float(state["seconds"])
        watch, record = DivergenceWatch(**state["divergence"]), Record(**state["governor"])
        precision: Precision = "bfloat16" if state.get("precision") == "bfloat16" else "float32"
    trainer = Trainer(open_project(folder.project_file).with_values(values), device, precision=precision)
    trainer.step, trainer.seconds, trainer.watch = step, seconds, watch
    trainer.governing.record = record
    trainer.governing.apply()
    _restore(trainer, tensors, path)
    return trainer


def _restore(trainer: Trainer, tensors: dict[str, torch.Tensor], path: Path) -> None:
    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

    def state_of(name: str, prefix: str) -> State:
        memories, weights = under(f"{prefix}/{name}/"), trainer.players[name].weights
        memory = weights.new_empty(len(memories), len(weights))
        for row, stored in zip(memory, memories.values(), strict=True):
            row.copy_(stored)
        return {"step": trainer.step, "rows": {key: row for row, key in enumerate(memories)}, "memory": memory}

    try:
        trainer.model.load_state_dict(under("model/"))
        for name, player in trainer.players.items():
            player.state = state_of(name, "controller")
        if good := under("governor/tensors/"):
            states = {name: state_of(name, "governor/controller") for name in trainer.players}
            trainer.governing.good = Snapshot([good[key].to(trainer.device) for key in sorted(good, key=int)], states)
    except RuntimeError:
        raise LoopwrightError(f"The checkpoint {path} does not fit the model. Has the data changed?") from None
