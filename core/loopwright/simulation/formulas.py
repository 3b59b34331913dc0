"""A transfer function written out: as factors to typeset, as LaTeX, and as python-control code."""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from loopwright.simulation.linear import Complexes
from loopwright.simulation.roots import Roots

Polynomial = tuple[float, ...]
DIGITS = 4


@dataclass(frozen=True)
class Notation:
    power: str
    times_ten: str
    minus: str


HTML = Notation("{}<sup>{}</sup>", "{}·10<sup>{}</sup>", "−")
LATEX = Notation("{}^{{{}}}", r"{} \cdot 10^{{{}}}", "-")


def written(roots: Roots, notation: Notation) -> tuple[list[str], list[str]]:
    """The factors above and below the bar, each of first or second order. The gain comes first."""
    top, bottom = (_factors(side, roots.variable, notation) for side in (roots.zeros, roots.poles))
    gain = _number(roots.gain, DIGITS, notation)
    top, bottom = (
        [side[0].strip("()")] if len(side) == 1 and side[0].endswith(")") else side
        for side in (top if top and gain == "1" else [gain, *top], bottom)
    )
    return top, bottom


def latex(roots: Roots, symbol: str) -> str:
    top, bottom = (r"\,".join(side) for side in written(roots, LATEX))
    return f"{symbol}({roots.variable}) = " + (rf"\frac{{{top}}}{{{bottom}}}" if bottom else top)


def python_code(roots: Roots, symbol: str) -> str:
    """With every digit. Where one polynomial would move the poles, the system is a chain of sections."""
    step = roots.step if roots.variable == "z" else 0
    if len(roots.zeros) > len(roots.poles) or _survives_expansion(roots.poles):
        zeros, poles = (
            [root if root.imag else root.real for root in side.tolist()] for side in (roots.zeros, roots.poles)
        )
        lines = [
            f"zeros = {zeros}",
            f"poles = {poles}",
            f"{symbol} = control.zpk(zeros, poles, {roots.gain!r}, dt={step})",
        ]
    else:
        pairs = itertools.zip_longest(_sections(roots.zeros), _sections(roots.poles), fillvalue=[1.0])
        lines = [
            "sections = [",
            *(f"    ({top}, {bottom})," for top, bottom in pairs),
            "]",
            f"chain = [control.ss(control.tf(top, bottom, dt={step})) for top, bottom in sections]",
            f"{symbol} = {roots.gain!r} * control.series(*chain)",
        ]
    return "\n".join(["import control", "", *lines, ""])


@np.errstate(all="ignore")
def _survives_expansion(poles: Complexes) -> bool:
    polynomial = np.atleast_1d(np.poly(poles))
    if not np.isfinite(polynomial).all():
        return False
    moved = np.abs(poles[:, None] - np.roots(polynomial)).min(axis=1, initial=np.inf)
    return bool((moved <= 1e-9 * np.maximum(np.abs(poles), 1)).all())


def _polynomial(root: complex) -> Polynomial:
    return (1.0, -2 * root.real, abs(root) ** 2) if root.imag else (1.0, -root.real)


def _sections(roots: Complexes) -> list[list[float]]:
    """Quadratics, and last a line if one is left. Real roots pair off slow with fast, which keeps their digits."""
    real = np.sort(roots[roots.imag == 0].real)
    groups = [real[[index, -1 - index]] for index in range(len(real) // 2)]
    groups += [real[[len(real) // 2]]] * (len(real) % 2)
    return [list(_polynomial(root)) for root in roots[roots.imag > 0].tolist()] + [
        np.poly(one).tolist() for one in groups
    ]


def _factors(roots: Complexes, variable: str, notation: Notation) -> list[str]:
    upper = sorted(roots[roots.imag >= 0].tolist(), key=bool)  # a bare power comes first
    counted = Counter(_factor(root, variable, notation) for root in upper)
    return [notation.power.format(text, count) if count > 1 else text for text, count in counted.items()]


def _factor(root: complex, variable: str, notation: Notation) -> str:
    if not root:
        return variable
    # In z, what matters of a slow root is its distance from 1, which a quadratic holds squared.
    nearness = -np.log10(abs(1 - root)) * (2 if root.imag else 1) if variable == "z" and root != 1 else 0
    digits = DIGITS + max(int(nearness), 0)
    coefficients = _polynomial(root)
    unknowns = [notation.power.format(variable, 2), variable, ""][-len(coefficients) :]
    terms = [
        f" {'+' if value > 0 else notation.minus} {_number(abs(value), digits, notation)}{unknown}"
        for value, unknown in zip(coefficients[1:], unknowns[1:], strict=True)
        if abs(value) > 1e-12 * abs(root) or not unknown
    ]
    return f"({unknowns[0]}{''.join(terms)})"


def _number(value: float, digits: int, notation: Notation) -> str:
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return (notation.times_ten.format(mantissa, int(exponent)) if exponent else mantissa).replace("-", notation.minus)
