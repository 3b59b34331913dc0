"""The runs of the open project."""

import datetime
import os
import shutil
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.errors import LoopwrightError
from loopwright.files import data_folder
from loopwright.language.frontier import Truth
from loopwright.project.language_run import known_truth
from loopwright.project.project_file import runs_folder
from loopwright.project.run import Run
from loopwright.project.run_folder import list_runs, next_run_path, relocate_run
from loopwright_app import theme
from loopwright_app.document import Document

POLL_MS = 200


class RunLibrary(QObject):
    """Runs lie beside the project file. Until there is one, they wait in a folder of the user's data."""

    changed = Signal()
    """The runs, or which of them are selected or on show."""
    grew = Signal()
    failed = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.runs: list[Run] = []
        self.selected: Run | None = None
        self._scratch = Path()
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self.poll)
        self._timer.start()
        document.opened.connect(self._load)

    @property
    def folder(self) -> Path:
        document = self._document
        return runs_folder(document.project, document.path) if document.path else self._scratch

    @property
    def has_unsaved_runs(self) -> bool:
        return bool(self.runs) and self._document.path is None

    @property
    def truth(self) -> Truth | None:
        """None unless the selected run is a language model's."""
        return known_truth(self.selected)

    @property
    def leading_truth(self) -> Truth | None:
        """That of the selected run, or else of the newest, or else of the runs to come."""
        return known_truth(self.selected or next(reversed(self.runs), self._document.project))

    def close(self) -> None:
        self._timer.stop()

    def _load(self) -> None:
        self._scratch = data_folder("unsaved") / f"{datetime.datetime.now():%Y-%m-%d-%H%M%S-%f}-{os.getpid()}.runs"
        self.runs, self.selected = [], None
        for path in list_runs(self.folder):
            try:
                self.runs.append(Run(path))
            except LoopwrightError as error:
                self.failed.emit(str(error))
        self.select(next(reversed(self.visible() or self.runs), None))

    def follow(self, path: Path) -> Run:
        """Take in a run that has just begun, or begun again."""
        run = next((run for run in self.runs if run.folder.path == path), None) or Run(path)
        if run not in self.runs:
            self.runs.append(run)
        run.refresh()
        self.set_visible(run, True)
        self.select(run)
        return run

    def poll(self) -> None:
        for run in [run for run in self.runs if run.info.status.is_live]:
            try:
                if run.refresh():
                    self.grew.emit()
            except LoopwrightError as error:
                self.runs.remove(run)
                self.select(None if run is self.selected else self.selected)
                self.failed.emit(str(error))

    def select(self, run: Run | None) -> None:
        self.selected = run
        self.changed.emit()

    def colour(self, run: Run) -> str:
        return theme.CURVES[self.runs.index(run) % len(theme.CURVES)]

    def visible(self) -> list[Run]:
        return [run for run in self.runs if run.folder.path.name not in self._document.project.hidden_runs]

    def set_visible(self, run: Run, visible: bool) -> None:
        self._set_hidden([other for other in self.runs if other not in (run, *self.visible())] + [run] * (not visible))

    def _set_hidden(self, runs: list[Run]) -> None:
        names = sorted(run.folder.path.name for run in runs)
        self._document.become(self._document.project.changed(hidden_runs=names))
        self.changed.emit()

    def gather(self) -> None:
        """Bring runs to the project's folder after it was saved under a new name. A live run waits until it ends."""
        hidden = [run for run in self.runs if run not in self.visible()]
        for run in self.runs:
            home = run.folder.path.parent
            if home != self.folder and not run.info.status.is_live:
                target = self.folder / run.folder.path.name
                target = next_run_path(self.folder) if target.exists() else target
                run.folder = relocate_run(run.folder, target, keep_original=home != self._scratch)
        if self._scratch.is_dir() and not any(self._scratch.iterdir()):
            self._scratch.rmdir()
        self._set_hidden(hidden)

    def discard_unsaved(self) -> None:
        if self.has_unsaved_runs:
            shutil.rmtree(self._scratch, ignore_errors=True)
