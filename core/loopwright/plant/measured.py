"""A network as a probe found it, and what that says of any diagram. Needs no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from loopwright.diagram.compiler import compile_controllers
from loopwright.diagram.graph import Diagram
from loopwright.diagram.plant import blocks_in_loop, find_plant
from loopwright.diagram.program import Program
from loopwright.errors import LoopwrightError
from loopwright.plant.blocks import governors_in
from loopwright.plant.mode_loop import close_leading_mode
from loopwright.plant.reduction import RUNAWAY_POLE, ReducedLoop, Reduction
from loopwright.simulation.analysis import Stability
from loopwright.simulation.closed_loop import ClosedLoop
from loopwright.simulation.lazy import lazy
from loopwright.simulation.linear import LinearSystem
from loopwright.simulation.settings import SimulationSettings

NEAR = 1.5
"""Within this factor of the limit, a loop is marginal whatever its poles say."""
UNRELIABLE = "no reliable prediction"


@dataclass(frozen=True)
class Limits:
    """Factors on the learning rate."""

    linear: float
    """Where the linearised loop turns unstable. A healthy run may hover there, at the edge of stability."""
    divergence: float

    @property
    def stable(self) -> float:
        return min(self.linear, self.divergence / NEAR)

    @property
    def stability(self) -> Stability:
        return (
            Stability.UNSTABLE if self.divergence <= 1 else Stability.STABLE if self.stable > 1 else Stability.MARGINAL
        )


@dataclass(frozen=True)
class Outlook:
    limits: Limits
    """On every learning rate at once."""
    by_player: dict[str, Limits]
    curvatures: dict[str, float]
    ringing_steps: float | None
    reliable: bool
    """Whether the linear model holds, which it does not where its swings grow fast."""
    tried: bool
    """Whether trial runs back the limit."""
    lasting_swing: float | None = None
    """In a game whose ringing does not die out: what it is multiplied by in a step."""
    is_governed: bool = False

    @property
    def stability(self) -> Stability:
        is_doubtful = self.limits.stability is Stability.STABLE and (self.lasting_swing or not self.reliable)
        return Stability.MARGINAL if is_doubtful else self.limits.stability

    @property
    def verdict(self) -> str:
        """One plain sentence."""
        limit, stability = self.limits.divergence, self.stability
        remarks = [stability.capitalize()]
        if limit <= 1:
            remarks.append(f"{_times(1 / limit)} above the limit" if limit else "at every learning rate")
        else:
            remarks.append(f"{_times(limit)} below the limit" if math.isfinite(limit) else "no limit found")
            remarks += ["at the edge of stability"] * (self.limits.linear <= 1)
        if self.ringing_steps:
            remarks.append(f"rings every {self.ringing_steps:.0f} steps")
        if not self.reliable and limit > 1:
            remarks.append(f"{UNRELIABLE} of the response")
        elif self.reliable and limit > 1 and self.lasting_swing and self.lasting_swing > 1 + 1e-4:
            remarks.append(f"swings double every {math.log(2, self.lasting_swing):,.0f} steps")
        held = "; the governor will lower the gain" * (self.is_governed and min(limit, self.limits.linear) <= 1)
        return ", ".join(remarks) + held


@dataclass(frozen=True, eq=False)
class MeasuredPlant:
    reduction: Reduction
    cost: int
    """In training steps."""
    fatal_pushes: dict[str, tuple[bool, float]] | None = None
    """From trial runs: for each player, whether its controller normalised, and its push where runs diverged."""
    quadratic: bool = False
    """Whether the curvature is the same everywhere, so that the linear limit is exact."""

    def loop(self, programs: Mapping[str, Program]) -> ReducedLoop:
        """Past the start-up of running means, and at the stronger end of a schedule."""
        loops = (self.reduction.closed(programs, ahead) for ahead in (100, 300))
        return max(loops, key=lambda loop: sum(controller.push for controller in loop.controllers.values()))

    def _programs_of(self, diagram: Diagram) -> dict[str, Program]:
        found = find_plant(diagram)
        if found is None or set(found[1].players) != set(self.reduction.players):
            raise LoopwrightError("The diagram no longer holds the model that was probed.")
        # A player whose loop is as it was keeps its program, and so all that has been worked out from that.
        programs = compile_controllers(diagram, *found)
        for player, program in programs.items():
            wiring = diagram.wires, [(name, diagram.blocks[name]) for name in blocks_in_loop(diagram, player)]
            latest = self._latest.get(player)
            latest = self._latest[player] = latest if latest and latest[0] == wiring else (wiring, program)
            programs[player] = latest[1]
        return programs

    @lazy
    def _latest(self) -> dict[str, tuple[object, Program]]:
        return {}

    def _checked_loop(self, programs: Mapping[str, Program]) -> ReducedLoop:
        loop = self.loop(programs)
        if not all(controller.push < 1e30 for controller in loop.controllers.values()):
            raise LoopwrightError("The loop's gains are too large to analyse.")
        return loop

    def close_loop(self, diagram: Diagram, settings: SimulationSettings) -> ClosedLoop:
        return close_leading_mode(self._checked_loop(self._programs_of(diagram)), settings)

    def controllers(self, diagram: Diagram) -> dict[str, LinearSystem]:
        loop = self._checked_loop(self._programs_of(diagram))
        return {name: controller.system for name, controller in loop.controllers.items()}

    def outlook(self, diagram: Diagram) -> Outlook:
        programs = self._programs_of(diagram)
        return replace(self.judge(self._checked_loop(programs)), is_governed=bool(governors_in(programs, diagram)))

    def judge(self, loop: ReducedLoop) -> Outlook:
        fatal = self.fatal_pushes or {}
        tried = all(name in fatal and fatal[name][0] == one.normalises for name, one in loop.controllers.items())
        by_player = {}
        for name, controller in loop.controllers.items():
            own = loop.own_limit(name)
            real = fatal[name][1] / controller.push if tried and own and controller.push else own
            by_player[name] = Limits(own, real)
        divergence = min(limits.divergence for limits in by_player.values()) if tried else loop.limit
        reliable = loop.swing_growth() <= RUNAWAY_POLE if loop.is_game else loop.limit >= 1
        growth = abs(loop.leading_mode[0])
        return Outlook(
            Limits(min(limits.linear for limits in by_player.values()), divergence),
            by_player,
            {name: loop.curvature(name) for name in loop.controllers},
            loop.ringing_steps if reliable or (loop.is_predictable and divergence > 1) else None,
            reliable,
            tried or self.quadratic,
            growth if loop.is_game and loop.leading_period and growth > 1 - 1e-6 else None,
        )

    def as_json(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)} | {"reduction": self.reduction.as_json()}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{**values, "reduction": Reduction.from_json(values["reduction"])})


def _times(factor: float) -> str:
    return f"{factor:,.{0 if factor >= 100 else 1}f}×"
