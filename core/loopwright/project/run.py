"""Reads a run folder, and follows one that is still being written."""

import functools
import math
from array import array
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats
from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import Choice
from loopwright.project.project import Project
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import RunFolder, Status, read_arrays

Arrays = dict[str, NDArray[Any]]


class Run:
    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.info = self.folder.read_info()
        self.step = 0
        self.sample_steps: list[int] = []
        self.choices: list[Choice] = []
        self.changes: list[tuple[int, dict[str, Any]]] = []
        """Parameters that were set during the run, each with the last step before it took effect."""
        self.events: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
        """Every other kind of event, each with its step."""
        self._series: dict[str, tuple[array[float], array[float]]] = defaultdict(lambda: (array("d"), array("d")))
        self._bytes_read = self._lines_read = 0
        self.refresh()

    @functools.cached_property
    def project(self) -> Project:
        """As it stood when the run began."""
        return open_project(self.folder.project_file)

    def refresh(self) -> bool:
        """Read what is new, and say whether there was any."""
        before = self.info, self._bytes_read
        self.info = self.folder.read_info()
        if self.info.status.is_live and not self.folder.is_being_written():
            self.info = self.folder.read_info()  # the writer may have just finished
            if self.info.status.is_live:
                self.info = self.info.changed(status=Status.INTERRUPTED)
        try:
            with self.folder.log_file.open("rb") as log:
                log.seek(self._bytes_read)
                for line in log:
                    if not line.endswith(b"\n"):  # still being written
                        break
                    self._take(line)
        except OSError as error:
            raise LoopwrightError(f"Cannot read {self.folder.log_file}: {error.strerror}.") from None
        return before != (self.info, self._bytes_read)

    def _take(self, line: bytes) -> None:
        try:
            if line.strip():
                self._take_record(pydantic_core.from_json(line))
        except (ValueError, TypeError, KeyError, AttributeError):
            raise LoopwrightError(f"{self.folder.log_file}: line {self._lines_read + 1} is damaged.") from None
        self._bytes_read += len(line)
        self._lines_read += 1

    def _take_record(self, record: dict[str, Any]) -> None:
        step = self.step = int(record.pop("step"))
        match record.pop("event", None):
            case None:
                for name, value in record.items():
                    steps, values = self._series[name]
                    values.append(math.nan if value is None else value)
                    steps.append(step)
            case "samples":
                if step not in self.sample_steps[-1:]:
                    self.sample_steps.append(step)
            case "choices":
                self.choices = [choice for choice in self.choices if choice.step != step] + [
                    Choice(
                        step,
                        index,
                        dict(one["setting"]),
                        float(one["hallucination"]),
                        float(one["creativity"]),
                    )
                    for index, one in enumerate(record["choices"])
                ]
            case "set":
                self.changes.append((step, dict(record["values"])))
            case "resume":
                self._forget_after(step)
            case kind:
                self.events[kind].append((step, record))

    def _forget_after(self, step: int) -> None:
        for steps, values in self._series.values():
            kept = bisect_right(steps, step)
            del steps[kept:], values[kept:]
        del self.sample_steps[bisect_right(self.sample_steps, step) :]
        self.choices = [choice for choice in self.choices if choice.step <= step]
        self.changes = [change for change in self.changes if change[0] <= step]
        for events in self.events.values():
            events[:] = [event for event in events if event[0] <= step]

    def names(self, prefix: str = "") -> list[str]:
        return [name for name, (steps, _) in self._series.items() if steps and name.startswith(prefix)]

    def series(self, name: str) -> tuple[Floats, Floats]:
        """Steps and values. Both are empty if the run never logged this name."""
        steps, values = self._series[name]
        return np.array(steps), np.array(values)

    def latest(self, name: str, by_step: float = math.inf) -> float | None:
        steps, values = self._series[name]
        count = bisect_right(steps, by_step)
        return values[count - 1] if count else None

    def samples(self, step: int) -> Arrays:
        return read_arrays(self.folder.samples_file(step))

    def chosen_samples(self, choice: Choice) -> Arrays:
        stored, prefix = read_arrays(self.folder.choices_file(choice.step)), f"{choice.index}/"
        return {name.removeprefix(prefix): value for name, value in stored.items() if name.startswith(prefix)}
