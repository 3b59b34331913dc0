"""What tells runs apart."""

import itertools
import weakref
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from loopwright.diagram.blocks.nesting import SubDiagram
from loopwright.diagram.blocks.note import Note
from loopwright.diagram.parameters import format_value
from loopwright.errors import LoopwrightError
from loopwright.project.language_run import gpt_of
from loopwright.project.model_files import custom_of
from loopwright.project.project import Project
from loopwright.project.run import Run

SEED, WIRING = "training.seed", "wiring"
DRAG_STEPS = 20


class Setting(NamedTuple):
    """A parameter's first value, and those that it took later, each after its step."""

    first: Any
    later: tuple[tuple[int, Any], ...] = ()

    def __str__(self) -> str:
        later = [f"{format_value(value)} at {step:,}" for step, value in self.later]
        return " → ".join([format_value(self.first), *(later if len(later) < 4 else [later[0], "…", later[-1]])])


def settled_changes(run: Run, *, gains: bool = False) -> list[tuple[int, dict[str, Any]]]:
    """A slider's drag changes a gain at every step. This gives only where each drag ended.

    With `gains`, a change of the run's length or intervals alone is left out.
    """
    settled: list[tuple[int, dict[str, Any]]] = []
    for step, values in run.changes:
        dragged = settled.pop()[1] if settled and step <= settled[-1][0] + DRAG_STEPS else {}
        settled.append((step, dragged | values))
    return [one for one in settled if not (gains and all(key.startswith("training.") for key in one[1]))]


_FIRST_SETTINGS: weakref.WeakKeyDictionary[Run, dict[str, Any]] = weakref.WeakKeyDictionary()


def _first_settings(run: Run) -> dict[str, Any]:
    if run not in _FIRST_SETTINGS:
        try:
            _FIRST_SETTINGS[run] = _training_settings(run.project)
        except LoopwrightError:
            return {"project": f"unreadable in {run.folder.path.name}"}
    return _FIRST_SETTINGS[run]


def _training_settings(project: Project) -> dict[str, Any]:
    if not project.diagram.blocks:  # a log from another program, whose settings are not known
        return {}
    nested = {f"{name}.": one.diagram for name, one in project.sections() if isinstance(one, SubDiagram)}
    diagrams = {"": project.diagram} | nested
    kinds = {
        prefix + name: node.params.title + " (bypassed)" * node.bypassed
        for prefix, diagram in diagrams.items()
        for name, node in diagram.blocks.items()
        if not isinstance(node.params, Note)
    }
    wires = frozenset((name, wire.source, wire.target) for name, diagram in diagrams.items() for wire in diagram.wires)
    values = {key: value for key, value in project.values().items() if not key.startswith("simulation.")}
    if not ((gpt := gpt_of(project)) and gpt.trains_on_alpha()):
        del values["alpha"]
    if custom := custom_of(project):
        values[f"{custom[0]}.version"] = custom[1].digest[:8]
    return kinds | values | {WIRING: wires}


def settings_of(run: Run) -> dict[str, Setting]:
    """All that bears on its training. A block's name gives its kind."""
    later = defaultdict(list)
    for step, values in settled_changes(run):
        for key, value in values.items():
            later[key].append((step, tuple(value) if isinstance(value, list) else value))
    settings = {key: Setting(value, tuple(later[key])) for key, value in _first_settings(run).items()}
    if later["training.steps"]:  # a run that was made longer is just a longer run
        settings["training.steps"] = Setting(later["training.steps"][-1][1])
    return settings


def differing(runs: Sequence[Run]) -> dict[str, list[Setting | None]]:
    """Each parameter on which the runs disagree, with its setting in each, or None where a run has no such thing."""
    every = [settings_of(run) for run in runs]
    table = {key: [one.get(key) for one in every] for one in every for key in one}
    if WIRING in table:
        kinds = list(dict.fromkeys(filter(None, table[WIRING])))
        table[WIRING] = [wires and Setting(f"variant {kinds.index(wires) + 1}") for wires in table[WIRING]]
    known = [bool(one) for one in every]
    return {key: row for key, row in sorted(table.items()) if len(set(itertools.compress(row, known))) > 1}


def seed_groups(runs: Sequence[Run]) -> list[list[Run]]:
    """Runs that differ only in seed, length and intervals. A repeat of a seed is no new sample, and stands apart."""
    groups: dict[object, list[Run]] = defaultdict(list)
    repeats: dict[object, int] = defaultdict(int)
    for run in runs:
        kind = frozenset(item for item in settings_of(run).items() if not item[0].startswith("training."))
        repeats[kind, run.info.seed] += 1
        groups[kind, repeats[kind, run.info.seed]].append(run)
    return list(groups.values())


def titles(groups: Sequence[Sequence[Run]]) -> list[str]:
    """A name for each run or group of seeds, with its folder where two would be alike."""
    names = [
        group[0].info.name if len(group) == 1 else f"{_without_seed(group[0])} ({len(group)} seeds)" for group in groups
    ]
    return [
        f"{name} [{group[0].folder.path.name}]" if names.count(name) > 1 else name
        for name, group in zip(names, groups, strict=True)
    ]


def _without_seed(run: Run) -> str:
    return run.info.name.removesuffix(f", seed {run.info.seed}")
