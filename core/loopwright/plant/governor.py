"""Takes a rig's steps under a governor. All it decides follows from the seed, so a resumed run is the same run."""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from loopwright.errors import NotFinite
from loopwright.plant.blocks import Governor
from loopwright.plant.divergence import Diverged
from loopwright.plant.probing import glance
from loopwright.plant.reduction import ReducedLoop, Reduction
from loopwright.plant.rig import Reading, Rig, Snapshot

STEPS_A_PASS = 13
"""A look at the curvature waits this many steps for each gradient that the last one took."""
FIRST_WAIT = 8
LOSS_RISE, GRADIENT_RISE = 0.3, 10
MOST_RETRIES = 12
FIRST_DAMPING = 0.1
STEP_CAP = {False: 1.1, True: 3.0}
"""The most that a step may be, times the first curvature. It is higher for a controller that normalises."""
CEILING_RISE = 1.2


@dataclass
class Record:
    """What a governor remembers, besides the last good state."""

    gains: dict[str, float] = field(default_factory=dict)
    ceilings: dict[str, float] = field(default_factory=dict)
    """Gains, set by blow-ups and slowly forgotten."""
    first_curvatures: dict[str, float] = field(default_factory=dict)
    damping: float = 0.0
    next_look: int = 0
    earliest_look: int = 0
    """From this step on, the looks before the last are paid for, and a change of gains may bring the next forward."""
    is_retuned: bool = False
    good_step: int = 0
    good_level: float | None = None
    recent: list[float] = field(default_factory=list)
    """Losses or, in a game, gradient norms."""
    retries: int = 0


class Governing:
    def __init__(self, rig: Rig, blocks: Mapping[str, Governor], look: Callable[[Any], Reduction] = glance) -> None:
        self._rig, self.blocks, self._glance = rig, blocks, look
        self.record = Record()
        self.good: Snapshot | None = None
        self.latest: Reduction | None = None
        self.actions: list[dict[str, Any]] = []
        """What was done in the latest step."""

    @property
    def _is_game(self) -> bool:
        return len(self._rig.players) > 1

    def take_step(self) -> Reading:
        """Raises `Diverged` only when going back has not helped."""
        rig, record, self.actions = self._rig, self.record, []
        self.apply()
        if rig.step >= (record.earliest_look if record.is_retuned else record.next_look):
            self._look()
        reading = rig.take_step()
        try:
            rig.watch.check_step(rig.step, reading.losses, reading.norms, reading.judged)
            self._check_rise(reading)
        except Diverged as error:
            self._go_back(error)
        return reading

    def apply(self) -> None:
        self._rig.gains = dict(self.record.gains)
        self._rig.damp(self.record.damping)

    def _look(self) -> None:
        rig, record = self._rig, self.record
        if self.good is None or self._is_calm():
            self.good, record.good_step = rig.snapshot(), rig.step
            if len(record.recent) >= 5:
                record.good_level, record.retries = statistics.median(record.recent), 0
        began = rig.passes
        try:
            self.latest = self._glance(rig)
        except NotFinite:
            return  # the step will show it
        record.earliest_look, record.is_retuned = max(record.next_look, rig.step), False
        record.next_look = record.earliest_look + min(FIRST_WAIT + 2 * rig.step, STEPS_A_PASS * (rig.passes - began))
        loop, before = self.latest.closed(rig.programs, 10), (dict(record.gains), record.damping)
        for name, block in self.blocks.items():
            if name in record.ceilings:
                record.ceilings[name] *= CEILING_RISE
            first = record.first_curvatures.setdefault(name, loop.curvature(name))
            wanted = min(_allowed_gain(loop, name, first) / block.margin, record.ceilings.get(name, 1), 1)
            now = record.gains.get(name, wanted)
            # One batch's curvature is noisy, so the gain goes half the way, unless that would still be past the limit.
            record.gains[name] = min(math.sqrt(now * wanted), wanted * block.margin, 1)
        self.apply()
        if self._is_game and self.latest.closed(rig.acting_programs, 10).slow_growth > 1 + 1e-4:
            self._add_damping()
        if before != (record.gains, record.damping) and (before[0] or min(record.gains.values()) < 1 or record.damping):
            self._report("hold")

    def _is_calm(self) -> bool:
        record = self.record
        if record.good_level is None or not record.recent:
            return True
        rise = statistics.median(record.recent[-5:]) - record.good_level
        return rise <= self._tolerated_rise(record.good_level) / 3

    def _tolerated_rise(self, level: float) -> float:
        if self._is_game:
            return GRADIENT_RISE * level
        # The first level is that of one batch. And a rise that outlives a lower gain may be the data's own.
        doubt = 1 + (self.record.good_step == 0) + self.record.retries / 2
        return doubt * LOSS_RISE * max(abs(self._rig.watch.first_loss or 0), abs(level))

    def _check_rise(self, reading: Reading) -> None:
        record = self.record
        value = math.hypot(*reading.norms.values()) if self._is_game else self._rig.watch.recent_losses[-1]
        record.recent = [*record.recent[-9:], value]
        record.good_level = value if record.good_level is None else record.good_level
        tolerated = self._tolerated_rise(record.good_level)
        lasting = len(record.recent) >= 5 and statistics.median(record.recent[-5:]) > record.good_level + tolerated
        if lasting or value > record.good_level + 10 * tolerated:
            what, step = "gradient" if self._is_game else "loss", self._rig.step
            raise Diverged(f"Diverged at step {step}: the {what} rose from {record.good_level:.3g} to {value:.3g}.")

    def _go_back(self, cause: Diverged) -> None:
        rig, record = self._rig, self.record
        record.retries += 1
        if self.good is None or record.retries > MOST_RETRIES:
            raise Diverged(f"{cause} The governor went back {MOST_RETRIES} times, and that did not help.") from None
        rig.restore(self.good)
        for player in rig.players.values():
            player.state["step"] = rig.step  # schedules keep to the run's own count
        for name in self.blocks:
            record.gains[name] = record.ceilings[name] = record.gains.get(name, 1) / 2 ** min(record.retries, 2)
        rig.watch.recent_losses, record.recent = [rig.watch.first_loss or 0], []
        record.next_look = max(record.next_look, rig.step + FIRST_WAIT)
        if self._is_game:
            self._add_damping()
        self._report("back", to=record.good_step)

    def _add_damping(self) -> None:
        most = max(block.damping for block in self.blocks.values())
        self.record.damping = min(max(2 * self.record.damping, FIRST_DAMPING), most)
        self.apply()

    def _report(self, action: str, **details: int) -> None:
        self.apply()
        self.actions.append(
            {"action": action, "gains": dict(self.record.gains), "damping": self.record.damping, **details}
        )


def _allowed_gain(loop: ReducedLoop, player: str, first_curvature: float) -> float:
    """By the linear limit, momentum allows a higher rate. But it also piles up the batches' noise, so the step is
    capped too. That cap keeps to the first curvature: one that followed it would let it rise for ever."""
    controller = loop.controllers[player]
    load = first_curvature * controller.usual_push
    cap = STEP_CAP[controller.normalises] / load if load > 0 else math.inf
    return min(loop.own_limit(player) or math.inf, cap)
