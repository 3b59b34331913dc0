"""One worker process, which does a study's tasks one after another. Here and on a cluster, all work goes through this.

A task never runs in its caller's process: runs seed torch's one stream, and a crash should cost only that run.
"""

import contextlib
import functools
import queue
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError
from loopwright.project.project import Project
from loopwright.project.project_file import save_project
from loopwright.project.run_folder import RunFolder
from loopwright.project.run_writer import clear_unborn
from loopwright.training.client import Worker
from loopwright.training.commands import Command

GLANCE_SECONDS = 0.25
LONGEST_WAIT_FOR_LOCK = 25  # the worker of a study that was killed has 20 s for its last checkpoint

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Task:
    key: str
    project: Project
    path: Path | None
    """Of the run to start or go on with. None asks for a probe."""


class Reply(NamedTuple):
    """Without an error, a task may still have been stopped before its end."""

    error: str = ""
    plant: dict[str, Any] | None = None


class Executor(Protocol):
    shares: dict[str, float]
    """How far each task that has begun has come."""

    def capacity(self) -> int:
        """How many tasks it should be given at a time."""

    def submit(self, task: Task) -> None: ...

    def finished(self, seconds: float) -> Iterator[tuple[Task, Reply]]:
        """Waits that long for the first."""

    def stop(self) -> None:
        """Have every task end soon, a run with a checkpoint."""

    def close(self) -> None: ...


class Slot:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._worker: Worker | None = Worker(threads=threads)

    @functools.cached_property
    def _available(self) -> list[str]:
        assert self._worker
        while not (event := self._worker.next_event(GLANCE_SECONDS)):
            pass
        if event["event"] == "exited":
            raise LoopwrightError("The worker could not start. Run `loopwright doctor` to see what it lacks.")
        return list(event["devices"])

    def devices(self, wanted: str) -> list[str]:
        """All that fit a name: `auto` and `cuda` stand for every GPU. Ask before the first task."""
        if (name := wanted.lower()) == "auto":
            return self._available[:-1] or self._available
        if found := [one for one in self._available if name in (one, one.partition(":")[0])]:
            return found
        raise LoopwrightError(f"There is no device {shorten(wanted)} here. Use auto or {', '.join(self._available)}.")

    def perform(
        self, task: Task, device: str, report: Callable[[float], None], is_stopping: Callable[[], bool]
    ) -> Reply:
        report(0)
        worker = self._worker = self._worker or Worker(threads=self._threads)
        job, plant, is_told = "train" if task.path else "probe", None, False
        worker.submit(job, device=device, **_request(task))
        while True:
            if not is_told and (is_told := is_stopping()):
                worker.tell(job, Command.STOP)
            match worker.next_event(GLANCE_SECONDS):
                case {"event": "progress", "task": "Training", "share": share}:
                    report(share)
                case {"event": "result", "result": result}:
                    plant = result
                case {"event": "finished", "error": error}:
                    if error:
                        self.close()  # after an error on a GPU, a process may be of no more use
                    return Reply(error, plant)
                case {"event": "exited", "code": code}:
                    self.close()
                    return Reply(f"The worker ended unexpectedly, with code {code}. It may have run out of memory.")

    def close(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.close(at_once=True)


def _request(task: Task) -> dict[str, Any]:
    fresh = {"project": task.project.model_dump(mode="json")}
    if task.path is None:
        return fresh
    if not (folder := RunFolder(task.path)).info_file.exists():
        clear_unborn(task.path)
        return fresh | {"path": str(task.path)}
    deadline = time.monotonic() + LONGEST_WAIT_FOR_LOCK
    while folder.is_being_written() and time.monotonic() < deadline:
        time.sleep(GLANCE_SECONDS)
    save_project(task.project, folder.project_file)  # the same but for its paths, which may have moved
    return {"path": str(task.path), "values": {}}


def waiting_in(replies: queue.SimpleQueue[_Item], seconds: float) -> Iterator[_Item]:
    """Waits that long for the first, and not at all for the others."""
    with contextlib.suppress(queue.Empty):
        yield replies.get(timeout=seconds)
    while not replies.empty():
        yield replies.get()
