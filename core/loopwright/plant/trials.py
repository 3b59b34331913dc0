"""Where training really diverges, from a few short trial runs.

Curvature moves with the weights, so the linear limit can be far from the real one, in either direction.
"""

import copy
import math
import statistics
from typing import NamedTuple

import torch

from loopwright.plant.divergence import GRADIENT_GROWTH, Diverged
from loopwright.plant.measured import MeasuredPlant
from loopwright.plant.probing import Findings, linearise_rig, sharpest_directions
from loopwright.plant.reduction import ReducedLoop
from loopwright.plant.rig import Rig
from loopwright.progress import Progress, silent

HORIZON = 300
"""A rate is past the limit if a run diverges within this many steps."""
BUDGET = 140
SHORT = 20
RECOVERABLE_GROWTH = {False: 1.6, True: 6}
"""A run recovers from a loss this many times its start. A controller that normalises takes bounded steps, and so
recovers from more."""


class Trial(NamedTuple):
    gain: float
    steps: int
    diverged: bool


def probe_rig(rig: Rig, progress: Progress = silent) -> MeasuredPlant:
    return try_rates(rig, linearise_rig(rig, progress=progress), progress)


def try_rates(rig: Rig, found: Findings, progress: Progress = silent) -> MeasuredPlant:
    """`found`, with what trial runs add to it. The rig is left as it was."""
    began, loop = rig.passes, MeasuredPlant(found.plant, 0).loop(rig.programs)
    fatal_pushes = None
    with rig.borrowed():
        quadratic = _is_quadratic(rig, found, loop)
        if not quadratic and all(controller.push for controller in loop.controllers.values()):
            trials = _Trials(rig, loop, progress)
            trials.bracket(2 * loop.margin if 0 < loop.margin < math.inf else 1.0)
            limit = trials.limit()
            fatal_pushes = {name: (one.normalises, limit * one.push) for name, one in loop.controllers.items()}
    return MeasuredPlant(found.plant, found.cost + rig.passes - began, fatal_pushes, quadratic)


def _is_quadratic(rig: Rig, found: Findings, loop: ReducedLoop) -> bool:
    """Whether a long way off, on another batch, the curvature is the same. The linear limit is then exact."""
    name, controller = next(iter(loop.controllers.items()))
    if loop.is_game or controller.linearised or not rig.replays or rig.is_large:
        return False
    weights, direction = rig.players[name].weights, sharpest_directions(found, ())[name]
    home, slopes = weights.clone(), []
    move = max(float(torch.linalg.vector_norm(home)), 1)
    for offset in (move, -move):
        torch.add(home, direction, alpha=offset, out=weights)
        slopes.append(float(rig.gradients(rig.step + 1)[1][name] @ direction))
    weights.copy_(home)
    return math.isclose((slopes[0] - slopes[1]) / (2 * move), loop.curvature(name), rel_tol=5e-3)


class _Trials:
    def __init__(self, rig: Rig, loop: ReducedLoop, progress: Progress) -> None:
        self._rig, self._progress, self._is_game = rig, progress, loop.is_game
        self._start = rig.snapshot(), rig.step, rig.watch
        self._noise, self._first_norm = loop.plant.loss_noise, math.hypot(*loop.plant.norms)
        normalises = any(controller.normalises for controller in loop.controllers.values())
        self._growth = RECOVERABLE_GROWTH[normalises]
        self._lags = any(controller.lags for controller in loop.controllers.values())
        # Under a warm-up, a trial would meet only a part of the gain that the run comes to.
        soon = loop.plant.closed(rig.programs, SHORT).controllers
        self._boosts = {
            name: max(one.push / (soon[name].push or math.inf), 1) for name, one in loop.controllers.items()
        }
        self.done: list[Trial] = []

    @property
    def _left(self) -> int:
        return BUDGET - sum(trial.steps for trial in self.done)

    def _edges(self) -> tuple[float, float]:
        high = min((trial.gain for trial in self.done if trial.diverged), default=math.inf)
        return max((trial.gain for trial in self.done if trial.gain < high), default=0.0), high

    def bracket(self, gain: float) -> None:
        """Close in on the gain that diverges within a short trial."""
        while self._left >= SHORT + 1:
            self._try(gain, SHORT)
            low, high = self._edges()
            if high <= 2.1 * low or (self._left < 3 * SHORT and high <= 4.1 * low):
                return
            leap = 4.0 ** min(len(self.done), 4)
            gain = low * leap if high == math.inf else high / leap if not low else math.sqrt(low * high)

    def limit(self) -> float:
        """What is left of the budget goes to one longer trial, since a run may take its time to diverge."""
        low, high = self._edges()
        if high == math.inf or not low:
            return high if low else 0.0
        edge = math.sqrt(low * high)
        if self._is_game and self._lags:
            return self._slow_limit(edge)
        edge /= 1.4 if self._is_game else 1  # a game's swings come in bursts, which a short trial may miss
        if self._left < 1.5 * SHORT:
            return edge / 1.15
        longer = self._try(edge / 1.4, self._left)
        return longer.gain / 1.3 if longer.diverged else edge

    def _slow_limit(self, edge: float) -> float:
        """Momentum makes a game's swings grow at any rate, so a lower rate only puts divergence off.

        The time that it takes falls as a power of the rate: ½ until the momentum has built up, then 1.
        """
        longer = self._try(edge / 4, self._left)
        steps = longer.steps * (1 if longer.diverged else 1.2)
        return longer.gain * math.pow(steps / HORIZON, 1 / 0.7)

    def _try(self, gain: float, steps: int) -> Trial:
        rig, (snapshot, first, watch) = self._rig, self._start
        rig.restore(snapshot)
        rig.step, rig.watch = first, copy.deepcopy(watch)
        rig.gains = {name: gain * boost for name, boost in self._boosts.items()}
        left = self._left
        try:
            for taken in range(steps):
                self._progress("Trying higher rates", 1 - (left - taken) / BUDGET)
                rig.take_checked_step()
            diverged = self._has_risen()
        except Diverged:
            diverged = True
        self.done.append(Trial(gain, rig.step - first, diverged))
        return self.done[-1]

    def _has_risen(self) -> bool:
        watch = self._rig.watch
        if watch.first_loss is None:
            # A game that explodes within its first step has no calm early gradient for the watch to go by.
            norms = watch.early_norms[len(self._start[2].early_norms) :]
            return bool(norms) and 0 < GRADIENT_GROWTH * self._first_norm < statistics.median(norms)
        rise = statistics.median(watch.recent_losses[-7:]) - watch.first_loss
        return bool(rise > (self._growth - 1) * abs(watch.first_loss) + self._noise)
