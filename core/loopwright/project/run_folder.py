"""The layout of a run folder. The window, the command line and the worker all go through this."""

import re
import shutil
import uuid
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

import filelock
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from loopwright.diagram.parameters import Settings
from loopwright.errors import LoopwrightError
from loopwright.project.project import FORMAT
from loopwright.project.project_file import open_project, read_versioned, save_project


class Status(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    DONE = "done"
    STOPPED = "stopped"
    DIVERGED = "diverged"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # never stored: the folder says running, but no process holds it

    @property
    def is_live(self) -> bool:
        return self in (Status.RUNNING, Status.PAUSED)


class RunInfo(Settings):
    """The content of `run.json`."""

    format: Literal[1] = FORMAT
    name: str
    created: str
    seed: int
    device: str
    data: tuple[str, ...]
    versions: dict[str, str]
    hallucination_floor: float | None
    status: Status = Status.RUNNING
    message: str = ""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def info_file(self) -> Path:
        return self.path / "run.json"

    @property
    def project_file(self) -> Path:
        return self.path / "project.loop"

    @property
    def log_file(self) -> Path:
        return self.path / "metrics.jsonl"

    def samples_file(self, step: int) -> Path:
        return self.path / "samples" / f"{step:09d}.safetensors"

    def choices_file(self, step: int) -> Path:
        return self.path / "samples" / f"{step:09d}-choices.safetensors"

    def checkpoint_file(self, step: int) -> Path:
        return self.path / "checkpoints" / f"{step:09d}.safetensors"

    def checkpoint_steps(self) -> list[int]:
        stems = (file.stem for file in (self.path / "checkpoints").glob("*.safetensors"))
        return sorted(int(stem) for stem in stems if re.fullmatch("[0-9]+", stem))

    def lock(self) -> filelock.BaseFileLock:
        """Held by the one process that writes the run. The system frees it if that process dies."""
        return filelock.FileLock(self.path / ".lock", thread_local=False)

    def read_info(self) -> RunInfo:
        if not self.info_file.is_file():
            raise LoopwrightError(f"{self.path} is not a run folder: it has no run.json.")
        stored = read_versioned(self.info_file, "run")
        try:
            return RunInfo.checked(stored)
        except LoopwrightError as error:
            raise LoopwrightError(f"{self.info_file}: {error}") from None

    def is_being_written(self) -> bool:
        try:
            with self.lock().acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True
        except OSError:  # nobody writes a read-only folder
            return False


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        return safetensors.numpy.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise LoopwrightError(f"Cannot read {path}: {error}") from None


def list_runs(folder: Path) -> list[Path]:
    """The run folders in a project's folder of runs, oldest first."""
    return sorted((file.parent for file in folder.glob("[!.]*/run.json")), key=lambda run: (_number(run), run.name))


def next_run_path(folder: Path) -> Path:
    return folder / f"{max(map(_number, folder.glob('*')), default=0) + 1:03d}"


def relocate_run(run: RunFolder, target: Path, *, keep_original: bool) -> RunFolder:
    """Copy or move a run that nobody is writing. It appears at `target` whole, with its data still linked."""
    draft = RunFolder(target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp"))
    try:
        shutil.copytree(run.path, draft.path)
        save_project(open_project(run.project_file), draft.project_file)
        draft.path.rename(target)
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)
    if not keep_original:
        shutil.rmtree(run.path)
    return RunFolder(target)


def _number(path: Path) -> int:
    return int(path.name) if re.fullmatch("[0-9]+", path.name) else 0
