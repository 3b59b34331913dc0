"""Runs a study's tasks on a dask.distributed cluster."""

import contextlib
import hashlib
import platform
import queue
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import distributed

from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.project.project import Project
from loopwright.project.project_file import save_project
from loopwright.project.run_folder import drafting
from loopwright.study import outpost
from loopwright.study.inputs import files_of, input_paths
from loopwright.study.slot import Reply, Task, waiting_in

CONNECT_SECONDS = 10
MOST_BYTES_SENT = 2**30
"""Of one file or folder. The scheduler and every worker hold it in memory."""


class Cluster:
    def __init__(self, address: str, device: str, threads: int, projects: Iterable[Project], home: Path) -> None:
        if device.lower() not in ("auto", "cpu", "cuda"):
            raise LoopwrightError(f"On a cluster, the device is auto, cpu or cuda; got {shorten(device)}.")
        self._device = device.lower()
        # A study that is started again replaces what a killed one left on the workers.
        self._name = f"loopwright-{hashlib.sha256(ascii((platform.node(), home)).encode()).hexdigest()[:16]}"
        self.shares: dict[str, float] = {}
        self._futures: dict[str, tuple[Task, distributed.Future[tuple[Reply, bytes | None]]]] = {}
        self._done: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._on_gpu: bool | None = None
        self._sent: dict[Path, tuple[str, str]] = {}
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise LoopwrightError(
                f"No Dask scheduler answers at {shorten(address)}. An address has the form tcp://HOST:8786."
            ) from None
        try:
            self._client.register_plugin(outpost.Outpost(self._name, self._packed(projects), threads))
            self._client.subscribe_topic(self._name, self._hear)
        except ImportError as error:
            self._client.close()
            raise LoopwrightError(f"The cluster's workers need this version of Loopwright: {error}.") from None

    def _packed(self, projects: Iterable[Project]) -> dict[str, bytes]:
        archives: dict[str, bytes] = {}
        for path in dict.fromkeys(path for project in projects for path in input_paths(project).values()):
            files = files_of(path)
            if sum(file.stat().st_size for file in files) <= MOST_BYTES_SENT:
                self._sent[path] = str(len(archives)), path.name
                archives[str(len(archives))] = outpost.pack(path.parent, files)
        return archives

    def _hear(self, event: tuple[float, Any]) -> None:
        key, share = event[1]
        if key in self._futures:
            self.shares[key] = share

    def capacity(self) -> int:
        """Twice what the workers can do at once, so that an adaptive cluster sees a reason to grow."""
        self._check_connected()
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        gpus = sum(int(worker["resources"].get("GPU", 0)) for worker in workers)
        if self._on_gpu is None and workers:
            self._on_gpu = self._device == "cuda" or (self._device == "auto" and gpus > 0)
            if self._on_gpu and not gpus:
                raise LoopwrightError('No worker has a GPU to offer. Start them with --resources "GPU=1".')
        if self._on_gpu is None:
            return 0
        return 2 * max(gpus if self._on_gpu else sum(worker["nthreads"] for worker in workers), 1)

    def submit(self, task: Task) -> None:
        sent = {key: self._sent[path] for key, path in input_paths(task.project).items() if path in self._sent}
        future = self._client.submit(
            outpost.perform,
            self._name,
            task.key,
            task.project.model_dump_json(),
            sent,
            outpost.pack_run(task.path) if task.path else None,
            task.path is not None,
            self._on_gpu,
            key=f"{'train' if task.path else 'probe'}-{uuid.uuid4().hex}",
            resources={"GPU": 1} if self._on_gpu else None,
        )
        self._futures[task.key] = task, future
        future.add_done_callback(lambda _: self._done.put(task.key))

    def finished(self, seconds: float) -> Iterator[tuple[Task, Reply]]:
        for key in waiting_in(self._done, seconds):
            self._check_connected()
            task, future = self._futures[key]
            if future.status in ("pending", "lost"):  # its worker died with the result, and another is redoing it
                future.add_done_callback(lambda _, key=key: self._done.put(key))
                continue
            try:
                reply, run = (Reply(), None) if future.cancelled() else future.result()
            except distributed.KilledWorker:
                reply, run = Reply("Every worker that took this task died."), None
            except Exception as error:
                reply, run = Reply(describe_failure(error)), None
            del self._futures[key]
            self.shares.pop(key, None)
            if run and task.path:
                _bring_home(run, task.project, task.path)
            yield task, reply

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise LoopwrightError("The scheduler is gone. The finished runs are kept: start the study again to go on.")

    def stop(self) -> None:
        self._client.run(outpost.stop, self._name, on_error="ignore")
        self._client.cancel([future for key, (_, future) in self._futures.items() if key not in self.shares])

    def close(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)
        self._client.close()


def _bring_home(run: bytes, project: Project, path: Path) -> None:
    with drafting(path) as draft:
        outpost.unpack(run, draft.path)
        save_project(project, draft.project_file)  # with this machine's paths
        shutil.rmtree(path, ignore_errors=True)
