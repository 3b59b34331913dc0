"""A study's end on a Dask worker. It shares no disk with the study: files come and go as archives."""

import contextlib
import io
import itertools
import shutil
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import distributed

from loopwright.errors import LoopwrightError
from loopwright.project.model_files import custom_of
from loopwright.project.project import Project
from loopwright.study.slot import Reply, Slot, Task

REPORT_SECONDS = 1.0


def pack(root: Path, files: Iterable[Path]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.relative_to(root))
    return content.getvalue()


def pack_run(path: Path) -> bytes | None:
    return pack(path, path.rglob("[!.]*")) if (path / "run.json").exists() else None


def unpack(content: bytes, target: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        archive.extractall(target)


class Outpost(distributed.WorkerPlugin):
    """Dask hands it to every worker, also to one that joins later, so the data outlives any of them."""

    def __init__(self, name: str, inputs: Mapping[str, bytes], threads: int) -> None:
        self.name, self._inputs, self._threads = name, dict(inputs), threads

    def setup(self, worker: distributed.Worker) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="loopwright-", dir=worker.local_directory))
        self.stopping, self._lock = threading.Event(), threading.Lock()
        self._slots: list[Slot] = []
        self._busy: set[int] = set()
        self._gpus: list[str] = []

    def teardown(self, worker: distributed.Worker) -> None:
        with self._lock:
            self.stopping.set()
            for slot in self._slots:
                slot.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextlib.contextmanager
    def slot(self, on_gpu: bool) -> Iterator[tuple[Slot, str]]:
        with self._lock:
            index = next(index for index in itertools.count() if index not in self._busy)
            if index == len(self._slots):
                self._slots.append(Slot(self._threads))
            if on_gpu and not self._gpus:
                self._gpus = self._slots[index].devices("cuda")
            self._busy.add(index)
        try:
            yield self._slots[index], self._gpus[index % len(self._gpus)] if on_gpu else "cpu"
        finally:
            self._busy.discard(index)

    def placed(self, project: Project, sent: Mapping[str, tuple[str, str]]) -> Project:
        """With its paths in this worker's copies. `sent` has each parameter's archive, and its name in that."""
        with self._lock:
            for archive in {archive for archive, _ in sent.values()} & self._inputs.keys():
                unpack(self._inputs[archive], self.folder / archive)
                del self._inputs[archive]
        project = project.with_values({key: str(self.folder.joinpath(*place)) for key, place in sent.items()})
        for key, path in project.values(paths=True).items():
            if path and not Path(path).exists():
                raise LoopwrightError(f"{key} is too large to send, and the worker has nothing at {path}.")
        if custom := custom_of(project):
            custom[1].source().trust()  # the study checked the user's consent to this very text
        return project


def perform(
    name: str,
    key: str,
    project: str,
    sent: Mapping[str, tuple[str, str]],
    run: bytes | None,
    trains: bool,
    on_gpu: bool,
) -> tuple[Reply, bytes | None]:
    """`run` is the folder of one that was stopped, and the folder as it then stands is returned."""
    worker, last_report = distributed.get_worker(), -REPORT_SECONDS
    outpost, own = worker.plugins[name], worker.state.tasks[worker.get_current_task()]
    assert isinstance(outpost, Outpost)

    def report(share: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report >= REPORT_SECONDS:
            last_report = time.monotonic()
            worker.log_event(name, [key, share])

    def is_stopping() -> bool:
        return outpost.stopping.is_set() or own.state == "cancelled"  # as when the study's process has died

    if is_stopping():
        return Reply(), None
    with tempfile.TemporaryDirectory(dir=outpost.folder, ignore_cleanup_errors=True) as scratch:
        path = Path(scratch, key)
        if run:
            unpack(run, path)
        task = Task(key, outpost.placed(Project.model_validate_json(project), sent), path if trains else None)
        with outpost.slot(on_gpu) as (slot, device):
            return slot.perform(task, device, report, is_stopping), pack_run(path)


def stop(name: str, dask_worker: distributed.Worker) -> None:
    if isinstance(outpost := dask_worker.plugins.get(name), Outpost):
        outpost.stopping.set()
