"""A program as a linear system, and that system's poles, frequency response and margins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import STEP_SECONDS, Floats, Op
from loopwright.diagram.program import Program
from loopwright.simulation.lazy import lazy
from loopwright.simulation.response import Response

ON_CIRCLE = 1e-7
"""A pole this close to the unit circle is on it. Rounding moves a double pole by about 1e-8."""
LOWEST_ANGLE = 1e-6
NONLINEAR = (Op.PRODUCT, Op.NORMALISE, Op.CLIP, Op.ENERGY, Op.LOOKUP)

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

    @property
    def is_sound(self) -> bool:
        """False where an absurd gain has left nothing to compute with."""
        return all(bool((np.abs(part) < 1e100).all()) for part in (self.a, self.b, self.c, self.d))

    def poles(self) -> Complexes:
        return np.asarray(np.linalg.eigvals(self.a), complex)

    def closed(self, gain: float = 1.0) -> Self:
        """A strictly proper system under u = gain·y + input."""
        return replace(self, a=self.a + gain * np.outer(self.b, self.c))

    def negated(self) -> Self:
        return replace(self, c=-self.c, d=-self.d)

    def grows_when_closed(self, gain: float) -> bool:
        """Whether the loop is unstable under u = gain·y."""
        return bool(np.abs(self.closed(gain).poles()).max() > 1 + ON_CIRCLE)

    @lazy
    def _triangular(self) -> tuple[Complexes, Complexes, Complexes]:
        from scipy.linalg import matrix_balance, schur  # slow to import

        balanced, (scales, _) = matrix_balance(self.a, permute=False, separate=True)
        triangle, basis = schur(balanced, output="complex")
        return triangle, basis.conj().T @ (self.b / scales), (self.c * scales) @ basis

    @np.errstate(all="ignore")  # the response is singular at a pole
    def at(self, z: Complexes) -> Complexes:
        """c·(zI − A)⁻¹·b + d. Polynomials in z lose their digits at 0.01 s a step, so it comes from A's Schur form."""
        if not len(self.a):
            return np.full(z.shape, self.d, complex)
        triangle, b, c = self._triangular
        solved = np.empty((len(b), z.size), complex)
        for row in reversed(range(len(b))):
            solved[row] = (b[row] + triangle[row, row + 1 :] @ solved[row + 1 :]) / (z.ravel() - triangle[row, row])
        return np.asarray(c @ solved + self.d).reshape(z.shape)

    @lazy
    def angles(self) -> Floats:
        """Frequencies up to Nyquist, in radians a step, and closer together round each resonance."""
        poles = self.poles()
        poles = poles[poles.imag > 0]
        widths = np.maximum(np.abs(1 - np.abs(poles)), 1e-4 * np.angle(poles))
        near = np.angle(poles)[:, None] + np.outer(widths, np.tan(np.linspace(-1.45, 1.45, 14)))
        even = np.linspace(0.1, np.pi, 100 + 4 * len(self.a))
        angles = np.unique(np.concatenate([np.geomspace(LOWEST_ANGLE, 0.1, 200), even, near.ravel()]).round(11))
        return np.append(angles[(angles >= LOWEST_ANGLE) & (angles < np.pi - 1e-3)], np.pi - 1e-3)


def is_linear(program: Program) -> bool:
    """Linear and time-invariant, whatever its sources do."""
    varying_gain = any(program.code[row, 0] != Op.CONSTANT for row, _, _ in program.schedules)
    return not varying_gain and not program.rows_of(*NONLINEAR)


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
    gain_angle: float | None = None
    """The frequency at which the gain margin is read, in radians a step."""
    phase_angle: float | None = None


@np.errstate(all="ignore")
def margins(loop: LinearSystem) -> Margins:
    """The margins of a strictly proper loop that closes by u = y."""
    if not (loop.b.any() and loop.c.any() and loop.is_sound):
        return Margins(None, None)
    response = loop.at(np.exp(1j * loop.angles))
    # Both ends of the band count too: plain SGD turns unstable at the upper one.
    angles = np.append(_crossings(loop, response, np.imag), [0, np.pi])
    gains = 1 / loop.at(np.where(angles, np.exp(1j * angles), 1 + 1e-9)).real
    candidates = sorted(pair for pair in zip(gains.tolist(), angles.tolist(), strict=True) if 0 < pair[0] < 1e12)

    # A crossing is the limit only if the poles agree that stability changes there.
    if loop.grows_when_closed(1):
        limits = ((k, at) for k, at in candidates[::-1] if k <= 1.001 and not loop.grows_when_closed(0.98 * k))
        gain, angle = next(limits, (None, None))
        return Margins(gain, None, angle)
    gain, angle = next(
        ((k, at) for k, at in candidates if k >= 0.999 and loop.grows_when_closed(1.02 * k)), (None, None)
    )
    angles = _crossings(loop, response, lambda values: np.abs(values) - 1)
    phases = np.abs(np.angle(loop.at(np.exp(1j * angles)), deg=True))
    phase, phase_angle = min(zip(phases.tolist(), angles.tolist(), strict=True), default=(None, None))
    return Margins(gain, phase, angle, phase_angle)


def _crossings(loop: LinearSystem, response: Complexes, measure: Callable[[Complexes], Floats]) -> Floats:
    """The frequencies at which a measure of the response changes sign."""
    values = measure(response)
    (cells,) = np.nonzero(values[:-1] * values[1:] < 0)
    low, high, rows = loop.angles[cells], loop.angles[cells + 1], np.arange(len(cells))
    before, after = values[cells], values[cells + 1]
    for _ in range(2 if len(cells) else 0):
        angles = low[:, None] + np.outer(high - low, np.linspace(0, 1, 33))
        values = measure(loop.at(np.exp(1j * angles)))
        cells = (values[:, :1] * values[:, 1:] <= 0).argmax(axis=1)
        low, high, before, after = (table[rows, cells + end] for table in (angles, values) for end in (0, 1))
    found: Floats = low + (high - low) * before / (before - after)
    return found[np.isfinite(found)]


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
