"""Whether a loop is stable, how near its limit it is, and what to tell the user."""

import functools
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from loopwright.diagram.graph import Diagram
from loopwright.diagram.netlist import STEP_SECONDS, Op
from loopwright.diagram.program import Program
from loopwright.simulation.design import Design, Measured
from loopwright.simulation.figures import BAND, StepFigures, hovering, resting_value, step_info
from loopwright.simulation.linear import ON_CIRCLE, Complexes, LinearSystem, Margins, is_linear
from loopwright.simulation.response import Response
from loopwright.simulation.settings import SimulationSettings

NOT_YOUR_NETWORK = "textbook plant, not your network"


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
    measured: bool = False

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
        return "; ".join([NOT_YOUR_NETWORK] * self.textbook + ["linearised"] * self.linearised)

    def _remarks(self) -> list[str]:
        limit, figures = self.margins.gain, self.figures
        if self.stability is Stability.UNSTABLE:
            if limit is not None and limit < 1:
                return [f"{1 / limit:.3g}× above the limit"]
            return ["the response grows without bound"]
        if self.stability is Stability.MARGINAL:
            if figures.settling_seconds is not None:
                return ["the response settles but an inner signal is free to drift"]
            if self.linearised and figures.rise_seconds is not None:
                return ["hovers round its final value"]
            return ["on the edge of stability", "never comes to rest"]
        remarks = [] if limit is None else [f"{limit:,.{0 if limit >= 100 else 1}f}× below the limit"]
        if figures.steady_error_percent is not None and figures.steady_error_percent > 99:
            remarks.append("does not follow the reference")
        elif figures.drift_per_second is not None and figures.settling_seconds is None:
            remarks.append(f"still moving after {self.seconds:g} s")
        return remarks


def analyse(diagram: Diagram, settings: SimulationSettings | None = None, plant: Measured | None = None) -> Analysis:
    """Judge a diagram by its poles and by its response to a clean step."""
    return judge(Design(diagram, settings or SimulationSettings(), plant))


def judge(design: Design) -> Analysis:
    loop = design.clean.loop
    textbook = loop.error_row is not None and not loop.measured
    stability = stability_of(design)
    if not design.inner.is_sound:
        nothing = StepFigures(), design.poles, Margins(None, None), None
        return Analysis(stability, *nothing, False, False, 0, loop.measured)
    ringing = _ringing_steps(design.poles)
    found = figures_of(design), design.poles, design.margins, ringing
    return Analysis(stability, *found, design.is_linearised, textbook, loop.seconds, loop.measured)


@functools.lru_cache(maxsize=1)  # every figure of a response asks
def stability_of(design: Design) -> Stability:
    program = design.clean.loop.program
    if not design.inner.is_sound:
        return Stability.UNSTABLE
    if is_linear(program):
        return _by_poles(design.poles)
    return _by_response(design.clean.response, design.poles, _is_driven(program))


def final_value(design: Design) -> float | None:
    """Where the step response comes to rest or, in a small limit cycle, the level that it hovers round."""
    program, response = design.clean.loop.program, design.clean.response
    if not _has_figures(design):
        return None
    if is_linear(program) and stability_of(design) is Stability.STABLE:
        return _fixed_point(program, response, design.inner)
    cycle = None if is_linear(program) else hovering(response.values)
    return cycle[0] if cycle else resting_value(response.values)


def figures_of(design: Design) -> StepFigures:
    if not _has_figures(design):
        return StepFigures()
    loop, response = design.clean.loop, design.clean.response
    return step_info(response.times, response.values, final_value(design), None if loop.error_row is None else 1.0)


def _has_figures(design: Design) -> bool:
    clean = design.clean
    return not (clean.response.ran_away or _is_driven(clean.loop.program) or stability_of(design) is Stability.UNSTABLE)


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
