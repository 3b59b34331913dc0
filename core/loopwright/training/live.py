"""Probes a run as it goes, for its margin and a short forecast. The run's numbers are the same with or without."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from loopwright.errors import NotFinite
from loopwright.plant.forecast import AHEAD, FEWEST, MOST, forecast
from loopwright.plant.probing import glance
from loopwright.plant.reduction import Reduction
from loopwright.training.trainer import Trainer

FIRST_GUESS = 12
"""What a probe costs, in steps, until one has been timed."""


class LiveProbe:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._losses = {name: deque[float](maxlen=MOST) for name in trainer.players}
        self._trained = self._last_cost = 0.0
        self._steps = self._last_step = 0
        self._governors_look: Reduction | None = None
        self.seconds = 0.0
        """Spent on probing."""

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
        expected = self._last_cost or FIRST_GUESS * self._trained / self._steps
        is_affordable = self.seconds + expected <= share * self._trained and self._steps >= self._last_step + AHEAD
        if not share or not (has_fresh_look if governing.blocks else is_affordable):
            return None
        began = time.perf_counter()
        try:
            return self._describe(governing.latest or glance(trainer))
        except (NotFinite, np.linalg.LinAlgError):
            return None  # the run is about to diverge, and says so itself
        finally:
            self._last_cost, self._last_step = time.perf_counter() - began, self._steps
            self.seconds += self._last_cost

    def _describe(self, plant: Reduction) -> dict[str, Any]:
        loop = plant.closed(self._trainer.acting_programs, 0)
        pole, is_reliable, forecasts = loop.leading_mode[0], loop.is_predictable, {}
        for name, kept in self._losses.items():
            if is_reliable and len(kept) >= FEWEST:
                found = forecast(np.array(kept), self._trainer.step)
                forecasts[name] = {key: [float(f"{one:.5g}") for one in row] for key, row in found._asdict().items()}
        return {
            "event": "probe",
            "margins": {name: loop.own_limit(name) for name in plant.players},
            "pole": [pole.real, pole.imag],
            "ringing_steps": loop.ringing_steps,
            "reliable": is_reliable,
            "forecasts": forecasts,
        }
