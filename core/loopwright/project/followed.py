"""Runs that belong to no open project, which a script or another machine may be writing."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from loopwright.errors import LoopwrightError
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder, list_runs

QUIET_SECONDS = 120


class FollowedRun(Run):
    """A lock does not show through a copy, nor through every network drive. Then the run is live while it grows."""

    def __init__(self, path: Path, *, whole: bool = True) -> None:
        self._lock_shows = False
        self._size: int | None = None
        self._grew = 0.0
        super().__init__(path, whole=whole)

    def is_being_written(self) -> bool:
        if super().is_being_written():
            self._lock_shows = True
            return True
        try:
            log = self.folder.log_file.stat()
        except OSError:
            return False
        if log.st_size != self._size:  # after the first look, the other machine's clock has no say
            self._size, self._grew = log.st_size, log.st_mtime if self._size is None else time.time()
        return not self._lock_shows and time.time() - self._grew < QUIET_SECONDS


class FollowedFolders:
    """Each is a run, or holds runs now or later."""

    def __init__(self) -> None:
        self._folders: list[Path] = []
        self._passed_over: set[Path] = set()
        self._faulty: set[Path] = set()

    def add(self, path: Path) -> None:
        check_followable(path := path.resolve())
        self._folders.append(path)
        self._passed_over -= set(runs_at(path))

    def pass_over(self, run: Run) -> None:
        """Until its folder is added again."""
        self._passed_over.add(run.folder.path)

    def new_runs(self, known: Iterable[Run], tell: Callable[[str], object]) -> list[FollowedRun]:
        """The oldest first. A faulty one is told of once, and tried again, since it may be only half copied."""
        old = {run.folder.path.resolve() for run in known} | self._passed_over
        found = []
        for path in {path for folder in self._folders for path in runs_at(folder)} - old:
            try:
                found.append(FollowedRun(path, whole=False))
            except LoopwrightError as error:
                if path not in self._faulty:
                    self._faulty.add(path)
                    tell(str(error))
        return sorted(found, key=lambda run: (run.info.created, run.folder.path))


def runs_at(path: Path) -> list[Path]:
    """The run that a folder is, or else those that it holds."""
    return [path] if RunFolder(path).info_file.is_file() else list_runs(path)


def check_followable(path: Path) -> None:
    if not path.is_dir() or (not runs_at(path) and any(path.iterdir())):
        raise LoopwrightError(f"{path} is neither a run folder nor a folder of runs: no run.json is in it.")
