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
from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError
from loopwright.files import replacing
from loopwright.project.column import Column
from loopwright.project.events import LAST_STEP, Event, checked_event
from loopwright.project.run_folder import RunFolder

SLICE_BYTES = 2**18
WORTH_CACHING_BYTES = 2**23
LONGEST_LINE = 2**22
MOST_NAMES = 10_000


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
                text = log.read(SLICE_BYTES) + (rest := log.readline(LONGEST_LINE))
        except OSError as error:
            raise LoopwrightError(f"Cannot read {self.folder.log_file}: {error.strerror}.") from None
        if len(rest) == LONGEST_LINE:
            raise self._fault(text.count(b"\n", 0, -1) + 1, f"is longer than the limit of {LONGEST_LINE // 2**20} MB")
        whole = text[: text.rfind(b"\n") + 1]  # the rest is still being written
        if b"\r{" in text[len(whole) :]:
            raise LoopwrightError(f"{self.folder.log_file}: its lines should end in LF or CRLF, not in CR.")
        events = self._take(whole.removeprefix(b"\xef\xbb\xbf").split(b"\n")[:-1])
        self.bytes_read += len(whole)
        self.bytes_left = max(size - self.bytes_read, 0) if whole == text and len(text) >= SLICE_BYTES else 0
        return events

    def _take(self, lines: list[bytes]) -> list[Event]:
        try:
            parts = _parse(lines)
        except _DAMAGE:
            number = next((n for n, line in enumerate(lines, 1) if _is_damaged(line)), 1)
            raise self._fault(number, "is damaged") from None
        self._lines_read += len(lines)
        events = []
        for part in parts:
            if isinstance(part, tuple):
                steps, columns = part
                self.step = int(steps[-1])
                for name, values in columns.items():
                    self._extend(name, steps, values)
                continue
            self.step = part["step"]
            events.append(part)
            if part["event"] == "resume":
                for column in self.columns.values():
                    column.forget_after(self.step)
        if events:
            self._events.append(pydantic_core.to_json(events))
        return events

    def _fault(self, line_of_slice: int, problem: str) -> LoopwrightError:
        return LoopwrightError(f"{self.folder.log_file}: line {self._lines_read + line_of_slice} {problem}.")

    def _extend(self, name: str, steps: Floats, values: Floats) -> None:
        if (column := self.columns.get(name)) is None:
            if len(self.columns) == MOST_NAMES:
                raise LoopwrightError(f"{self.folder.log_file} has more than the limit of {MOST_NAMES:,} quantities.")
            column = self.columns[name] = Column()
        if column.size and steps[0] < column.steps[-1]:
            raise LoopwrightError(f"{self.folder.log_file}: {shorten(name)} goes back to step {steps[0]:.0f}.")
        column.extend(steps, values)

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
            if {type(step), type(size), type(lines)} != {int} or fingerprint != _fingerprint(
                self.folder.log_file, size
            ):
                return
            columns = {}
            yield []
            for number, name in enumerate(names):
                columns[str(name)] = Column.unpacked(self._cached(f"steps{number}"), self._cached(f"values{number}"))
                yield []
            events = self._cached("events").tobytes().splitlines()
        except (OSError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, *_DAMAGE):
            return
        for start in range(0, len(events), 40):
            try:
                batches = map(pydantic_core.from_json, events[start : start + 40])
                yield [checked_event(event) for batch in batches for event in batch]
            except _DAMAGE:
                raise LoopwrightError(f"{self.folder.cache_file} is damaged. Delete it.") from None
        self.columns, self.step, self._lines_read, self._events = columns, step, lines, events
        self.bytes_read = self._bytes_cached = size

    def _cached(self, name: str) -> Any:
        with self.folder.cache_file.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            if any(member.compress_type != zipfile.ZIP_STORED for member in stored.zip.infolist()):
                raise ValueError("A packed cache is not ours, and may unpack to any size.")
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
            parts += [checked_event(event) for event in stretch]
            continue
        table = np.fromiter(itertools.chain.from_iterable(map(dict.values, stretch)), float)  # null is NaN
        columns = dict(zip(keys, table.reshape(-1, len(keys)).T, strict=True))
        steps = columns.pop("step")
        if not (steps.min() >= 0 and steps.max() <= LAST_STEP):
            raise ValueError("A line has a step.")
        # Cut where the steps fall, so that each part need only be held against what came before it.
        cuts = [0, *(np.flatnonzero(steps[1:] < steps[:-1]) + 1).tolist(), len(steps)]
        for start, end in itertools.pairwise(cuts):
            parts.append((steps[start:end], {name: values[start:end] for name, values in columns.items()}))
    return parts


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
