"""Writes a run folder."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import filelock
import numpy as np
import pydantic_core
import safetensors.numpy
from numpy.typing import NDArray

from loopwright.errors import LoopwrightError
from loopwright.files import DRAFTS, write_atomically
from loopwright.project.project import Project
from loopwright.project.project_file import save_project
from loopwright.project.run_folder import RunFolder, RunInfo, Status
from loopwright.project.run_log import LONGEST_LINE


def check_unused(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise LoopwrightError(f"{path} already exists. Choose another folder, or resume the run that is in it.")


def clear_unborn(path: Path) -> None:
    """Take back what `RunWriter.create` makes, and nothing else."""
    folder = RunFolder(path)
    with suppress(OSError):
        for file in (folder.project_file, folder.log_file, folder.lock_file):
            file.unlink(missing_ok=True)
        for part in ("checkpoints", "samples"):
            (path / part).rmdir()


class RunWriter(ExitStack):
    """Holds the run's lock until it is closed."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.folder = RunFolder(path)
        self.folder.check_contained()
        try:
            # The wait outlasts a reader's glance at the lock.
            self.enter_context(self.folder.lock().acquire(timeout=1))
        except filelock.Timeout:
            raise LoopwrightError(f"Another process is training the run in {path}.") from None
        self._log = self.enter_context(self.folder.log_file.open("a+b", buffering=0))

    @classmethod
    def create(cls, path: Path, project: Project, info: RunInfo) -> Self:
        check_unused(path)
        path.mkdir(parents=True, exist_ok=True)
        (path / "checkpoints").mkdir()  # fails if another process took the folder in the same moment
        with ExitStack() as on_failure:
            on_failure.callback(clear_unborn, path)  # half a run would stand in the way of the next attempt
            (path / "samples").mkdir()
            writer = cls(path)
            on_failure.callback(writer.close)
            save_project(project, writer.folder.project_file)
            writer.write_info(info)
            on_failure.pop_all()
        return writer

    def rewind(self, step: int) -> None:
        """Go on from a checkpoint. Readers drop whatever the log holds of later steps."""
        start = self._log.seek(max(self._log.seek(0, os.SEEK_END) - LONGEST_LINE, 0))
        self._log.truncate(start + self._log.read().rfind(b"\n") + 1)  # a crash may have left half a line
        for draft in self.folder.path.glob(f"*/{DRAFTS}"):  # or half a checkpoint
            draft.unlink()
        self.log(step, {"event": "resume"})
        self.set_status(Status.RUNNING)

    def log(self, step: int, values: Mapping[str, Any]) -> None:
        self.log_all([{"step": step, **values}])

    def log_all(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Each begins with its step."""
        text = b"".join(pydantic_core.to_json(record, inf_nan_mode="null") + b"\n" for record in records)
        try:
            while text:  # a disk that is filling up takes part of it without complaint
                text = text[self._log.write(text) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.folder.log_file)) from error

    def write_info(self, info: RunInfo) -> None:
        write_atomically(self.folder.info_file, info.model_dump_json(indent=2).encode())

    def set_status(self, status: Status, message: str = "") -> None:
        self.write_info(self.folder.read_info().changed(status=status, message=message))

    def write_arrays(self, path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
        # safetensors writes an array's memory as it lies, whatever its strides.
        packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_atomically(path, safetensors.numpy.save(packed))
