"""Whether a loop is stable, how near its limit it is, and what to tell the user."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from loopwright.diagram.graph import Diagram
from loopwright.diagram.netlist import STEP_SECONDS, Op
from loopwright.diagram.program import Program
from loopwright.simulation.closed_loop import close_loop
from loopwright.simulation.figures import BAND, StepFigures, resting_value, step_info
from loopwright.simulation.linear import (
    ON_CIRCLE,
    Complexes,
    LinearSystem,
    Margins,
    is_linear,
    linearise,
    margins,
)
from loopwright.simulation.response import Response, run
from loopwright.simulation.settings import SimulationSettings


class Stability(StrEnum):
    STABLE = "stable"
    MARGINAL = "marginal"
    UNSTABLE = "unstable"


@dataclass(frozen=True)
class Analysis:
    stability: Stability
    figures: StepFigures
    poles: Complexes
    """In z, the slowest first."""
    margins: Margins
    ringing_steps: float | None
    linearised: bool
    """The poles and margins hold only for the gains that the loop had at the end of the step response."""
    textbook: bool
    seconds: float

    @property
    def poles_in_s(self) -> Complexes:
        """ln(z)/0.01. A pole at z = 0 has no counterpart."""
        return np.asarray(np.log(self.poles[np.abs(self.poles) > 1e-9]) / STEP_SECONDS, complex)

    @property
    def verdict(self) -> str:
        """One plain sentence."""
        remarks = [self.stability.capitalize(), *self._remarks()]
        if self.ringing_steps:
            remarks.append(f"rings every {self.ringing_steps:.0f} steps")
        return ", ".join(remarks)

    @property
    def caveat(self) -> str:
        notes = ["textbook plant, not your network"] * self.textbook + ["linearised"] * self.linearised
        return "; ".join(notes)

    def _remarks(self) -> list[str]:
        limit, figures = self.margins.gain, self.figures
        if self.stability is Stability.UNSTABLE:
            if limit is not None and limit < 1:
                return [f"{1 / limit:.3g}× above the limit"]
            return ["the response grows without bound"]
        if self.stability is Stability.MARGINAL:
            if figures.settling_seconds is not None:
                return ["the response settles but an inner signal is free to drift"]
            return ["on the edge of stability", "never comes to rest"]
        remarks = [] if limit is None else [f"{limit:,.{0 if limit >= 100 else 1}f}× below the limit"]
        if figures.steady_error_percent is not None and figures.steady_error_percent > 99:
            remarks.append("does not follow the reference")
        elif figures.drift_per_second is not None and figures.settling_seconds is None:
            remarks.append(f"still moving after {self.seconds:g} s")
        return remarks


def analyse(diagram: Diagram, settings: SimulationSettings | None = None) -> Analysis:
    """Judge a diagram by its poles and by its response to a clean step."""
    loop = close_loop(diagram, (settings or SimulationSettings()).changed(source="step", disturbance=0))
    program, linear = loop.program, is_linear(loop.program)
    response = run(program, round(loop.seconds / STEP_SECONDS))
    # The gains of a runaway mean nothing, so it is linearised where it starts.
    point = run(program, 1) if response.ran_away else response
    output_row = next(iter(program.outputs.values()))
    with np.errstate(all="ignore"):
        system = linearise(program, point, output_row)
    if not (np.abs(system.a) < 1e100).all():
        no_poles = np.zeros(0, complex)
        return Analysis(Stability.UNSTABLE, StepFigures(), no_poles, Margins(None, None), None, False, False, 0)
    poles = system.poles()
    poles = poles[np.argsort(-np.abs(poles), kind="stable")]

    driven = _is_driven(program)
    stability = _by_poles(poles) if linear else _by_response(response, poles, driven)
    figures = StepFigures()
    if stability is not Stability.UNSTABLE and not (driven or response.ran_away):
        if linear and stability is Stability.STABLE:
            final: float | None = _fixed_point(program, response, system)
        else:
            final = resting_value(response.values)
        figures = step_info(response.times, response.values, final, None if loop.error_row is None else 1.0)

    found = Margins(None, None)
    if loop.error_row is not None:
        found = margins(linearise(program, point, loop.error_row, loop.error_row))
    return Analysis(
        stability,
        figures,
        poles,
        found,
        _ringing_steps(poles),
        not linear,
        loop.error_row is not None,
        loop.seconds,
    )


def _is_driven(program: Program) -> bool:
    """Whether a moving source or noise keeps the loop from coming to rest."""
    moving = any(program.code[row, 0] == Op.CONSTANT for row, _, _ in program.schedules)
    return moving or any(name.startswith("noise:") for name in program.inputs)


def _by_poles(poles: Complexes) -> Stability:
    radius = np.abs(poles).max(initial=0)
    if radius > 1 + ON_CIRCLE:
        return Stability.UNSTABLE
    return Stability.MARGINAL if radius > 1 - ON_CIRCLE else Stability.STABLE


def _by_response(response: Response, poles: Complexes, driven: bool) -> Stability:
    """A nonlinear loop may hover around its limit, so its poles alone cannot call it unstable."""
    if response.ran_away:
        return Stability.UNSTABLE
    *_, earlier, latest = np.array_split(response.values, 4)
    if np.ptp(latest) > max(1.5 * np.ptp(earlier), 2.0):
        return Stability.UNSTABLE
    # Travel beyond the net change is oscillation, as opposed to a slow approach.
    swings = np.abs(np.diff(latest)).sum() > 3 * np.ptp(latest)
    sustained = swings and np.ptp(latest) > max(2 * BAND * abs(latest.mean()), 0.9 * np.ptp(earlier))
    if (sustained and not driven) or _by_poles(poles) is not Stability.STABLE:
        return Stability.MARGINAL
    return Stability.STABLE


def _fixed_point(program: Program, response: Response, system: LinearSystem) -> float:
    """Where a stable linear loop ends, however slowly: x* = x + (I − A)⁻¹·(x_next − x)."""
    rows = len(program.inputs) + system.states
    change = response.registers[program.code[rows, 1]] - response.registers[rows]
    return float(response.values[-1] + system.c @ np.linalg.solve(np.eye(len(rows)) - system.a, change))


def _ringing_steps(poles: Complexes) -> float | None:
    """The period of the slowest-dying swing, if it is lightly damped and outlasts a few steps."""
    for pole in poles[np.abs(poles) > 0.8]:
        exponent = np.log(pole)
        if abs(exponent.imag) > 1e-4 and -exponent.real < 0.5 * abs(exponent):
            return float(2 * np.pi / abs(exponent.imag))
    return None
