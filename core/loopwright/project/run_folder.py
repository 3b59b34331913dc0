"""The layout of a run folder. The window, the command line and the worker all go through this."""

import contextlib
import datetime
import importlib.metadata
import os
import platform
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import filelock
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field

from loopwright.diagram.parameters import Settings
from loopwright.errors import LoopwrightError
from loopwright.files import DRAFTS, write_atomically
from loopwright.progress import Progress, silent
from loopwright.project.project import FORMAT, Precision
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
    precision: Precision = "float32"
    data: tuple[str, ...]
    versions: dict[str, str]
    hallucination_floor: float | None
    status: Status = Status.RUNNING
    message: str = ""
    origin: str = ""
    """For a branch: the run and the step that it came from."""

    @classmethod
    def begun(
        cls,
        name: str,
        device: str,
        data: Iterable[str],
        seed: int = 0,
        floor: float | None = None,
        libraries: Iterable[str] = (),
    ) -> Self:
        """Of a run that begins now. Without `libraries`, it was trained elsewhere."""
        versions = {library: importlib.metadata.version(library) for library in libraries}
        return cls(
            name=name,
            created=now(),
            seed=seed,
            device=device,
            data=tuple(data),
            versions=versions and {"python": platform.python_version(), **versions},
            hallucination_floor=floor,
        )


def now() -> str:
    return datetime.datetime.now().astimezone().isoformat(timespec="seconds")


class Label(Settings):
    """The content of `label.json`. The user's say has its own file, since a worker may be rewriting `run.json`."""

    format: Literal[1] = FORMAT
    name: str = Field("", max_length=200)
    colour: Annotated[int, Field(ge=0)] | Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")] | None = None
    """A place in the palette, which follows the theme, or one fixed colour."""
    hidden: bool = False


_Stored = TypeVar("_Stored", bound=Settings)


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

    @property
    def label_file(self) -> Path:
        return self.path / "label.json"

    @property
    def cache_file(self) -> Path:
        return self.path / ".metrics.npz"

    @property
    def lock_file(self) -> Path:
        return self.path / ".lock"

    @property
    def number(self) -> int:
        """0 if its name is not a number."""
        return _number(self.path)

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
        return filelock.FileLock(self.lock_file, thread_local=False)

    def read_info(self) -> RunInfo:
        if not self.info_file.is_file():
            raise LoopwrightError(f"{self.path} is not a run folder: it has no run.json.")
        return read_stored(self.info_file, RunInfo)

    def check_contained(self) -> None:
        check_contained(self.path)

    def read_label(self) -> Label:
        return read_stored(self.label_file, Label) if self.label_file.exists() else Label()

    def write_label(self, label: Label) -> None:
        write_atomically(self.label_file, label.model_dump_json(indent=2).encode())

    def is_being_written(self) -> bool:
        return is_held(self.lock())


def check_contained(path: Path) -> None:
    """Through a link, a run from elsewhere could have any file written or deleted. A pipe would never end."""
    folders: list[str | Path] = [path]
    for folder in folders:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            raise LoopwrightError(f"Cannot read {folder}: {error.strerror}.") from None
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif not entry.is_file(follow_symlinks=False) and os.path.lexists(entry):
                raise LoopwrightError(f"{entry.path} is a link or a device. A run may hold only plain files.")


def is_held(lock: filelock.BaseFileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except filelock.Timeout:
        return True
    except OSError:  # nobody writes a read-only folder
        return False


def read_stored(path: Path, kind: type[_Stored], what: str = "run") -> _Stored:
    stored = read_versioned(path, what)
    try:
        return kind.checked(stored)
    except LoopwrightError as error:
        raise LoopwrightError(f"{path}: {error}") from None


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        return safetensors.numpy.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError, KeyError) as error:
        raise LoopwrightError(f"Cannot read {path}: {error}") from None


def list_runs(folder: Path) -> list[Path]:
    """The run folders in a project's folder of runs, oldest first."""
    return sorted((file.parent for file in folder.glob("[!.]*/run.json")), key=lambda run: (_number(run), run.name))


def next_run_path(folder: Path, promised: Iterable[Path] = ()) -> Path:
    return folder / f"{max(map(_number, [*folder.glob('*'), *promised]), default=0) + 1:03d}"


@contextlib.contextmanager
def drafting(target: Path) -> Iterator[RunFolder]:
    """A folder to make, which then appears at `target` whole or not at all."""
    draft = RunFolder(target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp"))
    try:
        yield draft
        draft.path.rename(target)
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)


def relocate_run(run: RunFolder, target: Path, *, keep_original: bool, progress: Progress = silent) -> RunFolder:
    """Copy or move a run that nobody is writing, with its data still linked."""

    def copy(source: str, destination: str) -> None:
        shutil.copy2(source, destination)
        progress(f"Copying run {run.path.name}", 0)

    run.check_contained()
    with drafting(target) as draft:
        shutil.copytree(run.path, draft.path, ignore=shutil.ignore_patterns(DRAFTS), copy_function=copy)
        save_project(open_project(run.project_file), draft.project_file)
    if not keep_original:
        erase_run(run)
    return RunFolder(target)


def erase_run(run: RunFolder) -> None:
    if run.path.is_symlink():
        run.path.unlink()  # what it leads to is not ours
    else:
        run.info_file.unlink()  # first, so that a failure leaves either a whole run or none
        shutil.rmtree(run.path)


def _number(path: Path) -> int:
    return int(path.name) if re.fullmatch("[0-9]+", path.name) else 0
