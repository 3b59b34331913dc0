"""`loopwright train`"""

import dataclasses
import queue
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from loopwright.errors import LoopwrightError
from loopwright.project.diagnosis import diagnose
from loopwright.project.language_run import truth_of
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status, list_runs, next_run_path
from loopwright.training.commands import Command, Commands
from loopwright_app.cli.common import (
    DIVERGED,
    DeviceOption,
    JsonOption,
    ProjectArgument,
    SetOption,
    TrustOption,
    load,
    on_interrupt,
    parse_values,
    print_json,
    print_rows,
    progress_display,
    runs_of,
    trust_file,
)
from loopwright_app.cli.language import figure_rows
from loopwright_app.readouts import share


def train(
    project: ProjectArgument,
    steps: Annotated[int | None, typer.Option(help="The total number of steps, also with --resume.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the first weights, the batches and all noise.")] = None,
    device: DeviceOption = "auto",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. NAME.runs/001 if left out.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out, or the latest.")] = False,
    assignments: SetOption = None,
    trust: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Train the project's model. Ctrl+C stops with a checkpoint."""
    values = parse_values(assignments)
    values |= {f"training.{name}": value for name, value in (("steps", steps), ("seed", seed)) if value is not None}
    loaded = load(project, values)
    path = out or _default_folder(project, loaded, resume)
    if trust:
        trust_file(loaded)

    from loopwright.training.loop import Training  # after the checks above, since torch is slow to import

    with progress_display() as progress:
        if resume:
            checked = loaded.values()
            training = Training.resume(
                path, {key: checked[key] for key in ("training.steps", *values)}, device, progress
            )
        else:
            training = Training.start(loaded, path, device, progress)
        trainer = training.trainer
        print(f"Training on {trainer.device}.", *(f"{data.description}." for data in trainer.data), file=sys.stderr)
        first_step, began = trainer.step, time.perf_counter()
        commands: Commands = queue.SimpleQueue()
        on_interrupt(lambda: commands.put(Command.STOP))
        training.run(commands)
    run = Run(path)
    _report(run, (trainer.step - first_step) / (time.perf_counter() - began), as_json)
    if run.info.status is Status.DIVERGED:
        print(run.info.message, file=sys.stderr)
        raise typer.Exit(DIVERGED)


def _default_folder(source: str, project: Project, resume: bool) -> Path:
    folder = runs_of(source, project)
    if not resume:
        return next_run_path(folder)
    if not (runs := list_runs(folder)):
        raise LoopwrightError(f"There is no run to resume in {folder}. Name its folder with --out.")
    return runs[-1]


def _report(run: Run, speed: float, as_json: bool) -> None:
    info, truth = run.info, truth_of(run.project)
    losses = {name.removeprefix("loss/"): run.latest(name) for name in run.names("loss/")}
    measures = ["hallucination", "creativity", *(name for name in run.names() if "/" not in name)]
    if as_json:
        result: dict[str, Any] = {
            "status": info.status,
            "message": info.message,
            "run": str(run.folder.path),
            "steps": run.step,
            "steps_per_second": speed,
            "losses": losses,
            **{name: run.latest(name) for name in measures},
            **({"measure": truth.label} if truth else {}),
            "hallucination_floor": info.hallucination_floor,
            "diagnoses": [dataclasses.asdict(one) for one in diagnose(run)],
            "device": info.device,
            "precision": info.precision,
            "data": info.data,
        }
        print_json(result)
        return
    rows = [("Status", f"{info.status} at step {run.step:,}, {speed:.1f} steps a second")]
    rows += [(f"Loss of the {player}", f"{loss:.4g}") for player, loss in losses.items()]
    if truth and run.latest("creativity") is not None:
        rows += figure_rows(truth, {name: run.latest(name) for name in measures})
    elif (creativity := run.latest("creativity")) is not None:
        floor = share(info.hallucination_floor)
        rows += [("Hallucination", f"{share(run.latest('hallucination'))} (real data scores {floor})")]
        rows += [("Creativity", f"{creativity:.3f}")]
    print_rows([*rows, *((one.name, one.advice) for one in diagnose(run)), ("Run", str(run.folder.path))])
