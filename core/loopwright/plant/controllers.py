"""A player's wiring as the measured plant sees it: a linear system, and whether it divides by the gradient's RMS."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np

from loopwright.diagram.netlist import Floats, Op, Schedule
from loopwright.diagram.program import Program
from loopwright.simulation.lazy import lazy
from loopwright.simulation.linear import LinearSystem, curvature_limit, is_linear, linearise
from loopwright.simulation.response import run

LONGEST_RUN_IN = 10_000  # fills a running mean of decay 0.999


@dataclass(frozen=True)
class Controller:
    system: LinearSystem
    """From gradient to update. If it normalises, the plant does the dividing."""
    mean_square: tuple[int, int] | None
    """If it normalises: the row that divides, and the memory that holds the mean square."""
    linearised: bool

    @property
    def normalises(self) -> bool:
        return self.mean_square is not None

    @lazy
    def push(self) -> float:
        """How far a steady gradient of 1 moves the weights in a step, at the time when a run is most at risk.

        That is in its first few steps or, if the steps are bounded by normalising, once they have their full size.
        """
        return float(np.abs(self._updates[-4:] if self.normalises else self._updates[:4]).mean())

    @property
    def steady_push(self) -> float:
        """The same once momentum has built up."""
        return float(abs(self._updates[-1]))

    @property
    def usual_push(self) -> float:
        """Between the two. The best rates of all optimizers lie close together on this scale."""
        return math.sqrt(self.push * self.steady_push)

    @property
    def lags(self) -> bool:
        """Whether heavy momentum keeps adding to the step long after the gradient has changed."""
        return not self.normalises and self.steady_push > 2 * self.push

    @lazy
    def _updates(self) -> Floats:
        system, state, updates = self.system, np.zeros(len(self.system.a)), []
        for _ in range(40):
            updates.append(system.c @ state + system.d)
            state = system.a @ state + system.b
        return np.array(updates)

    @lazy
    def curvature_limit(self) -> float | None:
        """The largest curvature that the loop can take. None if it can take none, and infinite at a gain of 0."""
        system = self.system
        size = abs(system.d) + float(np.abs(system.c).sum())
        if not size:
            return np.inf
        # The learning rate only scales the limit, so dragging it finds the same shape in the cache.
        shape = np.block([[system.a, system.b[:, None]], [system.c[None] / size, system.d / size]])
        limit = _limit_of_shape(shape.round(12).tobytes(), len(shape))
        return None if limit is None else limit / size


@functools.lru_cache(maxsize=256)
def _limit_of_shape(matrix: bytes, side: int) -> float | None:
    shape = np.frombuffer(matrix).reshape(side, side)
    a, b, c, d = shape[:-1, :-1], shape[:-1, -1], shape[-1, :-1], float(shape[-1, -1])
    return curvature_limit(LinearSystem(a, b, c, d, np.arange(side - 1)))


@functools.lru_cache(maxsize=8)
def controller_at(program: Program, step: int, norm: float, width: int) -> Controller:
    """With its varying gains frozen as they are at `step`, under a gradient of this norm over `width` weights."""
    if "gradient" not in program.inputs:
        return Controller(LinearSystem(np.zeros((0, 0)), np.zeros(0), np.zeros(0), 0.0, np.arange(0)), None, False)
    linear = is_linear(program)
    steps = 1 if linear else min(step + 1, LONGEST_RUN_IN)
    # One element stands for all of them: it has their norm where a norm is taken, and otherwise their RMS.
    size = (norm if program.rows_of(Op.ENERGY) else norm / width**0.5) or 1.0
    skipped = step + 1 - steps
    later = tuple((row, column, _later(schedule, skipped)) for row, column, schedule in program.schedules)
    point = run(dataclasses.replace(program, schedules=later), steps, {"gradient": size * _signs(steps)})
    ends = program.outputs["update"], program.inputs.index("gradient")
    system = linearise(program, point, *ends)

    remembered = program.code[len(program.inputs) : program.first_computed, 1].tolist()
    for row in program.rows_of(Op.NORMALISE):
        if (square := int(program.code[row, 2])) in remembered:
            registers = point.registers.copy()
            registers[square] *= 4
            other = linearise(program, dataclasses.replace(point, registers=registers), *ends)
            if other.d != system.d or (other.c != system.c).any() or (other.b != system.b).any():
                unit = dataclasses.replace(system, c=system.c * size, d=system.d * size)
                return Controller(unit, (row, remembered.index(square)), True)
    return Controller(system, None, not linear)


@functools.lru_cache(maxsize=8)
def _signs(steps: int) -> Floats:
    return np.random.default_rng(0).choice([-1.0, 1.0], steps)


def _later(schedule: Schedule, skipped: int) -> Schedule:
    return lambda steps: schedule(steps + skipped)
