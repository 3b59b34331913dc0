"""The window's end of the worker: what it is doing, and what it can be told."""

import gc
from enum import Enum, auto
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.errors import describe_failure
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status
from loopwright.training.client import Worker
from loopwright.training.commands import Command
from loopwright.training.gains import gain_changes
from loopwright_app.document import Document
from loopwright_app.runs.library import RunLibrary

POLL_MS = 40


class State(Enum):
    IDLE = auto()
    DOWNLOADING = auto()
    STARTING = auto()
    TRAINING = auto()
    PAUSED = auto()
    STOPPING = auto()


def describe_exit(code: int) -> str:
    return f"The worker ended unexpectedly (exit code {code}), perhaps for lack of memory."


class Session(QObject):
    state_changed = Signal()
    progressed = Signal(str, float)
    devices_found = Signal(list)
    downloaded = Signal()
    ended = Signal(bool, bool)
    """A job is over: whether it made or resumed a run, and whether it ran its course, neither stopped nor failed."""
    failed = Signal(str)

    def __init__(self, document: Document, library: RunLibrary) -> None:
        super().__init__(document)
        self._document, self._library = document, library
        self.state, self.device = State.IDLE, "auto"
        self.worker: Worker | None = None
        self.run: Run | None = None
        self._job = ""
        self._trained: Project | None = None  # None where the sliders have no say
        self._name, self._path, self._was_stopped = "", Path(), False
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        document.changed.connect(self._pass_on_gains)

    def prepare(self) -> None:
        """Start the worker early, so that Train need not wait for it."""
        if self._timer.isActive():
            self._submit("prepare", project=self._document.project.model_dump(mode="json"))

    def train(self, project: Project | None = None, name: str = "") -> None:
        """The open project, whose sliders then act on the run, or else another, which keeps its own gains."""
        self._trained = None if project else self._document.project
        self._name, self._path = name, self._library.promise_path()
        stored = (project or self._document.project).model_dump(mode="json")
        self._begin("train", State.STARTING, project=stored, path=str(self._path), device=self.device)

    def steps_for(self, run: Run) -> int:
        """Where a resumed run would end: at its own total or, if that is further, at the project's."""
        return max(run.total_steps, self._document.project.training.steps)

    def resume_run(self, run: Run, steps: int | None = None, *, steered: bool = True) -> None:
        self._trained, self._name, self._path = run.project if steered else None, "", run.folder.path
        values = {"training.steps": steps or self.steps_for(run)}
        self._begin("train", State.STARTING, path=str(self._path), values=values, device=self.device)

    def is_opening(self, run: Run) -> bool:
        """Whether it is being resumed, which it is for a while before the worker locks it."""
        return self.state is not State.IDLE and self._job == "train" and run.folder.path == self._path

    def download(self, kind: str) -> None:
        self._download(kind=kind)

    def download_model(self, name: str) -> None:
        self._download(model=name)

    def _download(self, **what: str) -> None:
        if self.state is State.IDLE:
            self._begin("download", State.DOWNLOADING, **what)
        else:
            self.failed.emit("The worker is busy. Download when it has finished.")

    def toggle_pause(self) -> None:
        paused = self.state is State.PAUSED
        self._tell(Command.RESUME if paused else Command.PAUSE)
        self._enter(State.TRAINING if paused else State.PAUSED)

    def stop(self) -> None:
        self._was_stopped = True
        self._tell(Command.STOP)
        if self.state is State.STARTING and self.worker:
            self.worker.tell("prepare", Command.STOP)  # the run may be queued behind it
        self._enter(State.STOPPING)

    def finish(self) -> None:
        """Stop whatever runs, and wait until it is on disk."""
        if self.worker and self.state is not State.IDLE:
            self._was_stopped = True
            self.worker.close()
            self._poll()

    def close(self) -> None:
        self._timer.stop()
        self.finish()
        if self.worker:
            self.worker.close(at_once=True)

    def _begin(self, job: str, state: State, **arguments: Any) -> None:
        self._job, self._was_stopped = job, False
        self._submit(job, **arguments)
        self._enter(state)
        self.progressed.emit("Starting", 0)

    def _submit(self, job: str, **arguments: Any) -> None:
        self.worker = self.worker or Worker()
        self.worker.submit(job, **arguments)

    def _tell(self, command: Command | dict[str, Any]) -> None:
        if self.worker:
            self.worker.tell(self._job, command)

    def _enter(self, state: State) -> None:
        # A full collection over every imported library stalls the window for a sixth of a second.
        gc.unfreeze() if state is State.IDLE else gc.freeze()
        self.state = state
        self.state_changed.emit()

    def _pass_on_gains(self, before: Project, after: Project) -> None:
        if self._trained and self.state in (State.STARTING, State.TRAINING, State.PAUSED):
            shared = gain_changes(self._trained, after).keys() | gain_changes(self._trained, before).keys()
            if changes := {key: value for key, value in gain_changes(before, after).items() if key in shared}:
                self._tell(changes)

    def _poll(self) -> None:
        for event in self.worker.events() if self.worker else ():
            ours = event.get("job") == self._job and self.state is not State.IDLE
            match event["event"]:
                case "ready":
                    self.devices_found.emit(event["devices"])
                case "progress" if ours or self.state is State.STARTING:
                    self.progressed.emit(event["task"], event["share"])
                case "started":
                    self.run = self._library.follow(Path(event["path"]), self._name)
                    self._enter(State.TRAINING if self.state is State.STARTING else self.state)
                case "warning":
                    self.failed.emit(event["message"])
                case "finished" if ours:
                    self._end(event["error"])
                case "exited":
                    self.worker = None
                    if self.state is not State.IDLE:
                        advice = "A run keeps its last checkpoint: right-click it to resume."
                        self._end(f"{describe_exit(event['code'])} {advice}")

    def _end(self, error: str) -> None:
        run, self.run = self.run, None
        self._library.promised.discard(self._path)
        self._library.poll()
        try:
            self._library.gather()
        except OSError as failure:
            error = describe_failure(failure)
        self._enter(State.IDLE)
        if error or (run and run.info.status is Status.DIVERGED):
            self.failed.emit(run.info.message if run and not error else error)
        elif self._job == "download":
            self.downloaded.emit()
        self.ended.emit(run is not None, not (error or self._was_stopped))
