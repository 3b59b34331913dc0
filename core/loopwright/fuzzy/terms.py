"""Membership functions over [−1, 1], with MATLAB's names and order of parameters."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator

from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import format_value, shorten
from loopwright.fuzzy.rules import TERMS

Shape = Literal["triangle", "gaussian", "bell"]

# What each parameter is: a place (x), a width (w), a slope (s) or a bare number (n).
ROLES = {
    "trimf": "xxx",
    "trapmf": "xxxx",
    "gaussmf": "wx",
    "gbellmf": "wnx",
    "zmf": "xx",
    "smf": "xx",
    "pimf": "xxxx",
    "sigmf": "sx",
}
_HEIGHTS = {"trimf": (0, 1, 0), "trapmf": (0, 1, 1, 0), "pimf": (0, 1, 1, 0), "zmf": (1, 0), "smf": (0, 1)}
_HALF_WIDTH = math.sqrt(2 * math.log(2))  # of a Gaussian at half its height, over σ
NARROWEST, FARTHEST = 0.01, 1e6


@dataclass(frozen=True)
class Term:
    kind: str
    numbers: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.kind not in ROLES:
            raise ValueError(f"the membership function {shorten(self.kind)} is not supported; use {', '.join(ROLES)}.")
        roles, numbers = ROLES[self.kind], self.numbers
        if len(numbers) != len(roles):
            raise ValueError(f"{self.kind} takes {len(roles)} numbers, not {len(numbers)}.")
        if not all(abs(number) <= FARTHEST for number in numbers):
            raise ValueError(f"the numbers of {self.kind} must lie within ±{FARTHEST:g}.")
        if any(role != "x" and abs(number) < 1 / FARTHEST for role, number in zip(roles, numbers, strict=True)):
            raise ValueError(f"the width or slope of {self.kind} cannot be zero.")
        if self.kind in _HEIGHTS and list(numbers) != sorted(numbers):
            raise ValueError(f"the corners of {self.kind} must rise from left to right.")
        if self.kind in ("zmf", "smf", "pimf") and (numbers[0] == numbers[1] or numbers[-2] == numbers[-1]):
            raise ValueError(f"a curved side of {self.kind} needs some width.")

    def __str__(self) -> str:
        return " ".join([self.kind, *(format_value(float(f"{number:.12g}") + 0.0) for number in self.numbers)])

    @np.errstate(all="ignore")  # a steep side overflows on its way to 0
    def degrees(self, points: Floats) -> Floats:
        from skfuzzy import membership  # slow to import, and most diagrams have no fuzzy block

        curve = getattr(membership, self.kind)
        if self.kind in ("trimf", "trapmf"):
            return np.asarray(curve(points, self.numbers))
        return np.asarray(curve(points, *(self.numbers[::-1] if self.kind in ("gaussmf", "sigmf") else self.numbers)))

    def mapped(self, scale: float, shift: float = 0.0) -> "Term":
        """The same curve over scale·x + shift."""
        numbers = mapped_numbers(self.kind, self.numbers, scale, shift)
        if scale < 0 and self.kind in _HEIGHTS:
            return Term({"zmf": "smf", "smf": "zmf"}.get(self.kind, self.kind), numbers[::-1])
        return Term(self.kind, numbers)

    def handles(self) -> list[tuple[float, float]]:
        """The points of the curve that can be dragged, from left to right."""
        if self.kind in _HEIGHTS:
            return list(zip(self.numbers, _HEIGHTS[self.kind], strict=True))
        first, centre = self.numbers[0], self.numbers[-1]
        reach = 2 / abs(first) if self.kind == "sigmf" else abs(first) * (_HALF_WIDTH if self.kind == "gaussmf" else 1)
        places = centre + reach * np.array([-1.0, 0.0, 1.0])
        return list(zip(places.tolist(), self.degrees(places).tolist(), strict=True))

    def with_handle(self, index: int, place: float) -> "Term":
        """A corner stops short of its neighbours. The middle of a smooth curve moves it, and a side widens it."""
        numbers = list(self.numbers)
        if self.kind in _HEIGHTS:
            low, high = [-math.inf, *numbers][index] + NARROWEST, [*numbers, math.inf][index + 1] - NARROWEST
            numbers[index] = min(max(place, low), high) if low <= high else numbers[index]
        elif index == 1:
            numbers[-1] = place
        else:
            old, new = self.handles()[2][0] - numbers[-1], max((place - numbers[-1]) * (index - 1), NARROWEST)
            numbers[0] *= old / new if self.kind == "sigmf" else new / old
        return Term(self.kind, tuple(numbers))

    @property
    def middle(self) -> float:
        """Where it is highest or, for a sigmoid, steepest."""
        handles = self.handles()
        return self.numbers[-1] if self.kind == "sigmf" else float(np.mean([x for x, y in handles if y == 1] or [0]))

    def reshaped(self, kind: str) -> "Term":
        """Another kind of curve, in the same place and as wide."""
        places = [x for x, _ in self.handles()]
        spread = (places[-1] - places[0]) / (2 if self.kind in ("trimf", "trapmf", "pimf") else 1)
        return self if kind == self.kind else centred(kind, self.middle, max(spread, 4 * NARROWEST))


Terms = tuple[Term, ...]


def mapped_numbers(kind: str, numbers: Sequence[float], scale: float, shift: float = 0.0) -> tuple[float, ...]:
    """A term's numbers in other units. Checking them is left to `Term`."""
    factors = {"x": scale, "w": abs(scale), "s": 1 / scale, "n": 1.0}
    roles = ROLES.get(kind, "").ljust(len(numbers), "n")
    return tuple(number * factors[role] + shift * (role == "x") for role, number in zip(roles, numbers, strict=False))


