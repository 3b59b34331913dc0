"""Reads a run's log a slice at a time, so that a window can open a long one and stay alive."""

import contextlib
import itertools
import threading
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core

from loopwright.diagram.netlist import Floats
from loopwright.errors import LoopwrightError
from loopwright.files import replacing
from loopwright.project.column import Column
from loopwright.project.run_folder import RunFolder

SLICE_BYTES = 2**18
WORTH_CACHING_BYTES = 2**23

Event = dict[str, Any]


class RunLog:
    """Keeps the numbers, and hands on the events."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.columns: dict[str, Column] = {}
        self.step = self.bytes_read = self._lines_read = self._bytes_cached = 0
        self.bytes_left = 0
        """Of whole lines, as of the last slice."""
        self._events: list[bytes] = []
        self._restoring = self._restore()

    def read_slice(self) -> list[Event]:
        try:
            size = self.folder.log_file.stat().st_size
            if (events := next(self._restoring, None)) is not None:
                self.bytes_left = size
                return events
            with self.folder.log_file.open("rb") as log:
                log.seek(self.bytes_read)
                text = log.read(SLICE_BYTES) + log.readline()
        except OSError as error:
            raise LoopwrightError(f"Cannot read {self.folder.log_file}: {error.strerror}.") from None
        whole = text[: text.rfind(b"\n") + 1]  # the rest is still being written
        events = self._take(whole.removeprefix(b"\xef\xbb\xbf").split(b"\n")[:-1])
        self.bytes_read += len(whole)
        self.bytes_left = max(size - self.bytes_read, 0) if whole == text and len(text) >= SLICE_BYTES else 0
        return events

    def _take(self, lines: list[bytes]) -> list[Event]:
        try:
            parts = _parse(lines)
        except _DAMAGE:
            number = self._lines_read + next((n for n, line in enumerate(lines, 1) if _is_damaged(line)), 1)
            raise LoopwrightError(f"{self.folder.log_file}: line {number} is damaged.") from None
        self._lines_read += len(lines)
        events = []
        for part in parts:
            if isinstance(part, tuple):
                steps, columns = part
                self.step = int(steps[-1])
                for name, values in columns.items():
                    self.columns.setdefault(name, Column()).extend(steps, values)
                continue
            self.step = part["step"]
            events.append(part)
            if part["event"] == "resume":
                for column in self.columns.values():
                    column.forget_after(self.step)
        if events:
            self._events.append(pydantic_core.to_json(events))
        return events

    def cache(self) -> threading.Thread | None:
        """Store what has been read, if that spares the next reader much. The thread does the writing."""
        if self.bytes_left or self.bytes_read - self._bytes_cached < WORTH_CACHING_BYTES:
            return None
        self._bytes_cached = self.bytes_read
        arrays: dict[str, Any] = {"events": np.frombuffer(b"\n".join(self._events), np.uint8)}
        for number, column in enumerate(self.columns.values()):
            arrays |= {f"steps{number}": column.packed_steps(), f"values{number}": column.values}
        state = [list(self.columns), self.step, self.bytes_read, self._lines_read]
        thread = threading.Thread(target=_write_cache, args=(self.folder, state, arrays))
        thread.start()
        return thread

    def _restore(self) -> Iterator[list[Event]]:
        """Take in the cache, one array to a slice. One that is damaged, or is of another log, is passed over."""
        try:
            fingerprint, names, step, size, lines = pydantic_core.from_json(self._cached("state").tobytes())
            if fingerprint != _fingerprint(self.folder.log_file, size):
                return
            columns = {}
            yield []
            for number, name in enumerate(names):
                columns[name] = Column.unpacked(self._cached(f"steps{number}"), self._cached(f"values{number}"))
                yield []
            events = self._cached("events").tobytes().splitlines()
        except (OSError, EOFError, zipfile.BadZipFile, *_DAMAGE):
            return
        for start in range(0, len(events), 40):
            yield [event for batch in events[start : start + 40] for event in pydantic_core.from_json(batch)]
        self.columns, self.step, self._lines_read, self._events = columns, step, lines, events
        self.bytes_read = self._bytes_cached = size

    def _cached(self, name: str) -> Any:
        with self.folder.cache_file.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            return stored[name]


_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, OverflowError)


def _parse(lines: list[bytes]) -> list[Event | tuple[Floats, dict[str, Floats]]]:
    """Events, and for each stretch of lines with the same keys, their steps and values."""
    lines = [line for line in lines if line.strip()]
    records = pydantic_core.from_json(b"[" + b",".join(lines) + b"]")
    if len(records) != len(lines):
        raise ValueError("A line holds one object.")
    parts: list[Event | tuple[Floats, dict[str, Floats]]] = []
    for keys, stretch in itertools.groupby(records, tuple):
        if "event" in keys:
            parts += [_checked(event) for event in stretch]
            continue
        table = np.fromiter(itertools.chain.from_iterable(map(dict.values, stretch)), float)  # null is NaN
        columns = dict(zip(keys, table.reshape(-1, len(keys)).T, strict=True))
        if not np.isfinite(steps := columns.pop("step")).all():
            raise ValueError("A line has a step.")
        parts.append((steps, columns))
    return parts


def _checked(event: Event) -> Event:
    event |= {"step": int(event["step"]), "event": str(event["event"])}
    if event["event"] == "set":
        event["values"] = dict(event["values"])
    elif event["event"] == "choices":
        event["choices"] = [
            {"setting": dict(one["setting"]), **{name: float(one[name]) for name in ("hallucination", "creativity")}}
            for one in event["choices"]
        ]
    return event


def _is_damaged(line: bytes) -> bool:
    try:
        _parse([line])
    except _DAMAGE:
        return True
    return False


def _fingerprint(log_file: Path, size: int) -> int:
    """A log only grows, so both ends of its first `size` bytes tell it from another."""
    with log_file.open("rb") as log:
        head = log.read(2**16)
        log.seek(max(size - 2**16, 0))
        return zlib.crc32(head[:size] + log.read(min(size, 2**16)))


def _write_cache(folder: RunFolder, state: list[Any], arrays: dict[str, Any]) -> None:
    with contextlib.suppress(OSError), replacing(folder.cache_file) as draft, draft.open("wb") as file:
        stamped = pydantic_core.to_json([_fingerprint(folder.log_file, state[2]), *state])
        np.savez(file, state=np.frombuffer(stamped, np.uint8), **arrays)
