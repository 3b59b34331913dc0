"""Runs a program through time."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from loopwright.diagram.graph import Diagram
from loopwright.diagram.netlist import STEP_SECONDS, Floats
from loopwright.diagram.program import Program
from loopwright.errors import LoopwrightError
from loopwright.simulation.closed_loop import close_loop
from loopwright.simulation.settings import SimulationSettings

RUNAWAY = 1e9
"""A simulation stops where its response passes this size."""
MAX_POINTS = 3 * 10**7
MAX_WORK = 10**9


@dataclass(frozen=True)
class Response:
    times: Floats
    traces: dict[str, Floats]
    ran_away: bool
    # The last step, around which a nonlinear loop is linearised.
    registers: Floats
    coefficients: Floats

    @property
    def values(self) -> Floats:
        """The first trace: a plant's response, or else the first scope."""
        return next(iter(self.traces.values()))


def simulate(diagram: Diagram, settings: SimulationSettings | None = None) -> Response:
    """The response of a diagram, closed around the textbook form of its model."""
    loop = close_loop(diagram, settings or SimulationSettings())
    return run(loop.program, round(loop.seconds / STEP_SECONDS))


def _check_length(program: Program, steps: int) -> None:
    curves = len(program.inputs) + len(program.schedules) + len(program.outputs)
    if steps > (most := min(MAX_POINTS // curves, MAX_WORK // len(program.code))):
        raise LoopwrightError(
            f"With this many blocks and scopes, a simulation's limit is {most * STEP_SECONDS:,.0f} s. Shorten it."
        )


def run(program: Program, steps: int, inputs: Mapping[str, Floats] | None = None) -> Response:
    """Run from rest. An input that is not given is zero, or seeded noise if a Noise block asked for it."""
    from loopwright.diagram.cpu_kernel import run_steps  # numba is slow to import

    _check_length(program, steps)
    numbers = np.arange(float(steps))
    given = np.zeros((len(program.inputs), steps))
    for name, series in zip(program.inputs, given, strict=True):
        if inputs and name in inputs:
            series[:] = inputs[name]
        elif name.startswith("noise:"):
            np.random.default_rng(zlib.crc32(name.encode())).standard_normal(out=series)
    schedules = np.empty((len(program.schedules), steps))
    for (_, _, schedule), series in zip(program.schedules, schedules, strict=True):
        series[:] = schedule(numbers)

    coefficients, registers = program.constants.copy(), np.zeros((len(program.code), 1))
    traces = np.empty((len(program.outputs), steps))
    done = run_steps(
        program.code,
        coefficients,
        program.cells,
        np.array([place[:2] for place in program.schedules], np.uint32).reshape(-1, 2),
        schedules,
        given,
        np.zeros(len(program.memories)),
        np.array(list(program.outputs.values()), np.uint32),
        RUNAWAY,
        registers,
        traces,
    )
    return Response(
        times=numbers[:done] * STEP_SECONDS,
        traces=dict(zip(program.outputs, traces[:, :done], strict=True)),
        ran_away=done < steps,
        registers=registers[:, 0],
        coefficients=coefficients,
    )
