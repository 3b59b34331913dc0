"""Jobs beside training. They have workers of their own, so that they need not wait for a run."""

import itertools
import time
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.training.client import Worker
from loopwright.training.commands import Command
from loopwright_app.runs.session import describe_exit

POLL_MS = 8
PATIENCE_SECONDS = 0.2

Event = dict[str, Any]


class Job(QObject):
    """One kind of request, of which one is under way at a time and only the newest waits.

    A request that is overtaken gets a moment to finish. Otherwise a drag of α would never see past the first tokens.
    """

    began = Signal()
    answered = Signal(list)
    """The events that have come since the last time."""
    progressed = Signal(str, float)
    ended = Signal(str)
    """With an error, or none. It does not come for a request that was overtaken."""

    def __init__(self, kind: str, line: "Line") -> None:
        super().__init__(line)
        self.kind, self._line = kind, line
        self.id: int | None = None
        self._waiting: Event | None = None
        self._began_at = 0.0
        line.jobs.append(self)

    @property
    def is_busy(self) -> bool:
        return self.id is not None

    def ask(self, **arguments: Any) -> None:
        self._waiting = arguments
        if not self.is_busy:
            self._begin(arguments)

    def cancel(self) -> None:
        """At once as far as the user can tell: whatever the worker still says of it has a stale id."""
        if self.is_busy:
            self._line.stop(self.kind)
            self._end("")

    def take(self, events: list[Event]) -> None:
        if answers := [event for event in events if event["event"] not in ("progress", "finished")]:
            self.answered.emit(answers)
        for event in events:
            if event["event"] == "progress":
                self.progressed.emit(event["task"], event["share"])
            elif event["event"] == "finished":
                self._begin(self._waiting) if self._waiting else self._end(event["error"])
        if self._waiting and time.monotonic() - self._began_at > PATIENCE_SECONDS:
            self._line.stop(self.kind)

    def _begin(self, arguments: Event) -> None:
        self._waiting, self._began_at = None, time.monotonic()
        self.id = self._line.submit(self.kind, arguments)
        self.began.emit()

    def _end(self, error: str) -> None:
        self.id = self._waiting = None
        self.ended.emit(error)


class Line(QObject):
    """A worker that starts with its first job. Its jobs run in turn, and share a loaded model."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.worker: Worker | None = None
        self.jobs: list[Job] = []
        self._ids = itertools.count()
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    def submit(self, kind: str, arguments: Event) -> int:
        if self.worker is None or self.worker.process.poll() is not None:
            self.close()
            self.worker = Worker()
        self.worker.submit(kind, id=(number := next(self._ids)), **arguments)
        self._timer.start()
        return number

    def stop(self, kind: str) -> None:
        if self.worker:
            self.worker.tell(kind, Command.STOP)

    def close(self) -> None:
        self._timer.stop()
        if self.worker:
            self.worker.close(at_once=True)
            self.worker = None

    def _poll(self) -> None:
        events = list(self.worker.events()) if self.worker else []
        for job in self.jobs:
            if job.is_busy:
                job.take([event for event in events if event.get("id") == job.id])
        for code in (event["code"] for event in events if event["event"] == "exited"):
            for job in [job for job in self.jobs if job.is_busy]:
                job.take([{"event": "finished", "error": describe_exit(code)}])
        if not any(job.is_busy for job in self.jobs):
            self._timer.stop()
