"""Chooses optimizers and rates: a probe puts them all on one scale, and pilot runs pick within it."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from loopwright.diagram.block import Block
from loopwright.diagram.blocks.arithmetic import Gain
from loopwright.diagram.graph import Node
from loopwright.diagram.program import Program
from loopwright.errors import LoopwrightError, NotFinite
from loopwright.optim.blocks.adam import Adam
from loopwright.optim.blocks.sgd import Sgd, Sgdm
from loopwright.plant.divergence import Diverged
from loopwright.plant.pilots import FEWEST_STEPS, Choice, Pilot, Tuning, at_rate
from loopwright.plant.probing import Effort, linearise_rig
from loopwright.plant.reduction import Reduction
from loopwright.plant.rig import Reading, Rig
from loopwright.progress import Progress, silent

BUDGET = 2
"""In full runs."""
FINALISTS = 2
EFFORT = Effort(batches=4, products=6, spare_products=6, central=False)


class Ladder(NamedTuple):
    """Rates a fixed ratio apart. The tuner climbs or descends until the best has a worse one on either side."""

    family: Block
    sizes: tuple[float, ...]
    """At the first rung, each player's step times its top curvature. Gradient descent turns unstable at 2."""
    ratio: float
    most: int


_ALONE = Ladder(Adam(), (3,), 2, 6), Ladder(Sgdm(nesterov=True), (1,), 4, 3)
_IN_A_GAME = (
    Ladder(Adam(beta1=0.5), (1, 1), 2.5, 3),
    Ladder(Adam(beta1=0.5), (2, 0.4), 2.5, 3),
    Ladder(Sgd(), (0.3, 0.3), 3, 2),
)
_HIGHER_IS_BETTER = ("coverage",)

Wire = Callable[[Choice], dict[str, Program]]
Judge = Callable[[Sequence[Reading]], dict[str, float]]


def by_loss(readings: Sequence[Reading]) -> dict[str, float]:
    """All pilots see the same batches, so their noise cancels. A game without samples goes by its gradient."""
    late = readings[len(readings) * 2 // 3 :]
    if len(late[0].losses) > 1:
        return {"gradient": statistics.fmean(math.hypot(*reading.norms.values()) for reading in late)}
    return {"loss": statistics.fmean(loss for reading in late for loss in reading.losses.values())}


def tune_rig(
    rig: Rig,
    wire: Wire,
    steps: int,
    judge: Judge = by_loss,
    own_loops: Sequence[str] = (),
    progress: Progress = silent,
) -> Tuning:
    """For a run of `steps`. The players in `own_loops` keep their wiring. The rig is left as it was."""
    if steps < FEWEST_STEPS:
        raise LoopwrightError(f"Tuning needs runs of at least {FEWEST_STEPS} steps; got {steps}.")
    began = rig.passes
    plant = linearise_rig(rig, EFFORT).plant

    def fly(choice: Choice, length: int) -> Pilot:
        readings: list[Reading] = []
        with rig.borrowed():
            rig.programs, rig.gains = wire(choice), {}
            try:
                for _ in range(length):
                    progress("Flying pilot runs", (rig.passes - began) / (BUDGET * steps))
                    readings.append(rig.take_checked_step())
                    rig.after_step()
                if length > steps // 4:  # a short pilot may not yet have come down from its first spike
                    rig.watch.check_end(rig.step)
                figures = judge(readings)
            except (Diverged, NotFinite):
                figures = {}
        nodes = {player: Node(type=block.kind, params=block) for player, block in choice.items()}
        losses = [list(reading.losses.values())[-1] for reading in readings]
        is_finite = np.isfinite(list(figures.values())).all()
        return Pilot(choice=nodes, steps=len(readings), figures=figures if is_finite else {}, losses=tuple(losses))

    def climb(ladder: Ladder) -> list[Pilot]:
        rungs: dict[int, Pilot] = {}
        rung = 0
        while rung not in rungs and len(rungs) < ladder.most:
            rungs[rung] = fly(_choice(plant, wire, own_loops, ladder, rung), steps // 10)
            best = _ranked(list(rungs.values()))[0]
            at = next(rung for rung, pilot in rungs.items() if pilot is best) if best.figures else min(rungs)
            rung = at + 1 if at == max(rungs) and best.figures else at - 1
        return list(rungs.values())

    ladders = _ALONE if len(rig.players) == 1 else _IN_A_GAME
    as_wired = [fly({}, steps // 10)] if rig.programs else []
    tried = as_wired + [pilot for ladder in ladders for pilot in climb(ladder)]
    first = _ranked(list({pilot.label: pilot for pilot in tried}.values()))
    # The loop as it is wired gets a long run too, so that a candidate that only starts faster cannot replace it.
    finalists = first[:FINALISTS] + [pilot for pilot in first[FINALISTS:] if pilot.figures and not pilot.choice]
    length = min((BUDGET * steps - (rig.passes - began)) // len(finalists), steps)
    finals = _ranked([fly(pilot.blocks, length) for pilot in finalists])
    # A finalist that diverged gives way to those that were not tried for long.
    others = [pilot for pilot in first if pilot not in finalists]
    pilots = sorted(finals + others, key=lambda pilot: not pilot.figures)
    if not pilots[0].figures:
        raise LoopwrightError("Every pilot run diverged. Check that the loss is bounded below, and the data finite.")
    return Tuning(pilots=tuple(pilots), runs=(rig.passes - began) / steps)


def _choice(plant: Reduction, wire: Wire, own_loops: Sequence[str], ladder: Ladder, rung: int) -> Choice:
    blocks = {player: at_rate(Gain() if player in own_loops else ladder.family, 1) for player in plant.players}
    loop = plant.closed(wire(blocks), 100)
    curvatures = {player: loop.curvature(player) for player in blocks}
    # A player whose own loss is flat, or bends down, takes its scale from the rest of the plant.
    floor = max(curvatures.values()) / 30 if max(curvatures.values()) > 0 else np.abs(plant.jacobian).max() or 1
    choice = {}
    for (player, block), size in zip(blocks.items(), ladder.sizes, strict=True):
        step = loop.controllers[player].usual_push or loop.controllers[player].push or 1
        choice[player] = at_rate(block, size * ladder.ratio**rung / (step * max(curvatures[player], floor)))
    return choice


def _ranked(pilots: Sequence[Pilot]) -> list[Pilot]:
    """By the sum of their ranks in each figure."""

    def beaten(pilot: Pilot) -> float:
        pairs = [(name, value, other.figures) for name, value in pilot.figures.items() for other in pilots]
        wins = (_is_better(name, rivals[name], value) for name, value, rivals in pairs if rivals)
        return sum(wins) if pilot.figures else math.inf

    return sorted(pilots, key=beaten)


def _is_better(name: str, value: float, other: float) -> bool:
    return value > other if name in _HIGHER_IS_BETTER else value < other
