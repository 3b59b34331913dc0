"""The runs that a queue is asked for: every combination of some values, at each of some seeds."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loopwright.diagram.compiler import compile_controllers
from loopwright.diagram.parameters import format_value
from loopwright.errors import LoopwrightError
from loopwright.models.base import find_model
from loopwright.project.naming import describe_optimizers
from loopwright.project.project import Project

MOST_RUNS = 200


class Variation(NamedTuple):
    name: str
    project: Project


def split_values(text: str, *, lists: bool = False) -> list[str]:
    """Values stand apart by commas or spaces. With `lists`, which hold those, they stand apart by semicolons."""
    if not lists and re.search(r"(?<![\d.])0,\d", text):
        raise LoopwrightError("Write decimals with a point, as in 0.001, and put a space after each comma.")
    return [value.strip() for value in re.split(";" if lists else r"[,;\s]", text) if value.strip()]


def variations(project: Project, choices: Mapping[str, Sequence[object]], seeds: int = 1) -> list[Variation]:
    """Seeds count up from the project's. Every combination gets its first seed before any gets its second."""
    if (count := seeds * math.prod(map(len, choices.values()))) > MOST_RUNS:
        raise LoopwrightError(f"That makes {count:,} runs, and the limit is {MOST_RUNS} at a time.")
    tried: list[Variation] = []
    for values in itertools.product(*choices.values()):
        varied = project.with_values(dict(zip(choices, values, strict=True)))
        compile_controllers(varied.diagram, *find_model(varied.diagram))
        checked = varied.values()
        parts = [f"{key} {format_value(checked[key])}" for key in choices if not key.endswith(".lr")]
        if all(varied != other.project for other in tried):
            tried.append(Variation(", ".join([describe_optimizers(varied.diagram), *parts])[:170], varied))
    if seeds == 1:
        return tried
    return [
        Variation(f"{name}, seed {seed}", varied.with_values({"training.seed": seed}))
        for seed in range(project.training.seed, project.training.seed + seeds)
        for name, varied in tried
    ]
