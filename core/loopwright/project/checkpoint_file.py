"""Reads and copies a checkpoint without torch, and without holding its tensors in memory."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors

from loopwright.errors import LoopwrightError
from loopwright.files import replacing
from loopwright.progress import Progress, silent
from loopwright.project.project import Project
from loopwright.project.run import Run

_CHUNK = 2**22


@contextlib.contextmanager
def reading(path: Path, framework: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The open file and the state in its metadata. Whatever is found amiss within is blamed on the file."""
    try:
        with safetensors.safe_open(path, framework) as file:  # which also checks the layout
            yield file, json.loads(file.metadata()["loopwright"])
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise LoopwrightError(f"Cannot read the checkpoint {path}: {error}") from None


class CheckpointFile:
    def __init__(self, run: Run, step: int | None = None) -> None:
        """The last one, unless a step is given."""
        if not (steps := run.folder.checkpoint_steps()):
            raise LoopwrightError(f"{run.folder.path} has no checkpoint yet.")
        if step is not None and step not in steps:
            nearest = sorted(sorted(steps, key=lambda other: abs(other - step))[:8])
            raise LoopwrightError(
                f"There is no checkpoint at step {step}. The nearest: {', '.join(map(str, nearest))}."
            )
        self._run, self.step = run, steps[-1] if step is None else step
        self.path = run.folder.checkpoint_file(self.step)
        with reading(self.path, "numpy") as (file, self.state):
            self.metadata: dict[str, str] = file.metadata()
            self.names: list[str] = file.keys()
            self.values = dict(self.state["values"])

    @property
    def project(self) -> Project:
        """With every parameter as it stood at this step."""
        return self._run.project.with_values(self.values)

    def copy(
        self, target: Path, names: Mapping[str, str], metadata: Mapping[str, str], progress: Progress = silent
    ) -> None:
        """Write a safetensors file. `names` gives, for each of its tensors, that tensor's name here."""
        with self.path.open("rb") as source, replacing(target) as draft, draft.open("wb") as file:
            layout = json.loads(source.read(int.from_bytes(source.read(8), "little")))
            origin, size = source.tell(), 0
            places = sorted((layout[old]["data_offsets"], new, old) for new, old in names.items())
            header: dict[str, Any] = {"__metadata__": dict(metadata)}
            for (start, end), new, old in places:
                header[new] = layout[old] | {"data_offsets": [size, size + end - start]}
                size += end - start
            text = json.dumps(header).encode()
            text += b" " * (-len(text) % 8)
            size += file.write(len(text).to_bytes(8, "little") + text)
            for (start, end), *_ in places:
                source.seek(origin + start)
                for place in range(start, end, _CHUNK):
                    file.write(source.read(min(_CHUNK, end - place)))
                    progress("Copying the weights", file.tell() / size)