def centred(kind: str, middle: float, spacing: float) -> Term:
    """A term that crosses at one half with a like one `spacing` away."""
    flat = (-0.8, -0.2, 0.2, 0.8)
    numbers = {
        "trimf": (-1, 0, 1),
        "trapmf": flat,
        "pimf": flat,
        "gaussmf": (0.5 / _HALF_WIDTH, 0),
        "gbellmf": (0.5, 2, 0),
        "zmf": (0, 1),
        "smf": (-1, 0),
        "sigmf": (-4 if middle < 0 else 4, 0),
    }
    return Term(kind, numbers[kind]).mapped(spacing, middle)


@functools.lru_cache(maxsize=64)
def terms_of(text: str, shape: Shape) -> Terms:
    """Those that `text` lists or, if it is empty, seven of one shape at even spacing."""
    if text:
        return tuple(_parse(number, entry) for number, entry in enumerate(_entries(text), 1))
    kind = {"triangle": "trimf", "gaussian": "gaussmf", "bell": "gbellmf"}[shape]
    return tuple(centred(kind, index / 3, 1 / 3) for index in range(-3, 4))


def terms_text(terms: Sequence[Term]) -> str:
    return "; ".join(map(str, terms))


def _entries(text: str) -> list[str]:
    return [entry for entry in re.split(r"[;\n]", text) if entry.strip()]


def _parse(number: int, entry: str) -> Term:
    kind, *words = re.sub(r"[\[\](),]", " ", entry.lower()).split() or [""]
    try:
        return Term(kind, tuple(map(float, words)))
    except ValueError as error:
        raise ValueError(f"term {number}: {str(error).removesuffix('.')}.") from None


def _check_text(text: str) -> str:
    if (count := len(_entries(text))) not in (0, len(TERMS)):
        raise ValueError(f"give 7 terms with ; between them, not {count}.")
    return terms_text(terms_of(text, "triangle")) if count else ""


TermsText = Annotated[str, AfterValidator(_check_text)]
