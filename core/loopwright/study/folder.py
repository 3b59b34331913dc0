"""The layout of a study's folder. Only the process that holds its lock writes to it, besides the runs."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock

from loopwright.errors import LoopwrightError
from loopwright.project.run_folder import RunFolder, check_contained, is_held, read_stored
from loopwright.study.records import Manifest

STUDY_FOLDER = "study"
"""Within a project's folder of runs."""
PARTS = "runs", "outcomes", "predictions", "probes"


def study_at(path: Path) -> Path | None:
    """The study that a folder is or, as a project's folder of runs, holds."""
    return next((one for one in (path, path / STUDY_FOLDER) if StudyFolder(one).is_begun), None)


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def manifest_file(self) -> Path:
        return self.path / "study.json"

    @property
    def activity_file(self) -> Path:
        return self.path / "activity.json"

    @property
    def is_begun(self) -> bool:
        return self.manifest_file.is_file()

    def run(self, key: str) -> RunFolder:
        return RunFolder(self.path / "runs" / key)

    def file(self, part: str, key: str) -> Path:
        return self.path / part / f"{key}.json"

    def stamps(self, part: str) -> dict[str, int]:
        """When each file of a part was written, by its key."""
        found = {}
        with contextlib.suppress(FileNotFoundError), os.scandir(self.path / part) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):
                    if entry.name.endswith(".json"):
                        found[entry.name.removesuffix(".json")] = entry.stat().st_mtime_ns
        return found

    def read_manifest(self) -> Manifest:
        if not self.is_begun:
            raise LoopwrightError(f"{self.path} is not a study's folder: it has no study.json.")
        manifest = read_stored(self.manifest_file, Manifest, "study")
        if any(cell.row >= len(manifest.rows) for cell in manifest.cells):
            raise LoopwrightError(f"{self.manifest_file}: a cell names a row that is not there.")
        return manifest

    def _lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.path / ".lock", thread_local=False)

    def is_running(self) -> bool:
        return self.path.is_dir() and is_held(self._lock())

    def check_usable(self) -> None:
        """It is new, empty or a study's."""
        is_ours = self.manifest_file.exists() or (self.path / "outcomes").is_dir()
        if self.path.exists() and not is_ours and (not self.path.is_dir() or any(self.path.glob("[!.]*"))):
            raise LoopwrightError(f"{self.path} already exists, and holds no study. Choose another folder.")

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self.check_usable()
        (self.path / "outcomes").mkdir(parents=True, exist_ok=True)
        try:
            lock = self._lock().acquire(timeout=1)  # the wait outlasts a reader's glance at the lock
        except filelock.Timeout:
            raise LoopwrightError(f"Another process is running the study in {self.path}.") from None
        with lock:
            check_contained(self.path)
            for part in PARTS:
                (self.path / part).mkdir(exist_ok=True)
            yield
