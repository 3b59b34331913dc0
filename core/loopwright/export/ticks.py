"""Where the marks of an axis stand and what they say, in the window and on paper."""

import math

import numpy as np

DECADES = 330  # either way from 1, these hold every float
NARROWEST = 1e-30
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def roomy(low: float, high: float) -> tuple[float, float]:
    """These ends, or wider ones if a plot could not tell them apart."""
    if abs(high - low) > max(NARROWEST, 1e-12 * abs(low)):
        return low, high
    room = abs(low) / 10 if abs(low) > NARROWEST else 1
    return low - room, high + room


def log_ticks(low: float, high: float, room: float) -> list[float]:
    """The ends and the marks are logarithms. `room` is how many labels would fit."""
    low, high, room = max(low, -DECADES), min(high, DECADES), max(room, 2)
    if high - low < 1e-13:
        return []
    if high - low < 0.8:  # less than a decade, which is all but straight
        decade = math.floor(low)
        first, last = 10 ** (low - decade), 10 ** (high - decade)
        unit = 10 ** math.floor(math.log10(least := (last - first) / min(room, 6)))
        gap = next(unit * times for times in (1, 2, 5, 10) if unit * times >= 0.8 * least)
        return [decade + math.log10(gap * mark) for mark in range(math.ceil(first / gap), math.floor(last / gap) + 1)]
    per_decade = room / (high - low)
    stride = next((stride for stride in (1, 2, 5, 10, 20, 50, 100) if stride * per_decade >= 1), 200)
    within = np.log10([1, 2, 5] if per_decade >= 3 else [1, 3] if high - low < 2 else [1])
    places = np.add.outer(np.arange(low // stride * stride, high + 1, stride), within).ravel()
    return [float(place) for place in places if low <= place <= high]


def log_label(place: float) -> str:
    decade = math.floor(place + 1e-12)
    if -3 <= decade < 4:
        return f"{10**place:.11g}"
    factor = f"{10 ** (place - decade):.11g}"
    return ("" if factor == "1" else f"{factor}·") + f"10{str(decade).translate(_RAISED)}"


def short_label(value: float) -> str:
    for unit, letter in ((1e6, "M"), (1e3, "k")):
        if unit <= abs(value) < 1000 * unit:
            return f"{value / unit:.12g}{letter}"
    if value == 0 or 1e-3 <= abs(value) < 1e3:
        return f"{value:.12g}"
    return np.format_float_scientific(value, 11, trim="-", exp_digits=1).replace("+", "").replace(".e", "e")
