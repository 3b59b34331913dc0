"""Opens a log of any kind, and makes a run of it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.errors import LoopwrightError
from loopwright.logs.events import read_events
from loopwright.logs.log import ELSEWHERE, Curve, Log, Reading, is_event_file, player_of
from loopwright.logs.tables import read_table
from loopwright.progress import Progress, silent
from loopwright.project.project import Project
from loopwright.project.run import Run, is_under
from loopwright.project.run_folder import RunFolder, RunInfo, Status, drafting
from loopwright.project.run_writer import RunWriter, check_unused

STEPS_AT_ONCE = 5000
_RESERVED = ("step", "event", "seconds")  # keys of a run's log


def open_log(path: Path, reading: Reading | None = None, progress: Progress = silent) -> Log:
    """A table, an event file, a folder of event files, or a run folder."""
    log, reading = Log(path), reading or Reading()
    if RunFolder(path).info_file.is_file():
        return log_of(Run(path))
    try:
        path.stat()
        if path.is_dir() or (path.is_file() and is_event_file(path)):
            read_events(log, reading, progress)
        elif path.is_file():
            progress(f"Reading {path.name}", 0)
            read_table(log, reading)
        else:
            raise LoopwrightError("it is not a plain file.")
    except OSError as error:
        raise LoopwrightError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    except ValueError as error:
        raise LoopwrightError(f"{path}: {error}") from None
    return log


def log_of(run: Run) -> Log:
    curves = {name: Curve(*run.series(name)) for name in run.names()}
    clock = curves.pop("seconds", None)
    if not curves:
        raise LoopwrightError(f"{run.folder.path} has logged nothing yet.")
    return Log(run.folder.path, curves, clock)


def save_as_run(log: Log, path: Path, losses: list[str] | None = None, progress: Progress = silent) -> None:
    """A run that no project trained: it can be overlaid, compared and exported, but not resumed."""
    check_unused(path)
    names = _run_names(log, log.losses(losses))
    curves = {names[name]: curve for name, curve in log.curves.items()} | ({"seconds": log.clock} if log.clock else {})
    all_steps = np.unique(np.concatenate([curve.steps for curve in curves.values()]))
    info = RunInfo.begun(log.name, ELSEWHERE, [f"Read from {log.path.absolute()}", *log.notes])
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(path) as draft, RunWriter.create(draft.path, Project(), info) as writer:
        for start in range(0, len(all_steps), STEPS_AT_ONCE):
            progress("Making a run of the log", start / len(all_steps))
            writer.log_all(_records(curves, all_steps[start : start + STEPS_AT_ONCE]))
        has_diverged = any(not np.isfinite(log.curves[name].values[-1]) for name in log.losses(losses))
        writer.set_status(Status.DIVERGED if has_diverged else Status.DONE)


def _records(curves: dict[str, Curve], wanted: Floats) -> Iterable[dict[str, float]]:
    records: dict[float, dict[str, float]] = {step: {"step": int(step)} for step in wanted.tolist()}
    for name, (steps, values) in curves.items():
        within = slice(np.searchsorted(steps, wanted[0]), np.searchsorted(steps, wanted[-1], "right"))
        for step, value in zip(steps[within].tolist(), values[within].tolist(), strict=True):
            records[step][name] = value
    return records.values()


def _run_names(log: Log, losses: list[str]) -> dict[str, str]:
    """A loss takes the name that a run gives the same player's, so that the two are drawn alike."""
    players = {name: player_of(name) or "model" for name in losses}
    counts = Counter(players.values())
    names: dict[str, str] = {}
    for name in log.curves:
        wanted = name
        if name in players:
            wanted = f"loss/{players[name]}" if counts[players[name]] == 1 else f"loss/{name.removeprefix('loss/')}"
        elif name in _RESERVED or is_under(name, "loss"):
            wanted = f"logged/{name}"
        while wanted in names.values():
            wanted += "'"
        names[name] = wanted
    return names
