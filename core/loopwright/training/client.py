"""The parent's end of the worker process. Imports neither torch nor Qt."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

from loopwright.environment.choice import module_command
from loopwright.training.commands import Command

THREAD_VARIABLES = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"


class Worker:
    def __init__(self, module: str = "loopwright.training.worker", threads: int | None = None) -> None:
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW
        self.process = subprocess.Popen(
            module_command(module),
            env=os.environ | {name: str(threads) for name in THREAD_VARIABLES if threads},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if sys.stderr else subprocess.DEVNULL,  # from Windows' Start menu there is none to inherit
            text=True,
            creationflags=flags,
            start_new_session=True,  # so that Ctrl+C in a terminal reaches it as a closed pipe, not mid-write
        )
        self._events: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as replies:
            for line in replies:
                with contextlib.suppress(ValueError):  # a killed worker may leave half a line
                    self._events.put(json.loads(line))
        self._events.put({"event": "exited", "code": self.process.wait()})

    def _send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):  # a dead worker is reported once, by its `exited` event
            print(json.dumps(message), file=self.process.stdin, flush=True)

    def submit(self, job: str, **arguments: Any) -> None:
        """Queue a job, by the name of its method in `worker.Job`. Each ends with `finished`."""
        self._send({"job": job, **arguments})

    def tell(self, job: str, command: Command | dict[str, Any]) -> None:
        """Command the latest job of this kind."""
        self._send({"to": job, "command": command})

    def events(self) -> Iterator[dict[str, Any]]:
        """What has arrived so far. Never waits."""
        while not self._events.empty():
            yield self._events.get()

    def next_event(self, seconds: float) -> dict[str, Any] | None:
        """Waits that long at most."""
        with contextlib.suppress(queue.Empty):
            return self._events.get(timeout=seconds)
        return None

    def close(self, *, at_once: bool = False) -> None:
        """End the worker. Unless `at_once`, a run first writes a checkpoint."""
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        if at_once:
            self.process.kill()
        self._reader.join()
