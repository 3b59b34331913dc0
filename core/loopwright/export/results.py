"""A table of runs: the parameters that differ, and where each run has got to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loopwright.export.tables import save_table
from loopwright.project.comparison import SEED, Setting, differing, seed_groups, titles
from loopwright.project.run import Run, is_under


class Cell(NamedTuple):
    text: str
    value: Any
    spread: float | None = None


class Results(NamedTuple):
    header: list[str]
    groups: list[list[Run]]
    rows: list[list[Cell]]


def results_table(runs: Sequence[Run], over_seeds: bool = False) -> Results:
    """A row for each run, or group of seeds. A loss is its mean over the last steps, and a measure is the latest."""
    groups = seed_groups(runs) if over_seeds else [[run] for run in runs]
    settings = differing([group[0] for group in groups])
    if over_seeds:
        settings.pop(SEED, None)
    logged = dict.fromkeys(name for run in runs for name in run.names())
    figures = [name for name in logged if "/" not in name and name not in ("seconds", "loss")]
    figures += [name for name in logged if is_under(name, "loss")] + ["seconds"] * ("seconds" in logged)
    rows = [
        [
            Cell(title, title),
            _words([run.folder.path.name for run in group]),
            *(_setting(row[place]) for row in settings.values()),
            *(_figure([run.final(name) for run in group]) for name in figures),
            Cell(f"{(step := min(run.step for run in group)):,}", step),
            _words([run.info.status for run in group]),
        ]
        for place, (group, title) in enumerate(zip(groups, titles(groups), strict=True))
    ]
    return Results(["name", "run", *settings, *figures, "step", "status"], groups, rows)


def save_results(runs: Sequence[Run], path: Path, over_seeds: bool = False) -> None:
    """Each figure that has a spread gets a second column for it."""
    header, _, rows = results_table(runs, over_seeds)
    spread = [place for place in range(len(header)) if any(row[place].spread is not None for row in rows)]
    cells = ([cell.value for cell in row] + [row[place].spread for place in spread] for row in rows)
    save_table(header + [f"{header[place]} s.d." for place in spread], cells, path)


def _words(words: list[str]) -> Cell:
    text = " ".join(dict.fromkeys(words))
    return Cell(text, text)


def _setting(setting: Setting | None) -> Cell:
    if setting is None:
        return Cell("", None)
    is_number = not setting.later and type(setting.first) in (int, float)
    return Cell(str(setting), setting.first if is_number else str(setting))


def _figure(each: list[float | None]) -> Cell:
    if not (values := [value for value in each if value is not None]):
        return Cell("", None)
    if len(values) == 1:
        return Cell(f"{values[0]:.4g}", values[0])
    with np.errstate(all="ignore"):
        mean, spread = float(np.mean(values)), float(np.std(values, ddof=1))
    return Cell(f"{mean:.4g} ± {spread:.2g}", mean, spread)
