"""The window's end of the process that runs the project's study, and the care of its folder."""

import functools
import shutil
import time
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.progress import Cancelled, Progress
from loopwright.study.folder import STUDY_FOLDER, StudyFolder
from loopwright.study.moving import copy_study
from loopwright.training.client import Worker
from loopwright.training.commands import Command
from loopwright_app.document import Document
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.session import describe_exit
from loopwright_app.waiting import wait_for

POLL_MS = 100


class StudySession(QObject):
    state_changed = Signal()
    moved = Signal(Path)
    """`library.study` is no longer this folder."""
    failed = Signal(str)
    noticed = Signal(str)

    def __init__(self, window: QWidget, document: Document, library: RunLibrary) -> None:
        super().__init__(window)
        self._window, self._document, self._library = window, document, library
        self.worker: Worker | None = None
        self.is_stopping = False
        self._error: str | None = None  # None until the process has had its say
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def is_busy(self) -> bool:
        return self.worker is not None

    @property
    def can_stop(self) -> bool:
        return self.is_busy and not self.is_stopping

    def start(self, device: str, scheduler: str = "") -> None:
        self.gather()
        request = {"project": self._document.project.model_dump(mode="json"), "path": str(self._library.study.path)}
        self.worker, self.is_stopping, self._error = Worker("loopwright.study.process"), False, None
        self.worker.submit("study", device=device, scheduler=scheduler or None, **request)
        self._timer.start()
        self.state_changed.emit()

    def stop(self) -> None:
        if self.worker:
            self.worker.tell("study", Command.STOP)
            self.is_stopping = True
            self.state_changed.emit()

    def finish(self) -> bool:
        """Stop, and wait until all is on disk. False if the user gave up waiting."""

        def await_end(progress: Progress) -> None:
            while self.is_busy:
                progress("Waiting for the runs to store their checkpoints", 0)
                time.sleep(0.02)

        self.stop()
        try:
            wait_for(self._window, "Stopping the study", await_end)
        except Cancelled:
            return False
        return True

    def close(self) -> None:
        self._timer.stop()
        if self.worker:
            self.worker.close(at_once=True)  # its own workers then find their pipes closed

    def _poll(self) -> None:
        for event in self.worker.events() if self.worker else ():
            if event["event"] == "finished":
                self._error = event["error"]
            elif event["event"] == "exited":
                lost = f"{describe_exit(event['code'])} The study can go on from where it was."
                self._end(lost if self._error is None else self._error)

    def _end(self, error: str) -> None:
        self.close()
        self.worker, self.is_stopping = None, False
        self.state_changed.emit()
        try:
            self.gather()
        except (Cancelled, LoopwrightError, OSError) as failure:
            cause = "" if isinstance(failure, Cancelled) else f"{describe_failure(failure)} "
            error = f"The study is not yet with the saved project. {cause}Save again to bring it."
        if error:
            self.failed.emit(error)

    def gather(self) -> None:
        """Bring the study to the project's folder after Save As. One that is running waits until it ends."""
        library, source, scratch = self._library, self._library.study, self._document.scratch
        if (target := library.folder / STUDY_FOLDER) == source.path or self.is_busy or source.is_running():
            return
        is_there = source.is_begun and source.path.resolve() != target.resolve()
        if is_there and (
            aside := wait_for(self._window, "Saving the study", functools.partial(copy_study, source, target))
        ):
            self.noticed.emit(f"Another study lay in that project's folder. It is kept in {aside}.")
        library.study = StudyFolder(target)
        opened = [run for run in library.runs if run.folder.path.is_relative_to(source.path.resolve())]
        for run in opened if is_there else ():
            library.unfollow(run)
            library.follow_folder(library.study.run(run.folder.path.name).path)
        self.moved.emit(source.path)
        if is_there and source.path.parent == scratch:
            shutil.rmtree(source.path)
            if not any(scratch.iterdir()):
                scratch.rmdir()
