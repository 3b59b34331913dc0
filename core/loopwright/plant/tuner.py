"""Chooses optimizers and rates: a probe puts them all on one scale, and pilot runs pick within it."""

import math
import statistics
from collections.abc import Callable, Sequence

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

# A step's size times the top curvature. Gradient descent on a quadratic turns unstable at 2.
_ALONE: list[tuple[Block, tuple[float, ...]]] = [
    *((Adam(), (size,)) for size in (1.5, 3, 6, 12, 24)),
    *((Sgdm(nesterov=True), (size,)) for size in (1, 4, 16)),
]
_IN_A_GAME: list[tuple[Block, tuple[float, ...]]] = [
    *((Adam(beta1=0.5), sizes) for sizes in ((0.7, 0.3), (2, 0.3), (2, 1), (2, 3), (6, 1), (6, 3))),
    (Sgd(), (0.5, 0.5)),
]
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
    choices = _choices(plant, wire, own_loops) + [{}] * bool(rig.programs)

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

    first = _ranked([fly(choice, 9 * steps // 10 // max(len(choices), 9)) for choice in choices])
    length = (BUDGET * steps - (rig.passes - began)) // FINALISTS
    finals = _ranked([fly(pilot.blocks, min(length, steps)) for pilot in first[:FINALISTS]])
    # A finalist that diverged gives way to those that were not tried for long.
    pilots = sorted([*finals, *first[FINALISTS:]], key=lambda pilot: not pilot.figures)
    if not pilots[0].figures:
        raise LoopwrightError("Every pilot run diverged. Check that the loss is bounded below, and the data finite.")
    return Tuning(pilots=tuple(pilots), runs=(rig.passes - began) / steps)


def _choices(plant: Reduction, wire: Wire, own_loops: Sequence[str]) -> list[Choice]:
    choices: list[Choice] = []
    for family, sizes in _ALONE if len(plant.players) == 1 else _IN_A_GAME:
        blocks = {player: at_rate(Gain() if player in own_loops else family, 1) for player in plant.players}
        loop = plant.closed(wire(blocks), 100)
        curvatures = {player: loop.curvature(player) for player in blocks}
        # A player whose own loss is flat, or bends down, takes its scale from the rest of the plant.
        floor = max(curvatures.values()) / 30 if max(curvatures.values()) > 0 else np.abs(plant.jacobian).max() or 1
        choice = {}
        for (player, block), size in zip(blocks.items(), sizes, strict=True):
            step = loop.controllers[player].usual_push or loop.controllers[player].push or 1
            choice[player] = at_rate(block, size / (step * max(curvatures[player], floor)))
        choices += [choice] * (choice not in choices)
    return choices


def _ranked(pilots: Sequence[Pilot]) -> list[Pilot]:
    """By the sum of their ranks in each figure."""

    def beaten(pilot: Pilot) -> float:
        pairs = [(name, value, other.figures) for name, value in pilot.figures.items() for other in pilots]
        wins = (_is_better(name, rivals[name], value) for name, value, rivals in pairs if rivals)
        return sum(wins) if pilot.figures else math.inf

    return sorted(pilots, key=beaten)


def _is_better(name: str, value: float, other: float) -> bool:
    return value > other if name in _HIGHER_IS_BETTER else value < other
