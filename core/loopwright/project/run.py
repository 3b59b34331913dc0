"""Reads a run folder, and follows one that is still being written."""

import functools
import math
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats
from loopwright.metrics.tradeoff import Choice
from loopwright.project.column import Column
from loopwright.project.events import Event, choices_of
from loopwright.project.project import Project
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import RunFolder, Status, read_arrays
from loopwright.project.run_log import RunLog

Arrays = dict[str, NDArray[Any]]
LAST_STEPS = 100


def is_under(name: str, prefix: str) -> bool:
    """`loss` and `loss/generator` are under "loss" and "loss/", but `lossy` is not. Every name is under ""."""
    return not prefix or f"{name}/".startswith(f"{prefix.removesuffix('/')}/")


class Run:
    def __init__(self, path: Path, *, whole: bool = True) -> None:
        """Unless `whole`, only the first slice of the log is read, and each `refresh(whole=False)` reads one more."""
        self.log = RunLog(RunFolder(path))
        self.info = self.folder.read_info()
        self.folder.check_contained()
        self.label = self.folder.read_label()
        self.sample_steps: list[int] = []
        self.choices: list[Choice] = []
        self.changes: list[tuple[int, dict[str, Any]]] = []
        """Parameters that were set during the run, each with the last step before it took effect."""
        self.events: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
        """Every other kind of event, each with its step."""
        self.refresh(whole=whole)

    @property
    def folder(self) -> RunFolder:
        return self.log.folder

    @property
    def step(self) -> int:
        return self.log.step

    @functools.cached_property
    def project(self) -> Project:
        """As it stood when the run began."""
        return open_project(self.folder.project_file)

    @property
    def total_steps(self) -> int:
        """Where it is meant to end."""
        totals = [values["training.steps"] for _, values in self.changes if "training.steps" in values]
        return int(totals[-1]) if totals else self.project.training.steps

    def relabel(self, **values: Any) -> None:
        """Change the `Label`. It holds for this object even if the folder cannot be written."""
        self.label = self.label.changed(**values)
        self._read_info()
        self.folder.write_label(self.label)

    def refresh(self, *, whole: bool = True) -> bool:
        """Read what is new, and say whether there was any."""
        before = self.info, self.log.bytes_read
        self._read_info()
        while True:
            for event in self.log.read_slice():
                self._take(event)
            if not (whole and self.log.bytes_left):
                return before != (self.info, self.log.bytes_read)

    def is_being_written(self) -> bool:
        return self.folder.is_being_written()

    def _read_info(self) -> None:
        info = self.folder.read_info()
        if info.status.is_live and not self.is_being_written():
            info = self.folder.read_info()  # the writer may have just finished
            if info.status.is_live:
                info = info.changed(status=Status.INTERRUPTED)
        self.info = info.changed(name=self.label.name) if self.label.name else info

    def _take(self, event: Event) -> None:
        step = event.pop("step")
        match event.pop("event"):
            case "samples":
                if step not in self.sample_steps[-1:]:
                    self.sample_steps.append(step)
            case "choices":
                earlier = self.choices[: bisect_right(self.choices, step - 1, key=lambda choice: choice.step)]
                self.choices = earlier + choices_of(step, event)
            case "thinned":
                gone = set(event["steps"])
                self.choices = [choice for choice in self.choices if choice.step not in gone]
            case "set":
                self.changes.append((step, event["values"]))
            case "resume":
                self._forget_after(step)
            case kind:
                self.events[kind].append((step, event))

    def _forget_after(self, step: int) -> None:
        del self.sample_steps[bisect_right(self.sample_steps, step) :]
        self.choices = [choice for choice in self.choices if choice.step <= step]
        self.changes = [change for change in self.changes if change[0] <= step]
        for events in self.events.values():
            events[:] = [event for event in events if event[0] <= step]

    def names(self, prefix: str = "") -> list[str]:
        return [name for name, column in self.log.columns.items() if column.size and is_under(name, prefix)]

    def series(self, name: str) -> tuple[Floats, Floats]:
        """Steps and values, read-only. Both are empty if the run never logged this name."""
        column = self.log.columns.get(name) or Column()
        return column.steps, column.values

    def latest(self, name: str, by_step: float = math.inf) -> float | None:
        steps, values = self.series(name)
        count = np.searchsorted(steps, by_step, "right")
        return float(values[count - 1]) if count else None

    def final(self, name: str) -> float | None:
        """A loss is its mean over the last steps, and a measure is the latest."""
        values = self.series(name)[1][-LAST_STEPS if is_under(name, "loss") else -1 :]
        with np.errstate(all="ignore"):
            return float(values.mean()) if len(values) else None

    def samples(self, step: int) -> Arrays:
        return read_arrays(self.folder.samples_file(step))

    def chosen_samples(self, choice: Choice) -> Arrays:
        stored, prefix = read_arrays(self.folder.choices_file(choice.step)), f"{choice.index}/"
        return {name.removeprefix(prefix): value for name, value in stored.items() if name.startswith(prefix)}
