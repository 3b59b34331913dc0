"""The live margin and forecast of a script's run."""

import contextlib
import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from torch.optim import Optimizer

from loopwright.diagram.compiler import compile_block
from loopwright.errors import LoopwrightError, NotFinite
from loopwright.optim.blocks.adam import Adam
from loopwright.optim.recognition import program_of
from loopwright.plant.controllers import controller_at
from loopwright.plant.forecast import FEWEST, MOST, forecast
from loopwright.plant.isolation import advances_an_iterator
from loopwright.plant.script_rig import LossFn
from loopwright.scripting.optimizer_rig import OptimizerRig
from loopwright.scripting.wired import WiredOptimizer
from loopwright.training.live import probe_event

_ADVICE = "Let it use the batch at hand, as in `lambda: criterion(model(x), y)`."


class RecentLosses:
    """Each player's latest unbroken stretch, since a forecast needs every step."""

    def __init__(self) -> None:
        self._losses: dict[str, deque[float]] = {}
        self._steps: dict[str, int] = {}

    def add(self, player: str, step: int, loss: float) -> None:
        if self._steps.get(player) != step - 1:
            self._losses[player] = deque(maxlen=MOST)
        self._losses[player].append(loss)
        self._steps[player] = step

    def up_to(self, step: int) -> dict[str, deque[float]]:
        return {player: kept for player, kept in self._losses.items() if self._steps[player] == step}

    @property
    def have_diverged(self) -> bool:
        return not all(math.isfinite(kept[-1]) for kept in self._losses.values())


def prepare(optimizers: Iterable[Optimizer], loss_fns: Iterable[LossFn]) -> None:
    """Refuses what cannot be probed, before any batch is taken."""
    if any(map(advances_an_iterator, loss_fns)):
        raise LoopwrightError(f"loss_fn would take batches from an iterator. {_ADVICE}")
    for optimizer in optimizers:
        program_of(optimizer)
    # Loads the libraries now, or the first probe would seem to cost a second.
    _ = controller_at(compile_block(Adam()), 0, 1, 1).curvature_limit
    forecast(np.ones(FEWEST), FEWEST)


def look(
    optimizers: Mapping[str, Optimizer], loss_fns: Mapping[str, LossFn], losses: RecentLosses, step: int
) -> dict[str, Any] | None:
    """The event for the log. None if the run has diverged, which its losses will show."""
    if losses.have_diverged:
        return None
    programs = {}
    for name, optimizer in optimizers.items():
        program, factor = program_of(optimizer)
        programs[name] = program.scaled(factor * (optimizer.gain if isinstance(optimizer, WiredOptimizer) else 1))
    with contextlib.suppress(NotFinite, np.linalg.LinAlgError):
        rig = OptimizerRig(optimizers, {name: loss_fns[name] for name in optimizers}, on_every_rank=False)
        if not rig.draws_again:
            raise LoopwrightError(f"loss_fn has taken batches that cannot be put back. {_ADVICE}")
        return probe_event(rig.look(programs, step), programs, losses.up_to(step), step)
    return None
