"""Probes a run as it goes, for its margin and a short forecast. The run's numbers are the same with or without."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from loopwright.diagram.program import Program
from loopwright.errors import NotFinite
from loopwright.plant.forecast import AHEAD, FEWEST, MOST, forecast
from loopwright.plant.probing import glance
from loopwright.plant.reduction import Reduction

if TYPE_CHECKING:
    from loopwright.training.trainer import Trainer

FIRST_GUESS = 12
"""What a probe costs, in steps, until one has been timed."""


class Allowance:
    """Keeps a side job to a share of the time spent on training."""

    def __init__(self, first_guess: float) -> None:
        self._first_guess, self._last_cost, self._last_step = first_guess, 0.0, 0
        self.seconds = 0.0

    def affords(self, share: float, trained: float, steps: int) -> bool:
        expected = self._last_cost or self._first_guess * trained / steps
        return steps >= self._last_step + AHEAD and self.seconds + expected <= share * trained

    @contextlib.contextmanager
    def spending(self, steps: int) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self._last_cost, self._last_step = time.perf_counter() - began, steps
            self.seconds += self._last_cost


class LiveProbe(Allowance):
    def __init__(self, trainer: "Trainer") -> None:
        super().__init__(FIRST_GUESS)
        self._trainer = trainer
        self._losses = {name: deque[float](maxlen=MOST) for name in trainer.players}
        self._trained, self._steps = 0.0, 0
        self._governors_look: Reduction | None = None

    def follow(self, values: Mapping[str, float], seconds: float) -> dict[str, Any] | None:
        """Takes a step's values and how long it took, and gives an event if it has probed."""
        trainer, governing = self._trainer, self._trainer.governing
        for name, losses in self._losses.items():
            losses.append(values[f"loss/{name}"])
            if any(action["action"] == "back" for action in governing.actions):
                losses.clear()
        self._trained, self._steps = self._trained + seconds, self._steps + 1
        has_fresh_look = governing.latest is not self._governors_look
        self._governors_look = governing.latest
        share = trainer.project.training.probe_share
        if not share or not (has_fresh_look if governing.blocks else self.affords(share, self._trained, self._steps)):
            return None
        # A run that is about to diverge says so itself.
        with self.spending(self._steps), contextlib.suppress(NotFinite, np.linalg.LinAlgError):
            return probe_event(governing.latest or glance(trainer), trainer.acting_programs, self._losses, trainer.step)
        return None


def probe_event(
    plant: Reduction, programs: Mapping[str, Program], losses: Mapping[str, Sequence[float]], step: int
) -> dict[str, Any]:
    """What the window draws as margin and forecast. `losses` are those of the steps up to this one."""
    loop = plant.closed(programs, 0)
    pole, is_reliable, forecasts = loop.leading_mode[0], loop.is_predictable, {}
    for name, kept in losses.items():
        if is_reliable and len(kept) >= FEWEST:
            found = forecast(np.array(kept), step)
            forecasts[name] = {key: [float(f"{one:.5g}") for one in row] for key, row in found._asdict().items()}
    return {
        "event": "probe",
        "margins": {name: loop.own_limit(name) for name in plant.players},
        "pole": [pole.real, pole.imag],
        "ringing_steps": loop.ringing_steps,
        "reliable": is_reliable,
        "forecasts": forecasts,
    }
