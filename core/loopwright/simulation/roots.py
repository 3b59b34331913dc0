"""Zeros, poles and gain of a linear system, in z and in s."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from loopwright.diagram.netlist import STEP_SECONDS, Floats
from loopwright.errors import LoopwrightError
from loopwright.simulation.linear import ON_CIRCLE, Complexes, LinearSystem

Variable = Literal["z", "s"]
AT_ORIGIN = 1e-6


@dataclass(frozen=True)
class Roots:
    """gain · Π(x − zero) / Π(x − pole)"""

    zeros: Complexes
    poles: Complexes
    gain: float
    variable: Variable = "z"
    left_out: int = 0
    """How many roots in z have no counterpart in s."""
    step: float = STEP_SECONDS

    def cancelled(self) -> "Roots":
        """Without the poles that a zero hides, as when two players have equal controllers."""
        if not self.gain:
            return replace(self, zeros=self.zeros[:0], poles=self.poles[:0])
        # Each conjugate pair is judged once, by its upper root.
        zeros, poles = self.zeros[self.zeros.imag >= 0].tolist(), []
        for pole in self.poles[self.poles.imag >= 0].tolist():
            twins = [zero for zero in zeros if abs(zero - pole) <= _reach(pole) and bool(zero.imag) == bool(pole.imag)]
            if twins:
                zeros.remove(twins[0])
            else:
                poles.append(pole)
        return replace(self, zeros=_with_conjugates(zeros), poles=_with_conjugates(poles))

    def in_s(self) -> "Roots":
        """Each root moved to s = ln(z)/step, with the gain matched at low frequency.

        A root at z = 0 is a step of delay, and a negative zero comes from sampling: both are left out. A negative pole
        swings at the Nyquist frequency, and becomes a pair.
        """
        zeros, poles = self.zeros[(self.zeros.imag != 0) | (self.zeros.real > 0)], self.poles[self.poles != 0]
        left_out = len(self.zeros) + len(self.poles) - len(zeros) - len(poles)
        zeros, poles = (_with_conjugates(to_s(roots[roots.imag >= 0], self.step).tolist()) for roots in (zeros, poles))
        # Near s = 0, z − r is 1 − r or, for r = 1, step·s. Logarithms keep long products in range.
        logs = [
            np.log(np.where(in_z == 1, self.step, 1 - in_z)).sum() - np.log(np.where(in_s == 0, 1, -in_s)).sum()
            for in_z, in_s in ((self.zeros, zeros), (self.poles, poles))
        ]
        if self.gain and np.log(abs(self.gain)) + (logs[0] - logs[1]).real > 600:
            raise LoopwrightError("The loop's gains are too large to write in s.")
        return Roots(zeros, poles, float(self.gain * np.exp(logs[0] - logs[1]).real), "s", left_out, self.step)


def to_s(z: Complexes, step: float = STEP_SECONDS) -> Complexes:
    """NaN for a root at z = 0. A negative root lands at plus the Nyquist frequency."""
    return np.asarray(np.log(np.where(np.abs(z) > AT_ORIGIN, z + 0j, np.nan)) / step, complex)


def roots_of(system: LinearSystem, step: float = STEP_SECONDS) -> Roots:
    zeros, gain = _zeros(system)
    return Roots(_tidied(zeros), _tidied(system.poles()), gain, step=step)


def _zeros(system: LinearSystem) -> tuple[Complexes, float]:
    """While the output lags the input, a state that is turned into the output must stay at 0, and can be taken out."""
    a, b, c, d, gain = system.a, system.b, system.c, system.d, 1.0
    while not d:
        if not (b.any() and c.any()):
            return np.zeros(0, complex), 0.0
        turn, length = np.linalg.qr(c[:, None], mode="complete")
        sizes = np.abs(turn.T) @ np.abs(a) @ np.abs(turn)
        a, b = _without_rounding(turn.T @ a @ turn, sizes), _without_rounding(turn.T @ b, np.abs(turn.T) @ np.abs(b))
        a, b, c, d, gain = a[1:, 1:], b[1:], a[0, 1:], float(b[0]), gain * float(length[0, 0])
    with np.errstate(all="ignore"):
        held = a - np.outer(b, c / d)
    return (np.linalg.eigvals(held) + 0j, gain * d) if np.isfinite(held).all() else (np.zeros(0, complex), 0.0)


def _without_rounding(values: Floats, sizes: Floats) -> Floats:
    return np.where(np.abs(values) > 1e-13 * sizes, values, 0.0)


def _reach(root: complex | Complexes) -> Floats:
    """Roots this near each other differ by a ten-thousandth at any frequency."""
    return np.asarray(1e-4 * np.abs(1 - np.abs(root)) + ON_CIRCLE)


def _tidied(roots: Complexes) -> Complexes:
    """Rounding splits a repeated root, and moves one off 0 or 1."""
    roots = np.where(np.abs(roots.imag) < _reach(roots), roots.real, roots)
    roots = np.where(np.abs(roots) < AT_ORIGIN, 0, np.where(np.abs(roots - 1) < ON_CIRCLE, 1, roots))
    return np.asarray(roots[np.argsort(np.abs(roots - 1), kind="stable")], complex)


def _with_conjugates(upper: list[complex]) -> Complexes:
    return np.array([one for root in upper for one in (root, root.conjugate())[: 1 + bool(root.imag)]], complex)


def damping(z: complex) -> tuple[float, float]:
    """A root's damping ratio, and its natural frequency in radians a step."""
    if abs(z) <= AT_ORIGIN:
        return 1.0, np.inf
    exponent = complex(np.log(complex(z)))
    return -exponent.real / abs(exponent) if exponent else 0.0, abs(exponent)
