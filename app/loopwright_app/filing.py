"""New, Open and Save, and the questions that keep work from being lost."""

import contextlib
import functools
import re
import time
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.files import fingerprint
from loopwright.progress import Cancelled, Progress
from loopwright.project.project import Project
from loopwright.project.project_file import DEFAULT_EXAMPLE, EXAMPLE_PREFIX, open_project, save_project
from loopwright.project.run_folder import RunFolder, relocate_run
from loopwright_app.dialogs import Answer, ask, ask_save_path
from loopwright_app.document import Document
from loopwright_app.preferences import recent_projects, remember_project
from loopwright_app.recovery import Recovery
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.session import Session, State
from loopwright_app.studies.session import StudySession
from loopwright_app.waiting import wait_for

PROJECT_FILES = "Loopwright projects (*.loop)"


def _finish_typing() -> None:
    """A value that is typed but not yet entered counts as work too."""
    if focused := QApplication.focusWidget():
        focused.clearFocus()
        focused.setFocus()


class Filing(QObject):
    failed = Signal(str)
    noticed = Signal(str)
    saved = Signal()

    def __init__(
        self, window: QWidget, document: Document, library: RunLibrary, session: Session, study: StudySession
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._library, self._session = window, document, library, session
        self._study = study
        self.recovery = Recovery(document)
        self.recovery.failed.connect(self.failed)

    @property
    def has_unsaved_work(self) -> bool:
        return self._document.is_modified or self._library.has_unsaved_runs

    def open_first(self, source: str | None) -> None:
        """What was asked for, or else what a crash has left, or else the last project, or else the default example."""
        if source is None and self.recover():
            return
        wanted = source or next((str(path) for path in recent_projects()[:1] if path.is_file()), None)
        if not (wanted and self.open(wanted)):
            self.open(EXAMPLE_PREFIX + DEFAULT_EXAMPLE)
        if not self.has_unsaved_work and (draft := next(iter(self.recovery.left_over().values()), None)):
            self.noticed.emit(f"A crash left unsaved work on {draft.name}. File → Recover unsaved work brings it back.")

    def recover(self, path: Path | None = None) -> bool:
        """Bring back the newest work that a crash has left, or that on one file."""
        drafts = (pair for pair in self.recovery.left_over().items() if path is None or pair[1].is_of(path))
        file, draft = next(drafts, (None, None))
        if not (file and draft and (path or self.may_leave())):
            return False
        saved, remark = draft.saved, ""
        if draft.path and fingerprint(draft.path) != draft.fingerprint:
            remark = " Its file has changed since."
            with contextlib.suppress(LoopwrightError):
                saved = open_project(draft.path)
        self.recovery.restore(file, draft, saved)
        advice = "Save to keep it, or Undo to drop the edits." if draft.edited else "Save to keep its runs."
        self.noticed.emit(f"Unsaved work on {draft.name} is back after a crash.{remark} {advice}")
        return True

    def new(self) -> None:
        if self.may_leave():
            self._document.open(Project(), "Untitled", None)

    def ask_and_open(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(self._window, "Open a project", str(self._folder()), PROJECT_FILES)
        if chosen:
            self.open(chosen)

    def open(self, source: str) -> bool:
        try:
            open_project(source)  # before anything is given up for it
            if not self.may_leave():
                return False
            project = open_project(source)  # again, since leaving may have saved this very file
        except LoopwrightError as error:
            self.failed.emit(str(error))
            return False
        if source.startswith(EXAMPLE_PREFIX):
            self._document.open(project, source.removeprefix(EXAMPLE_PREFIX), None)
        else:
            path = Path(source).absolute()
            if not self.recover(path):
                self._document.open(project, path.stem, path, fingerprint(path))
            if self.recovery.is_open_elsewhere(path):
                self.noticed.emit(f"{path.name} is open in another window too. Neither saves over the other unasked.")
            remember_project(path)
        return True

    def save(self) -> bool:
        if (path := self._document.path) is None:
            return self.save_as()
        if fingerprint(path) not in ("", self._document.fingerprint):
            question = f"Another window or program has changed {path.name}. Replacing it would undo those changes."
            buttons = Answer.Save | Answer.Discard | Answer.Cancel
            answer = ask(self._window, question, buttons, Save="Save &as...", Discard="&Replace")
            if answer != Answer.Discard:
                return answer == Answer.Save and self.save_as()
        return self._save_to(path)

    def save_as(self) -> bool:
        path = ask_save_path(
            self._window, "Save the project", self._folder() / f"{self._document.name}.loop", PROJECT_FILES
        )
        return path is not None and self._save_to(path)

    def _save_to(self, path: Path) -> bool:
        document = self._document
        _finish_typing()
        project = document.project
        if path != document.path or project.runs is None:
            project = project.changed(runs=re.sub(r"[\\:]", "-", f"{path.stem}.runs"))  # a name that Windows takes too
        try:
            save_project(project, path)
            document.path, document.name, document.saved = path, path.stem, project
            document.fingerprint = fingerprint(path)
            document.become(project)
            self.recovery.write()
            self._library.gather(self._relocate)
            self._study.gather()
        except Cancelled:
            self.failed.emit("The project is saved, but not all its runs are with it. Save again to bring them.")
            return False
        except (OSError, LoopwrightError) as error:
            self.failed.emit(f"Could not save. {describe_failure(error)}")
            return False
        remember_project(path)
        self.saved.emit()
        return True

    def _relocate(self, run: RunFolder, target: Path, *, keep_original: bool) -> RunFolder:
        work = functools.partial(relocate_run, run, target, keep_original=keep_original)
        return wait_for(self._window, "Saving the runs", lambda progress: work(progress=progress))

    def _folder(self) -> Path:
        return self._document.path.parent if self._document.path else Path.home()

    def may_leave(self) -> bool:
        """Ask about a job in progress and about unsaved work. False if the user would rather stay."""
        _finish_typing()
        if self._session.state is not State.IDLE:
            question = "The worker is still busy. Stop it? A run keeps a checkpoint, and can be resumed."
            if self._ask(question, Answer.Yes | Answer.Cancel) != Answer.Yes:
                return False
        if self._session.state is not State.IDLE:  # it may have ended while the question stood
            self._session.stop()
            try:
                wait_for(self._window, "Stopping the worker", self._await_worker)
            except Cancelled:
                return False
        if self._study.is_busy:
            question = "The study is still running. Stop it? It can go on later from where it is."
            if self._ask(question, Answer.Yes | Answer.Cancel) != Answer.Yes or not self._study.finish():
                return False
        if not self.has_unsaved_work:
            return True
        runs = " and its runs" if self._library.has_unsaved_runs else ""
        answer = self._ask(f"Save {self._document.name}{runs}?", Answer.Save | Answer.Discard | Answer.Cancel)
        if answer == Answer.Discard:
            self._library.discard_unsaved()
        return answer == Answer.Discard or (answer == Answer.Save and self.save())

    def _await_worker(self, progress: Progress) -> None:
        while self._session.state is not State.IDLE:
            progress("Waiting for the worker to store its work", 0)
            time.sleep(0.02)

    def _ask(self, question: str, buttons: Answer) -> int:
        return ask(self._window, question, buttons)
