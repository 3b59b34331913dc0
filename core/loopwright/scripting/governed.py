"""The governor around an optimizer whose gradients the script takes itself."""

import dataclasses
from typing import Any

import torch
from torch import Tensor, nn

from loopwright.optim.classes import BlockOptimizer
from loopwright.optim.recognition import program_of
from loopwright.plant.blocks import Governor
from loopwright.plant.divergence import DivergenceWatch
from loopwright.plant.governor import Governing, Record
from loopwright.plant.isolation import Isolation
from loopwright.plant.reduction import Reduction
from loopwright.plant.rig import Player, Reading, Rig, Snapshot, copied
from loopwright.plant.script_rig import LossFn
from loopwright.scripting.optimizer_rig import OptimizerRig, average_over_ranks, parameters_of


class GovernedSteps(Rig):
    """The weights stay the script's own, so its players hold none. All ranks read the same averages, and so decide
    alike."""

    def __init__(
        self, optimizer: BlockOptimizer, player: str, players: tuple[str, ...], loss_fn: LossFn, block: Governor
    ) -> None:
        super().__init__({name: Player([torch.zeros(0, requires_grad=True)]) for name in players}, {})
        self._optimizer, self._player, self._loss_fn = optimizer, player, loss_fn
        self._given_loss: float | None = None
        self._buffered: list[nn.Module] | None = None
        self._isolation = Isolation(self.device, loss_fn)
        # Damping is a term of a built-in GAN's loss, and a script's loss is its own.
        self.governing = Governing(self, {player: block.changed(damping=0)}, GovernedSteps._look)

    @property
    def device(self) -> torch.device:
        return parameters_of(self._optimizer)[0].device

    def advance(self, loss: float | None) -> None:
        self._given_loss, self.programs = loss, {self._player: program_of(self._optimizer)[0]}
        self.governing.take_step()

    def _look(self) -> Reduction:
        rig = OptimizerRig({self._player: self._optimizer}, {self._player: self._loss_fn}, on_every_rank=True)
        try:
            return rig.look(self.programs, self.step)
        finally:
            self.passes += rig.passes

    def take_step(self) -> Reading:
        gradients = [one.grad.to_dense() for one in parameters_of(self._optimizer) if one.grad is not None]
        readings = [float(nn.utils.get_total_norm(gradients))]
        if len(self.players) == 1:  # a game is judged by its gradient
            readings.append(
                self._measure_loss() if self._given_loss is None else torch.as_tensor(self._given_loss).item()
            )
        norm, *loss = average_over_ranks(torch.tensor(readings, device=self.device)).tolist()
        self._optimizer.update(self.gains.get(self._player, 1))
        self.step += 1
        return Reading(dict(zip([self._player], loss, strict=False)), {self._player: norm}, None, {})

    def _measure_loss(self) -> float:
        with self._isolation.apart(), torch.enable_grad():  # a loss may take gradients of its own, as a penalty does
            self._isolation.seed(self.step)
            return self._loss_fn().item()

    def buffers(self) -> list[Tensor]:
        if self._buffered is None:
            self._measure_loss()
            self._buffered = self._isolation.buffered
        return [buffer for module in self._buffered for buffer in module.buffers(recurse=False)]

    def _moving_tensors(self) -> list[Tensor]:
        return [*parameters_of(self._optimizer), *self.buffers()]

    def snapshot(self) -> Snapshot:
        states = (self._optimizer.state.get(parameter, {}) for parameter in parameters_of(self._optimizer))
        tensors = [tensor.detach().clone() for tensor in self._moving_tensors()]
        return Snapshot(tensors, {str(index): copied(state) for index, state in enumerate(states)})

    @torch.no_grad()
    def restore(self, snapshot: Snapshot) -> None:
        parameters, count = parameters_of(self._optimizer), len(snapshot.states)  # a group may have been added since
        for tensor, kept in zip([*parameters[:count], *self.buffers()], snapshot.tensors, strict=True):
            tensor.copy_(kept)
        for parameter, state in zip(parameters, snapshot.states.values(), strict=False):
            steps = self._optimizer.state[parameter].get("step", 0)  # schedules keep to the run's own count
            self._optimizer.state[parameter] = copied(state) | {"step": steps}

    def state_dict(self) -> dict[str, Any]:
        good = self.governing.good
        return {
            "step": self.step,
            "record": _plain(dataclasses.asdict(self.governing.record)),
            "watch": dataclasses.asdict(self.watch),
            "good": good and dict(vars(good)),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        saved = _plain(saved)
        self.step, self.watch = saved["step"], DivergenceWatch(**saved["watch"])
        self.governing.record, self.governing.good = (
            Record(**saved["record"]),
            saved["good"] and Snapshot(**saved["good"]),
        )


def _plain(value: Any) -> Any:
    """A copy without NumPy's floats, which `torch.load` refuses."""
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else float(value) if isinstance(value, float) else value
