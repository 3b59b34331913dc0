"""`probe` and `tune` for a network in the user's own script."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

from loopwright.diagram.compiler import compile_block
from loopwright.diagram.program import Program
from loopwright.errors import LoopwrightError
from loopwright.optim.blocks.base import Optimizer
from loopwright.optim.recognition import optimizer_of, program_of
from loopwright.plant.pilots import Tuning
from loopwright.plant.probing import linearise_rig
from loopwright.plant.script_rig import PLAYER, ScriptRig
from loopwright.plant.trials import try_rates
from loopwright.plant.tuner import tune_rig

NOMINAL_RATE = 1e-3  # the limit is found as a factor on this, so that the optimizer's own rate has no say


class ProbedNetwork:
    """A network as it stood when it was probed. Training it further changes nothing here."""

    def __init__(self, rig: ScriptRig) -> None:
        self._rig = rig
        with rig.attached():
            self._found = linearise_rig(rig)
        self._limits: dict[Program, float] = {}

    @property
    def curvature(self) -> float:
        """The largest eigenvalue of the loss's Hessian."""
        return float(self._found.plant.modes(PLAYER, normalised=False)[0][-1])

    @property
    def cost(self) -> int:
        """How many gradients have been taken so far, trial steps included."""
        return self._rig.passes

    def critical_lr(self, optimizer: torch.optim.Optimizer) -> float:
        """The learning rate at which training diverges within 300 steps, with the optimizer's other settings.

        Unless the loss is quadratic, this takes up to 140 trial steps on a copy of the weights. The optimizer itself
        is only read.
        """
        program, factor = program_of(optimizer, NOMINAL_RATE)
        if program not in self._limits:
            self._rig.programs = {PLAYER: program}
            with self._rig.attached():
                plant = try_rates(self._rig, self._found)
            self._limits[program] = NOMINAL_RATE * plant.judge(plant.loop(self._rig.programs)).limits.divergence
        return self._limits[program] / factor


def probe(loss_fn: Callable[[], Tensor], params: Iterable[Tensor]) -> ProbedNetwork:
    """Measure a network. `loss_fn()` draws a batch and returns the scalar loss.

    Weights, buffers, gradients and the default random streams are left as they were.

    >>> weights = torch.ones(2, requires_grad=True)
    >>> plant = probe(lambda: (torch.tensor([1.0, 8.0]) * weights**2).sum() / 2, [weights])
    >>> round(plant.critical_lr(torch.optim.SGD([weights], lr=0.1)), 3)
    0.25
    """
    return ProbedNetwork(ScriptRig(loss_fn, params))


class Tuned:
    """The best candidate, with all that were tried in `pilots`."""

    def __init__(self, tuning: Tuning) -> None:
        self.pilots, self.runs = tuning.pilots, tuning.runs
        block = tuning.pilots[0].blocks[PLAYER]
        assert isinstance(block, Optimizer)
        self._block, self.lr = block, block.lr

    def optimizer(self, params: ParamsT) -> torch.optim.Optimizer:
        """The chosen optimizer, at the chosen rate, for these parameters."""
        return optimizer_of(self._block, params)

    def __repr__(self) -> str:
        return f"Tuned({self.pilots[0].label})"


def tune(make_model: Callable[[], nn.Module], loss_fn: Callable[[Any], Tensor], steps: int = 300) -> Tuned:
    """Choose an optimizer and its learning rate for a run of `steps`, at the cost of two such runs.

    `make_model()` gives a fresh network, and `loss_fn(model)` draws a batch and returns its loss.
    """
    with torch.random.fork_rng([]):
        model = make_model()
    if not isinstance(model, nn.Module):
        raise LoopwrightError(f"make_model must return a torch.nn.Module; got {type(model).__name__}.")
    rig = ScriptRig(lambda: loss_fn(model), model.parameters())
    with rig.attached():
        return Tuned(tune_rig(rig, lambda choice: {PLAYER: compile_block(choice[PLAYER])}, steps))
