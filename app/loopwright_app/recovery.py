"""Keeps a draft of each window's unsaved work. A draft whose lock nobody holds is what a crash has left."""

import contextlib
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import filelock
from pydantic_core import PydanticSerializationError
from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.diagram.parameters import Settings
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.files import data_folder
from loopwright.project.project import FORMAT, Project
from loopwright.project.project_file import read_versioned, write_versioned
from loopwright.project.run_folder import list_runs
from loopwright.study.folder import study_at
from loopwright_app.document import Document

DELAY_MS = 1000


class Draft(Settings):
    format: Literal[1] = FORMAT
    name: str
    path: Path | None
    fingerprint: str
    scratch: Path
    saved: Project
    edited: Project | None

    @property
    def has_work(self) -> bool:
        return self.edited is not None or bool(list_runs(self.scratch) or study_at(self.scratch))

    def is_of(self, path: Path) -> bool:
        return self.path is not None and self.path.resolve() == path.resolve()


class Recovery(QObject):
    failed = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._file = data_folder("drafts") / f"{uuid.uuid4().hex}.json"
        self._lock = _lock_of(self._file)
        self._is_failing = self._is_closed = False
        self._writer = ThreadPoolExecutor(1)
        Draft.model_rebuild()  # here, and not by two threads at once
        self._timer = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._timer.timeout.connect(self.write)
        document.changed.connect(self._write_soon)
        document.opened.connect(self.write)

    def _write_soon(self) -> None:
        if not self._timer.isActive():  # not restarted, or a long drag would never be written
            self._timer.start()

    def write(self) -> Future[bool] | None:
        """In a thread, since waiting for the disk would make a slider stutter. The future says if it worked."""
        self._timer.stop()
        if self._is_closed:
            return None
        document = self._document
        draft = Draft.model_construct(
            name=document.name,
            path=document.path,
            fingerprint=document.fingerprint,
            scratch=document.scratch,
            saved=document.saved,
            edited=document.project if document.is_modified else None,
        )
        return self._writer.submit(self._store, draft)

    def _store(self, draft: Draft) -> bool:
        was_failing, self._is_failing = self._is_failing, False
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
            write_versioned(self._file, draft)
        except (OSError, ValueError, PydanticSerializationError) as error:
            self._is_failing = True
            if not was_failing:
                self.failed.emit(f"Unsaved edits would not survive a crash. {describe_failure(error)}")
        return not self._is_failing

    def close(self) -> None:
        """The user has saved the work, or given it up."""
        self._is_closed = True
        self._writer.shutdown()
        _remove(self._file, self._lock)

    def is_open_elsewhere(self, path: Path) -> bool:
        return any(draft.is_of(path) and is_held for _, draft, is_held in self._others())

    def left_over(self) -> dict[Path, Draft]:
        """By file, the newest first."""
        return {file: draft for file, draft, is_held in self._others() if not is_held}

    def restore(self, file: Path, draft: Draft, saved: Project) -> None:
        """The edits come back as one step to undo."""
        document = self._document
        document.open(saved, draft.name, draft.path, draft.fingerprint, draft.scratch)
        if draft.edited:
            document.edit("Recover", draft.edited)
        if (writing := self.write()) and writing.result():  # only then is the old draft not the only one
            _remove(file, _lock_of(file))

    def _others(self) -> Iterator[tuple[Path, Draft, bool]]:
        """Each with whether its window is alive. Those that hold nothing to recover are cleared away."""
        found = []
        for file in set(self._file.parent.glob("*.json")) - {self._file}:
            with contextlib.suppress(OSError, LoopwrightError):  # just closed, or of a newer release
                found.append((file.stat().st_mtime, file, Draft.checked(read_versioned(file, "draft"))))
        for _, file, draft in sorted(found, reverse=True):
            is_held = _is_held(file)
            if is_held or draft.has_work:
                yield file, draft, is_held
            else:
                _remove(file, _lock_of(file))


def _lock_of(file: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(file.with_suffix(".lock"), thread_local=False)


def _is_held(file: Path) -> bool:
    try:
        with _lock_of(file).acquire(blocking=False):
            return False
    except OSError:  # as a time-out is
        return True


def _remove(file: Path, lock: filelock.BaseFileLock) -> None:
    with contextlib.suppress(OSError):
        file.unlink(missing_ok=True)
        lock.release()
        Path(lock.lock_file).unlink()
