"""Reads and writes the scalars of TensorBoard's event files."""

import datetime
import importlib.util
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from loopwright.errors import LoopwrightError, extra_advice
from loopwright.files import replacing
from loopwright.logs.log import Log, Reading, is_event_file
from loopwright.logs.steps import merged, untangle
from loopwright.progress import Progress, silent
from loopwright.project.run import Run

SUFFIX = ".tfevents"  # TensorBoard reads any file with that word in its name
LARGEST_CHECKED = 4096  # bytes: the checksum is pure Python, and a larger record holds pictures or the like


def _require_extra() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise LoopwrightError(extra_advice("TensorBoard logs", "logs"))


def read_events(log: Log, reading: Reading, progress: Progress = silent) -> None:
    """One file, or all that lie under a folder. A curve from a subfolder has that before its name."""
    files = [log.path]
    if log.path.is_dir():  # a file's name begins with the time at which it was begun
        files = sorted(file for file in log.path.rglob("*") if is_event_file(file) and file.is_file())
        if not files:
            raise LoopwrightError("this folder holds no TensorBoard event file. For a table, name its file.")
    _require_extra()
    points: dict[tuple[Path, str], list[tuple[float, float, float]]] = defaultdict(list)
    for file in files:
        for tag, step, seconds, value in _scalars(file, log, progress):
            points[file.parent, tag].append((step, seconds, value))
    if not points:
        causes = " ".join(log.notes) or "The run may have ended before it logged a loss."
        raise LoopwrightError(f"it holds no scalars, so there is no curve to read. {causes}")
    has_several = len({folder for folder, _ in points}) > 1
    for (folder, tag), rows in sorted(points.items(), key=lambda item: len(item[1])):
        steps, times, values = np.array(rows).T
        kept, counted = untangle(steps, reading.restarts, log)
        name = "/".join([*(folder.relative_to(log.path).parts if has_several else ()), tag])
        log.curves[name] = merged(counted, values[kept], log)
        log.time(counted, times[kept])  # the longest curve comes last, and so gives the clock
    log.curves = dict(sorted(log.curves.items()))


def _scalars(file: Path, log: Log, progress: Progress) -> Iterator[tuple[str, float, float, float]]:
    """Tag, step, time and value. PyTorch writes a plain number, and TensorFlow 2 a tensor with no axes."""
    from tensorboard.util.tensor_util import make_ndarray

    plugins: dict[str, str] = {}  # only a tag's first value need name its plugin
    for event in _events(file, log, progress):
        for value in event.summary.value:
            plugin = plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name)
            if value.HasField("simple_value"):
                yield value.tag, event.step, event.wall_time, value.simple_value
            elif plugin == "scalars" and value.HasField("tensor"):
                yield value.tag, event.step, event.wall_time, float(make_ndarray(value.tensor).item())


def _events(file: Path, log: Log, progress: Progress) -> Iterator[Any]:
    """TensorBoard's own loader stops at damage without a word, which would pass for the end of the run."""
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c

    size = file.stat().st_size
    with file.open("rb") as stream:
        while head := stream.read(12):  # a record is: length, its checksum, the event, its checksum
            start = stream.tell() - len(head)
            progress(f"Reading {file.name}", start / max(size, start + 1))
            length, check = struct.unpack("<QI", head.ljust(12, b"\0"))
            is_sound = check == masked_crc32c(head[:8])
            if len(head) < 12 or (is_sound and start + length + 16 > size):
                log.note(f"{file.name} ends in the middle of a record. It may still be being written.")
                return
            if is_sound:
                body, check = stream.read(length), int.from_bytes(stream.read(4), "little")
                try:
                    if length > LARGEST_CHECKED or check == masked_crc32c(body):
                        yield Event.FromString(body)
                        continue
                except DecodeError:
                    pass
            log.note(f"{file.name} is damaged from byte {start:,} of {size:,} on, and is read up to there.")
            return


def save_events(run: Run, path: Path, progress: Progress = silent) -> None:
    """Every quantity that the run logged, as a scalar of the same name."""
    _require_extra()
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    if not (names := [name for name in run.names() if name != "seconds"]):
        raise LoopwrightError("There is nothing to write: the run has logged nothing yet.")
    try:
        began = datetime.datetime.fromisoformat(run.info.created).timestamp()
    except ValueError:
        began = 0.0
    steps, values = (np.concatenate(parts) for parts in zip(*map(run.series, names), strict=True))
    tags = np.repeat(names, [len(run.series(name)[0]) for name in names]).tolist()
    order = np.argsort(steps, kind="stable")
    unique, starts = np.unique(steps[order], return_index=True)
    clock = run.series("seconds")
    times = began + (np.interp(unique, *clock) if len(clock[0]) else np.zeros(len(unique)))
    with replacing(path) as draft, draft.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=began, file_version="brain.Event:2").SerializeToString())
        for number, places in enumerate(np.split(order, starts[1:])):
            progress("Writing the log", number / len(unique))
            event = Event(wall_time=times[number], step=int(unique[number]))
            for place in places.tolist():
                event.summary.value.add(tag=tags[place], simple_value=values[place])
            writer.write(event.SerializeToString())
