"""A plot as plain data, from which come both its picture and its table. Places are in the data's own units."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loopwright.diagram.netlist import Floats

PICTURES = ".pdf", ".svg", ".png"
LARGEST = 1e30  # the coordinates of Qt and of Agg overflow beyond this

# The light theme's: Okabe and Ito's colour-blind-safe hues, darkened to stand out on white.
BLUE, ORANGE, GREEN, PINK, YELLOW, RED = "#0072b2", "#c98200", "#009470", "#c468a0", "#94944a", "#c43c00"
CURVES = (BLUE, ORANGE, GREEN, PINK, YELLOW, RED, "#43309c", "#2f3640")
INK, GREY = "#1a1a1a", "#808080"

Style = Literal["-", ":", "--", "-.", "None"]
STYLES: tuple[Style, ...] = ("-", ":", "--", "-.")


def drawable(values: ArrayLike, *, log: bool = False) -> Floats:
    """Where values lie along an axis, with NaN for those that have no place on it."""
    with np.errstate(all="ignore"):
        places = np.log10(np.asarray(values, float)) if log else np.asarray(values, float)
    return np.where(np.abs(places) < LARGEST, places, np.nan)


class Stroke(NamedTuple):
    colour: str
    """#rrggbb or #rrggbbaa."""
    style: Style = "-"
    width: float = 1.2


class Line(NamedTuple):
    x: Floats
    y: Floats
    stroke: Stroke
    name: str = ""
    is_guide: bool = False
    """Such as a unit circle. Without a name, it is no part of the data."""


class Dots(NamedTuple):
    x: Floats
    y: Floats
    fill: str
    size: float = 4
    symbol: str = "o"
    """One of matplotlib's."""
    edge: str = "none"
    name: str = ""


class Area(NamedTuple):
    x: Floats
    low: Floats
    high: Floats
    fill: str
    name: str = ""


class Shape(NamedTuple):
    x: Floats
    y: Floats
    fill: str


class Straight(NamedTuple):
    """A line across the whole plot."""

    place: float
    upright: bool
    stroke: Stroke


class Picture(NamedTuple):
    pixels: NDArray[np.uint8]  # (rows from the least y, columns, RGB or RGBA)
    x: tuple[float, float]
    y: tuple[float, float]
    cells: dict[str, NDArray[Any]] | None = None
    """What each pixel stands for, by name."""


class Note(NamedTuple):
    x: float
    y: float
    text: str
    colour: str = INK
    anchor: tuple[float, float] = (0.5, 0.5)
    """The point of the text that lies at x and y, in shares of its box from the top left."""


class Key(NamedTuple):
    name: str
    stroke: Stroke
    symbol: str = ""


Item = Line | Dots | Area | Shape | Straight | Picture | Note


@dataclass
class Scale:
    name: str = ""
    ends: tuple[float, float] | None = None
    """From the left or the bottom. None fits the data."""
    log: bool = False
    ticks: list[tuple[float, str]] | None = None


@dataclass
class Chart:
    x: Scale = field(default_factory=Scale)
    y: Scale = field(default_factory=Scale)
    items: list[Item] = field(default_factory=list)
    """From back to front."""
    legend: list[Key] = field(default_factory=list)
    title: str = ""
    square: bool = False
    """Whether a unit is as long on both axes."""
    bare: bool = False
    """Without axes."""
