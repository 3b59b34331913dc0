"""A script's network in mid-training, for a glance."""

import contextlib
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, distributed

from loopwright.diagram.program import Program
from loopwright.plant.probing import glance
from loopwright.plant.reduction import Reduction
from loopwright.plant.script_rig import LossFn, ScriptRig, is_distributed


class OptimizerRig(ScriptRig):
    """Made anew for each glance, so that it holds no memory in between."""

    is_in_mid_run = True

    def __init__(
        self, optimizers: Mapping[str, torch.optim.Optimizer], losses: Mapping[str, LossFn], on_every_rank: bool
    ) -> None:
        self._optimizers, self._on_every_rank = optimizers, on_every_rank
        with self._thawed():
            super().__init__(losses, {name: parameters_of(optimizers[name]) for name in losses}, seed=0)

    @contextlib.contextmanager
    def _thawed(self) -> Iterator[None]:
        """GAN scripts often freeze one network while the other moves."""
        groups = map(parameters_of, self._optimizers.values())
        frozen = [one for group in groups if not any(one.requires_grad for one in group) for one in group]
        try:
            for parameter in frozen:
                parameter.requires_grad_(True)
            yield
        finally:
            for parameter in frozen:
                parameter.requires_grad_(False)

    def look(self, programs: dict[str, Program], step: int) -> Reduction:
        self.programs, self.step = programs, step
        with self._thawed(), self.attached():
            return glance(self)

    def remembered(self, player: str, memory: str) -> tuple[Tensor, int] | None:
        """A glance asks only for the mean square, which torch's Adams keep as `exp_avg_sq`."""
        own, steps = self.players[player], 0
        whole = torch.zeros_like(own.weights)
        for parameter, part in zip(own.parameters, whole.split([one.numel() for one in own.parameters]), strict=True):
            state = self._optimizers[player].state.get(parameter, {})
            held = (
                state["memory"][state["rows"][memory]] if memory in state.get("rows", {}) else state.get("exp_avg_sq")
            )
            if held is not None:
                part.copy_(held.reshape(-1))
                steps = max(steps, int(state["step"]))
        return whole, steps

    def gradients(self, step: int) -> tuple[Tensor, dict[str, Tensor]]:
        losses, gradients = super().gradients(step)
        for tensor in (losses, *gradients.values()) if self._on_every_rank else ():
            average_over_ranks(tensor)
        return losses, gradients


def parameters_of(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def average_over_ranks(tensor: Tensor) -> Tensor:
    if is_distributed():
        distributed.all_reduce(tensor)
        tensor /= distributed.get_world_size()
    return tensor
