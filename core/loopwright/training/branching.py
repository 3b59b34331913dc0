"""Makes a new run out of another's checkpoint. It is then resumed like any other."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pydantic_core

from loopwright.diagram.compiler import compile_controllers
from loopwright.errors import LoopwrightError
from loopwright.models.base import find_model
from loopwright.progress import Progress, silent
from loopwright.project.checkpoint_file import CheckpointFile
from loopwright.project.naming import describe_optimizers
from loopwright.project.project import Project
from loopwright.project.project_file import save_project
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder, Status, drafting, now
from loopwright.training.gains import differences, gain_changes

_PLAIN_LINE = re.compile(rb'\{"step":(\d+),"(?!event)')


def retuned(project: Project, step: int, values: Mapping[str, Any]) -> Project:
    """The project with these values, if a run can go on with them from this step."""
    changed = project.with_values(values)
    for key in differences(project, changed).keys() - gain_changes(project, changed).keys():
        if key in ("training.seed", "training.precision") or not key.startswith("training."):
            raise LoopwrightError(f"{key} cannot change in a branch. Start a new run for that.")
    if changed.training.steps <= step:
        raise LoopwrightError(f"The branch begins at step {step:,}, so its total of steps must be more than that.")
    compile_controllers(changed.diagram, *find_model(changed.diagram))
    return changed


def branch(parent: Run, step: int, values: Mapping[str, Any], target: Path, progress: Progress = silent) -> None:
    """The branch holds its parent's history up to `step`, and so outlives it. The parent is only read."""
    checkpoint = CheckpointFile(parent, step)
    project = retuned(checkpoint.project, step, values)
    if target.exists():
        raise LoopwrightError(f"{target} already exists.")
    info = parent.info.changed(
        name=f"{describe_optimizers(project.diagram)} from {parent.folder.path.name}",
        origin=f"{parent.info.name} ({parent.folder.path.name}) at step {step:,}",
        created=now(),
        status=Status.STOPPED,
        message="",
    )
    with drafting(target) as draft:
        _share_files(parent.folder, draft, step, progress)
        # The new gains go into the checkpoint, so that they hold however and whenever the branch is resumed.
        state = json.dumps(checkpoint.state | {"values": project.values(paths=False)})
        names = {name: name for name in checkpoint.names}
        checkpoint.copy(draft.checkpoint_file(step), names, checkpoint.metadata | {"loopwright": state}, progress)
        so_far, measured = parent.project, set()
        with draft.log_file.open("wb") as log:
            for line, record in _history(parent.folder.log_file, step, progress):
                log.write(line)
                if record.get("event") == "set":
                    so_far = so_far.with_values(record["values"])
                elif record.get("event") == "choices":
                    measured.add(record["step"])
            if gone := sorted(measured - set(draft.checkpoint_steps())):  # the parent thinned them out later
                log.write(pydantic_core.to_json({"step": step, "event": "thinned", "steps": gone}) + b"\n")
            if changes := differences(so_far, project):
                log.write(pydantic_core.to_json({"step": step, "event": "set", "values": changes}) + b"\n")
        save_project(parent.project, draft.project_file)
        draft.info_file.write_text(info.model_dump_json(indent=2), "utf-8")


def _share_files(parent: RunFolder, draft: RunFolder, step: int, progress: Progress) -> None:
    """A run replaces these files and never writes into one, so a hard link is as safe as a copy."""
    for kind, last in (("samples", step), ("checkpoints", step - 1)):
        (draft.path / kind).mkdir(parents=True)
        files = list((parent.path / kind).glob("[0-9]*.safetensors"))
        for done, file in enumerate(files):
            progress(f"Taking over the {kind}", done / len(files))
            if (number := file.stem.partition("-")[0]).isdecimal() and int(number) <= last:
                try:
                    os.link(file, draft.path / kind / file.name)
                except FileNotFoundError:
                    continue  # the parent is training, and has just thinned it out
                except OSError:
                    shutil.copyfile(file, draft.path / kind / file.name)


def _history(log_file: Path, step: int, progress: Progress) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """The lines up to a step, with the content of those that may be events. Gains set at that step are left out."""
    size = log_file.stat().st_size
    with log_file.open("rb") as log:
        for number, line in enumerate(log):
            if number % 10_000 == 0:
                progress("Copying the log", min(log.tell() / size, 1))
            if plain := _PLAIN_LINE.match(line):
                if int(plain[1]) <= step and line.endswith(b"\n"):
                    yield line, {}
            elif line.endswith(b"\n") and line.strip():
                record = json.loads(line)
                if record["step"] <= step - (record.get("event") == "set"):
                    yield line, record
