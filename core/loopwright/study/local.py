"""Runs a study's tasks on this machine: a worker for each GPU, or for each share of the cores."""

import functools
import os
import queue
import threading
from collections.abc import Iterator

from loopwright.errors import describe_failure
from loopwright.study.slot import Reply, Slot, Task, waiting_in


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalWorkers:
    def __init__(self, device: str, threads: int, workers: int | None, tasks: int) -> None:
        first = Slot(threads)
        try:
            devices = ["cpu"] if device.lower() == "cpu" else first.devices(device)
        except BaseException:
            first.close()
            raise
        count = workers or (max(usable_cores() // threads, 1) if devices == ["cpu"] else len(devices))
        self._slots = [first, *(Slot(threads) for _ in range(min(count, tasks) - 1))]
        self.shares: dict[str, float] = {}
        self._stopping = threading.Event()
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[tuple[Task, Reply]] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._serve, args=(slot, devices[index % len(devices)]), daemon=True)
            for index, slot in enumerate(self._slots)
        ]
        for thread in self._threads:
            thread.start()

    def _serve(self, slot: Slot, device: str) -> None:
        while task := self._tasks.get():
            try:
                reply = slot.perform(
                    task, device, functools.partial(self.shares.__setitem__, task.key), self._stopping.is_set
                )
            except Exception as error:
                reply = Reply(describe_failure(error))
            self.shares.pop(task.key, None)
            self._replies.put((task, reply))
        slot.close()

    def capacity(self) -> int:
        return len(self._slots)

    def submit(self, task: Task) -> None:
        self._tasks.put(task)

    def finished(self, seconds: float) -> Iterator[tuple[Task, Reply]]:
        return waiting_in(self._replies, seconds)

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()
