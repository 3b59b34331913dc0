"""Runs pip, conda or another Python, so that it can be watched and cancelled."""

import collections
import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from typing import IO

from loopwright.errors import LoopwrightError
from loopwright.progress import Progress

if sys.platform == "win32":
    NO_CONSOLE = subprocess.CREATE_NO_WINDOW
else:
    NO_CONSOLE = 0
POLL_SECONDS, KEPT_LINES = 0.1, 200

Watcher = Callable[[str], tuple[str, float] | None]
"""Reads a line of output, and may say what is being done and how far it is."""


class ProgramFailed(LoopwrightError):
    def __init__(self, task: str, code: int, lines: list[str]) -> None:
        errors = [line for line in lines if line.lower().startswith("error")] or lines[-1:]
        super().__init__(f"{task} failed: {' '.join(errors[-2:])[:400] or f'exit code {code}.'}")


def run_program(
    task: str,
    command: Sequence[str],
    progress: Progress,
    watch: Watcher = lambda _: None,
    variables: dict[str, str] | None = None,
) -> list[str]:
    """Gives the last lines of its output. `progress` is called even while it is silent, and so can cancel it."""
    state = task, 0.0
    kept: collections.deque[str] = collections.deque(maxlen=KEPT_LINES)
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"} | (variables or {}),
        creationflags=NO_CONSOLE,
        start_new_session=True,
    )
    threading.Thread(target=_read, args=(process.stdout, lines), daemon=True).start()
    try:
        while True:
            progress(*state)
            with contextlib.suppress(queue.Empty):
                if (line := lines.get(timeout=POLL_SECONDS)) is None:
                    break
                if line := line.strip():
                    kept.append(line)
                    state = watch(line) or state
    except BaseException:
        _kill_with_children(process.pid)
        raise
    finally:
        process.wait()
    if process.returncode:
        raise ProgramFailed(task, process.returncode, list(kept))
    return list(kept)


def _read(output: IO[str], lines: "queue.SimpleQueue[str | None]") -> None:
    with output:
        for line in output:
            lines.put(line)
    lines.put(None)


def _kill_with_children(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, creationflags=NO_CONSOLE)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a zombie
            os.killpg(pid, signal.SIGKILL)
