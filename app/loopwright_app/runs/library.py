"""The runs of the open project."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QFile, QObject, QTimer, Signal

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.export.curves import colour_of
from loopwright.language.frontier import Truth
from loopwright.project.followed import FollowedFolders, FollowedRun
from loopwright.project.language_run import known_truth
from loopwright.project.project_file import runs_folder
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder, erase_run, list_runs, next_run_path, relocate_run
from loopwright.project.traces import Series
from loopwright.study.folder import STUDY_FOLDER, StudyFolder
from loopwright_app import theme
from loopwright_app.document import Document

POLL_MS = 200
SCAN_MS = 1000
TURN_MS = 6
READING_SECONDS = 0.015  # at a stretch, so that the window answers in between


class RunLibrary(QObject):
    """Runs lie beside the project file. Until there is one, they wait in a folder of the user's data."""

    changed = Signal()
    """The runs, or which of them are selected or on show."""
    grew = Signal()
    read_more = Signal()
    """`share_read` has moved."""
    failed = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.runs: list[Run] = []
        self.selected: Run | None = None
        self.promised: set[Path] = set()
        """The folders of runs that are about to appear."""
        self.study = StudyFolder(self.folder / STUDY_FOLDER)
        """Where the project's study lies. After Save As it stays there until it has been carried along."""
        self._put_off: set[Run] = set()
        self._series: dict[tuple[Run, str], tuple[int, Series]] = {}
        self._has_news = False
        self._reader = QTimer(self)
        self._reader.timeout.connect(self._read_more)
        self._turn = QTimer(self, singleShot=True, interval=TURN_MS)
        self._turn.timeout.connect(self.poll)
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll_apart)
        self._timer.start()
        self._followed = FollowedFolders()
        self._scanner = QTimer(self, interval=SCAN_MS)
        self._scanner.timeout.connect(self.scan)
        document.opened.connect(self._load)

    @property
    def folder(self) -> Path:
        document = self._document
        return runs_folder(document.project, document.path) if document.path else self._scratch

    @property
    def has_unsaved_runs(self) -> bool:
        """A live run of a saved project does not count: it follows by itself when it ends."""
        waiting = (run for run in self.runs if run.folder.path.parent == self._scratch)
        is_unsaved, has_study = self._document.path is None, self.study.path.parent == self._scratch
        if has_study and self.study.is_begun and (is_unsaved or not self.study.is_running()):
            return True
        return any(is_unsaved or not run.info.status.is_live for run in waiting)

    @property
    def _scratch(self) -> Path:
        return self._document.scratch

    @property
    def truth(self) -> Truth | None:
        """None unless the selected run is a language model's."""
        return known_truth(self.selected)

    @property
    def leading_truth(self) -> Truth | None:
        """That of the selected run, or else of the newest, or else of the runs to come."""
        return known_truth(self.selected or next(reversed(self.runs), self._document.project))

    @property
    def share_read(self) -> float | None:
        """Of the logs, while long ones are being read."""
        if not (left := sum(run.log.bytes_left for run in self._unread())):
            return None
        return 1 - left / (left + sum(run.log.bytes_read for run in self.runs))

    def close(self) -> None:
        self._timer.stop()
        self._turn.stop()
        self._scanner.stop()
        self._reader.stop()

    def promise_path(self) -> Path:
        """The folder for a new run. Take it out of `promised` once the run is there, or never will be."""
        path = next_run_path(self.folder, self.promised)
        self.promised.add(path)
        return path

    @contextlib.contextmanager
    def promising(self) -> Iterator[Path]:
        """The same, for a run that is made within."""
        path = self.promise_path()
        try:
            yield path
        finally:
            self.promised.discard(path)

    def _load(self) -> None:
        self.runs, self.selected, self._put_off, self._series = [], None, set(), {}
        self._followed = FollowedFolders()
        waiting = StudyFolder(self._scratch / STUDY_FOLDER)
        self.study = waiting if waiting.is_begun else StudyFolder(self.folder / STUDY_FOLDER)
        for path in dict.fromkeys(list_runs(self.folder) + list_runs(self._scratch)):  # a crash may leave some in each
            try:
                self.runs.append(Run(path, whole=False))
            except LoopwrightError as error:
                self.failed.emit(str(error))
        self.select(next(reversed(self.visible() or self.runs), None))

    def follow(self, path: Path, name: str = "") -> Run:
        """Take in a run that has just begun, or begun again."""
        run = next((run for run in self.runs if run.folder.path == path), None) or Run(path, whole=False)
        if run not in self.runs:
            self.runs.append(run)
        run.refresh(whole=False)
        self._relabel(run, hidden=False, name=name or run.label.name)
        self.select(run)
        return run

    def follow_folder(self, path: Path) -> None:
        """Show a run from elsewhere, or all that a folder holds now and later. They stay where they are."""
        self._followed.add(path)
        self.scan()
        self._scanner.start()

    def unfollow(self, run: Run) -> None:
        self._followed.pass_over(run)
        self._forget(run)

    def scan(self) -> None:
        """For new runs in the followed folders, and for more of those that had seemed to be over."""
        for run in [run for run in self.runs if isinstance(run, FollowedRun) and not run.info.status.is_live]:
            self._has_news |= run not in self._put_off and self._refresh(run)
        found = self._followed.new_runs(self.runs, self.failed.emit)
        for run in found:
            if run.label.colour is None:  # its folder's name may give it the colour of another
                taken = [self.colour(other) for other in self.runs]
                run.label = run.label.changed(colour=theme.CURVES.index(min(theme.CURVES, key=taken.count)))
            self.runs.append(run)
        if found:
            self.select(self.runs[-1])

    def _poll_apart(self) -> None:
        """Reading, drawing and painting take turns with the user's events, or they would add up to a stall."""
        if self._reader.isActive():
            self._reader.stop()
            self._turn.start()
        else:
            self.poll()

    def poll(self) -> None:
        for run in [run for run in self.runs if run.info.status.is_live]:
            self._has_news |= self._refresh(run)
        if self._has_news:
            self._has_news = False
            self.grew.emit()
        if self._unread():
            self._reader.start(TURN_MS)

    def _refresh(self, run: Run) -> bool:
        try:
            return run.refresh(whole=False)
        except LoopwrightError as error:
            self.unfollow(run)
            self.failed.emit(str(error))
            return False

    def _unread(self) -> list[Run]:
        """In the order in which they are wanted."""
        runs = [run for run in reversed(self.runs) if run.log.bytes_left and run not in self._put_off]
        return sorted(runs, key=lambda run: (run is not self.selected, run.label.hidden))

    def _read_more(self) -> None:
        self._reader.setInterval(0)
        if not (runs := self._unread()):
            self._reader.stop()
        else:
            run, end = runs[0], time.monotonic() + READING_SECONDS
            while run.log.bytes_left and run in self.runs and time.monotonic() < end:
                self._has_news |= self._refresh(run)
            if not run.log.bytes_left:
                run.log.cache()
                self._poll_apart()  # each is drawn as it comes, or the first drawing of them all would be a stall
        self.read_more.emit()

    def stop_reading(self) -> None:
        """Each run stays as far as it has been read, until it is selected or ticked."""
        self._put_off = {run for run in self._unread() if not run.info.status.is_live}
        self.read_more.emit()

    def select(self, run: Run | None) -> None:
        self.selected = run
        self._put_off.discard(run)
        self._reader.start()
        self.changed.emit()

    def series(self, run: Run, name: str) -> Series:
        """The same object until the run grows, which tells a plot that it has nothing to work out again."""
        if (run, name) not in self._series or self._series[run, name][0] != run.log.bytes_read:
            self._series[run, name] = run.log.bytes_read, Series(run, name)
        return self._series[run, name][1]

    def colour(self, run: Run) -> str:
        return colour_of(run, theme.CURVES)

    def visible(self) -> list[Run]:
        return [run for run in self.runs if not run.label.hidden]

    def show_only(self, shown: Sequence[Run]) -> None:
        for run in self.runs:
            self._relabel(run, hidden=run not in shown)
        self.changed.emit()

    def relabel(self, run: Run, **values: Any) -> None:
        """Rename, recolour, hide or show it."""
        self._relabel(run, **values)
        self.changed.emit()

    def _relabel(self, run: Run, **values: Any) -> None:
        if run.label.hidden and not values.get("hidden", True):
            self._put_off.discard(run)
        try:
            if any(getattr(run.label, key) != value for key, value in values.items()):
                run.relabel(**values)
        except (OSError, LoopwrightError) as error:
            self.failed.emit(f"The change will not be kept. {describe_failure(error)}")

    def trash(self, run: Run) -> bool:
        """False if there is no trash that takes it."""
        if not QFile(str(run.folder.path)).moveToTrash():
            return False
        self._forget(run)
        return True

    def erase(self, run: Run) -> None:
        try:
            erase_run(run.folder)
        finally:
            if not run.folder.info_file.exists():
                self._forget(run)

    def _forget(self, run: Run) -> None:
        place = self.runs.index(run)
        del self.runs[place]
        self._series = {key: kept for key, kept in self._series.items() if key[0] is not run}
        neighbour = self.runs[max(place - 1, 0)] if self.runs else None
        self.select(neighbour if run is self.selected else self.selected)

    def gather(self, relocate: Callable[..., RunFolder] = relocate_run) -> None:
        """Bring runs to the project's folder after it was saved under a new name. A live run waits until it ends."""
        for run in self.runs:
            home = run.folder.path.parent
            if home != self.folder and not (run.info.status.is_live or isinstance(run, FollowedRun)):
                target = self.folder / run.folder.path.name
                target = next_run_path(self.folder, self.promised) if target.exists() else target
                run.log.folder = relocate(run.folder, target, keep_original=home != self._scratch)
        if self._scratch.is_dir() and not any(self._scratch.iterdir()):
            self._scratch.rmdir()
        self.changed.emit()

    def discard_unsaved(self) -> None:
        if self.has_unsaved_runs:
            shutil.rmtree(self._scratch, ignore_errors=True)
