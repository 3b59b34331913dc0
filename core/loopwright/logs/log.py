"""What a log holds, whatever file it came from, and what its curves' names say."""

import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import Settings, parameter, shorten, suggest
from loopwright.errors import LoopwrightError

ELSEWHERE = "another program"
"""The device of a run that was read from a log."""
_LOSS_WORDS = {"mse", "mae", "rmse", "nll", "ce", "bce", "xent", "crossentropy", "cost", "err", "error", "objective"}
_OTHER_WORDS = {"lr", "rate", "acc", "accuracy", "scale", "norm", "gradient", "epoch", "time", "seed", "metric"}
_PLAYER_WORDS = {
    "generator": {"g", "gen", "generator"},
    "discriminator": {"d", "dis", "disc", "discriminator", "critic"},
}


class Reading(Settings):
    """How to read a log that could be read in two ways."""

    restarts: Literal["auto", "join", "replace"] = parameter(
        "auto",
        "Where the step count goes back: join counts on, and replace drops the points that are logged again. "
        "Auto joins if it goes back to its start.",
    )
    decimal: Literal["auto", "point", "comma"] = parameter("auto", "The decimal mark of a table.")
    header: Literal["auto", "yes", "no"] = parameter("auto", "Whether a table's first row names its columns.")


class Curve(NamedTuple):
    steps: Floats
    """Whole, and rising."""
    values: Floats


@dataclass
class Log:
    path: Path
    curves: dict[str, Curve] = field(default_factory=dict)
    clock: Curve | None = None
    """Seconds since it began."""
    notes: list[str] = field(default_factory=list)
    """What was assumed or left out in reading it."""

    @property
    def name(self) -> str:
        path = self.path.absolute()
        return path.name if path.is_dir() else path.parent.name if is_event_file(path) else path.stem

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def time(self, steps: Floats, seconds: Floats) -> None:
        """A clock that is set back, as a restarted script's is, stands still for that step."""
        known = np.isfinite(seconds)
        steps, places = np.unique(steps[known], return_index=True)
        if len(steps) > 1 and (passed := np.diff(seconds[known][places]).clip(0)).any():
            self.clock = Curve(steps, np.r_[0, passed.cumsum()])

    def losses(self, wanted: list[str] | None = None) -> list[str]:
        """Those that are named like a loss or, without any, all that are not named like something else."""
        for name in wanted or ():
            if name not in self.curves:
                raise LoopwrightError(f"{self.path} has no curve {shorten(name)}. {suggest(name, self.curves)}")
        possible = [name for name in self.curves if not _OTHER_WORDS & set(words_of(name))]
        return wanted or [name for name in self.curves if is_loss(name)] or possible or list(self.curves)


def is_event_file(path: Path) -> bool:
    return "tfevents" in path.name


def looks_like_log(path: Path) -> bool:
    """By a glance, to tell a log from data: event files, or a table whose first lines speak of losses or steps."""
    if path.is_dir():
        return any(itertools.chain(path.glob("*tfevents*"), path.glob("*/*tfevents*")))
    if path.suffix.lower() not in (".csv", ".tsv") or not path.is_file():
        return is_event_file(path)
    with path.open("rb") as file:
        return re.search(rb"(?i)loss|\b(step|epoch|iter|iteration)s?\b", file.read(1024)) is not None


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]


def is_loss(name: str) -> bool:
    words = set(words_of(name))
    return ("loss" in name.lower() or bool(words & _LOSS_WORDS)) and not words & {"scale", "weight"}


def player_of(name: str) -> str | None:
    """Whose loss it is in a game, as in `d_loss`, `errG` or `Loss/generator`."""
    words = {word.removesuffix("loss") for word in words_of(name)}
    players = [player for player, known in _PLAYER_WORDS.items() if words & known]
    return players[0] if len(players) == 1 else None
