"""A program as a linear system, and that system's poles and margins from python-control."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import STEP_SECONDS, Floats, Op
from loopwright.diagram.program import Program
from loopwright.simulation.response import Response

ON_CIRCLE = 1e-7
"""A pole this close to the unit circle is on it. Rounding moves a double pole by about 1e-8."""

Complexes = NDArray[np.complex128]


@dataclass(frozen=True)
class LinearSystem:
    """x ← A·x + b·u and y = c·x + d·u, over the program's memories at `states`."""

    a: Floats
    b: Floats
    c: Floats
    d: float
    states: NDArray[np.intp]

    def state_space(self) -> Any:
        import control  # takes a second or more, so it stays off the start-up path

        return control.ss(self.a, self.b[:, None], self.c[None], self.d, STEP_SECONDS)

    def poles(self) -> Complexes:
        return np.asarray(self.state_space().poles(), complex) if len(self.a) else np.zeros(0, complex)

    def grows_when_closed(self, gain: float) -> bool:
        """Whether the loop is unstable under u = gain·y."""
        return bool(np.abs(np.linalg.eigvals(self.a + gain * np.outer(self.b, self.c))).max() > 1 + ON_CIRCLE)


def is_linear(program: Program) -> bool:
    """Linear and time-invariant, whatever its sources do."""
    varying_gain = any(program.code[row, 0] != Op.CONSTANT for row, _, _ in program.schedules)
    return not varying_gain and not program.rows_of(Op.PRODUCT, Op.NORMALISE, Op.CLIP, Op.ENERGY, Op.LOOKUP)


def linearise(program: Program, at: Response, output_row: int, input_row: int | None = None) -> LinearSystem:
    """The system from a signal put in at `input_row` to what is computed for `output_row`.

    Every varying gain is frozen at the last step of `at`: for Adam, that is v. The two rows may be the same,
    which opens the loop there.
    """
    count, first = len(program.memories), len(program.inputs)
    slopes = np.zeros((len(program.code), count + 1))  # of each register, by the memories and the input
    slopes[first : first + count, :count] = np.eye(count)
    output = slopes[output_row]
    for row, (op, a, b, _) in enumerate(program.code.tolist()):
        p, q = at.coefficients[row]
        match op:
            case Op.SUM | Op.SCALE:
                slopes[row] = p * slopes[a] + q * slopes[b]
            case Op.PRODUCT:
                slopes[row] = at.registers[b] * slopes[a]
            case Op.NORMALISE:
                slopes[row] = slopes[a] / (p * np.sqrt(at.registers[b]) + q)
            case Op.CLIP:
                slopes[row] = slopes[a] * p / max(abs(at.registers[a]), p)
        if row == output_row and op != Op.INPUT:
            output = slopes[row].copy()
        if row == input_row:
            slopes[row] = np.eye(count + 1)[count]
    transition = slopes[program.code[first : first + count, 1]]

    # Leave out memories that cannot reach the output, such as a frozen v.
    reaching = output[:count] != 0
    while (more := (transition[reaching, :count] != 0).any(axis=0) & ~reaching).any():
        reaching |= more
    states = np.flatnonzero(reaching)
    return LinearSystem(
        transition[np.ix_(states, states)],
        transition[states, count],
        output[states],
        float(output[count]),
        states,
    )


@dataclass(frozen=True)
class Margins:
    gain: float | None
    """The factor on every learning rate at which the loop turns unstable or, if it is below 1, stable again."""
    phase_degrees: float | None


def margins(loop: LinearSystem) -> Margins:
    """The margins of a strictly proper loop that closes by u = y."""
    import control

    if not (loop.b.any() and loop.c.any()):
        return Margins(None, None)
    system = loop.state_space()
    # Polynomials in z lose their digits at 0.01 s a step, so the margins come from the frequency response.
    resonances = np.outer(np.abs(np.angle(system.poles())), [0.99, 0.999, 1.001, 1.01]).ravel()
    even = np.linspace(0.1, np.pi, 60 + 4 * len(loop.a), endpoint=False)
    angles = np.unique(np.concatenate([np.geomspace(1e-5, 0.1, 120), even, resonances, [np.pi - 1e-3]]).round(9))
    angles = angles[(angles >= 1e-5) & (angles < np.pi)]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # a pole on the circle makes the response singular there
        response = -system(np.exp(1j * angles))
        finite = np.isfinite(response)
        gains, phases, *_ = control.stability_margins(
            (np.abs(response[finite]), np.angle(response[finite], deg=True), angles[finite]), returnall=True
        )
        # python-control leaves out both ends of the band, and plain SGD turns unstable at the upper one.
        candidates = np.array([*gains, *(1 / system(np.array([1 + 1e-9, -1 + 0j])).real)])
    candidates = np.sort(candidates[np.isfinite(candidates) & (candidates > 0)])

    # A crossing is the limit only if the poles agree that stability changes there.
    if loop.grows_when_closed(1):
        limits = (k for k in candidates[::-1] if k <= 1.001 and not loop.grows_when_closed(0.98 * k))
        return Margins(next(map(float, limits), None), None)
    limits = (k for k in candidates if 0.999 <= k < 1e12 and loop.grows_when_closed(1.02 * k))
    return Margins(next(map(float, limits), None), float(np.abs(phases).min()) if len(phases) else None)


def curvature_limit(controller: LinearSystem) -> float | None:
    """The largest curvature λ on which θ ← θ − C·(λθ) is stable. None if there is no stable λ."""
    count = len(controller.a)
    size = abs(controller.d) + np.abs(controller.c).sum() * np.abs(controller.b).sum()
    if not size:
        return None
    gentle = 1e-4 / size  # a curvature well inside the stable range, if there is one
    a = np.block([[controller.a, np.zeros((count, 1))], [-controller.c[None], np.ones((1, 1))]])
    loop = LinearSystem(a, np.append(controller.b, -controller.d), gentle * np.eye(count + 1)[count], 0.0, np.arange(0))
    limit = margins(loop).gain
    return None if limit is None else limit * float(gentle)
