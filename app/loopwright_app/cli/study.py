"""`loopwright study`"""

import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loopwright.errors import LoopwrightError
from loopwright.progress import Cancelled
from loopwright.project.project import Project
from loopwright.project.project_file import anchored
from loopwright.project.run_folder import Status
from loopwright.project.study_settings import StudySettings
from loopwright_app.cli.common import (
    BAD_INPUT,
    DeviceOption,
    JsonOption,
    ProjectArgument,
    SetOption,
    TrustOption,
    load,
    on_interrupt,
    parse_values,
    print_json,
    progress_display,
    runs_of,
    trust_file,
)

if TYPE_CHECKING:
    from loopwright.study.results import StudyResults


def study(
    project: ProjectArgument,
    steps: Annotated[int | None, typer.Option(help="The length of every run.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Its folder. NAME.runs/study if left out.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=1024, help="Runs at a time on this machine.")] = None,
    device: DeviceOption = "auto",
    assignments: SetOption = None,
    trust: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run the project's study, or go on with it. Ctrl+C stops with checkpoints."""
    from loopwright.study.folder import STUDY_FOLDER
    from loopwright.study.grid import models_of
    from loopwright.study.runner import run_study

    values = parse_values(assignments)
    own = {key.removeprefix("study."): values.pop(key) for key in list(values) if key.startswith("study.")}
    own |= {key: value for key, value in (("values.training.steps", steps), ("seeds", seeds)) if value is not None}
    loaded = _with_study(load(project, values), own)
    for model in models_of(loaded).values() if trust else ():
        trust_file(model)
    path, stop = out or runs_of(project, loaded) / STUDY_FOLDER, threading.Event()
    on_interrupt(stop.set)
    try:
        with progress_display(times_itself=True) as progress:
            results = run_study(
                loaded, path, device=device, workers=workers, scheduler=scheduler, progress=progress, stop=stop
            )
    except Cancelled:
        raise LoopwrightError("Stopped before the study began.") from None
    print_json(_as_json(results)) if as_json else _print_text(results)
    if results.status is Status.FAILED:
        for message in dict.fromkeys(one.message for one in results.outcomes.values() if one.status is Status.FAILED):
            print(f"Failed: {message}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT)


def _with_study(project: Project, changes: dict[str, Any]) -> Project:
    """Keys are the study's settings, or `values.` and a parameter's name."""
    settings = project.study or StudySettings()
    tried = {key.removeprefix("values."): changes.pop(key) for key in list(changes) if key.startswith("values.")}
    values = {key: each for key, each in (settings.values | tried).items() if each != ""}
    return anchored(project.changed(study={**dict(settings), "values": values, **changes}), Path.cwd())


def _as_json(results: "StudyResults") -> dict[str, Any]:
    from loopwright.study.agreement import agreements
    from loopwright.study.results import figures_at

    rows = results.rows()
    named = [row.combination.model_dump() | {"values": dict(row.combination.values)} for row in rows]
    cells = []
    for cell in results.manifest.cells:
        outcome = results.outcomes.get(cell.run)
        ended = outcome.model_dump(include={"message", "steps", "seconds"}) if outcome else {}
        figures = figures_at(outcome, rows[cell.row].combination.alpha) if outcome else {}
        place = {"seed": cell.seed, "status": results.status_of(cell), "run": str(results.folder.run(cell.run).path)}
        cells.append(named[cell.row] | place | ended | {"figures": figures})
    return {
        "status": results.status,
        "study": str(results.folder.path),
        "cells": cells,
        "rows": [
            name
            | {"prediction": row.prediction and row.prediction.model_dump(exclude={"format"})}
            | {"figures": {figure: spread._asdict() for figure, spread in row.figures().items()}}
            for name, row in zip(named, rows, strict=True)
        ],
        "agreement": [
            {name: getattr(one, name) for name in ("model", "plant", "figure", "spearman", "spearman_without_hpf")}
            | {"rows": len(one.points)}
            for one in agreements(rows)
        ],
    }


def _print_text(results: "StudyResults") -> None:
    from loopwright.study.agreement import agreements
    from loopwright.study.table import study_table

    columns, rows, entries = study_table(results)
    lines = [[column.title for column in columns], *([entry.text for entry in row] for row in entries)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    print()
    for one in agreements(rows):
        if one.spearman is not None:
            print(one.summary)
    print(f"The study is {results.status}, in {results.folder.path}")
