"""The commands that open, copy and simulate projects."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from loopwright.errors import LoopwrightError
from loopwright.project.followed import check_followable
from loopwright.project.model_files import with_own_copy
from loopwright.project.project_file import DEFAULT_EXAMPLE, EXAMPLE_PREFIX, example_names, open_project, save_project
from loopwright.study.folder import study_at
from loopwright_app import system
from loopwright_app.cli.common import (
    JsonOption,
    ProjectArgument,
    SetOption,
    load,
    parse_values,
    print_json,
    print_rows,
)
from loopwright_app.readouts import figure_readouts, margin_readouts


def open_window(
    project: Annotated[
        str | None, typer.Argument(help="Or a run or study folder. If left out, the last project.")
    ] = None,
    assignments: SetOption = None,
) -> None:
    """Open the window."""
    values = parse_values(assignments)
    followed = Path(project) if project and Path(project).is_dir() else None
    if followed:
        if not study_at(followed):
            check_followable(followed)
        project = EXAMPLE_PREFIX + DEFAULT_EXAMPLE  # it has no runs of its own to stand beside these
    if project:
        load(project, values)  # a bad file is reported here, where the user typed its name
    if not system.has_display():
        program = Path(sys.executable).with_name("loopwright")
        raise LoopwrightError(
            "There is no display, so the window cannot open. To train without one:\n"
            f"  {program if program.exists() else 'loopwright'} train {project or 'example:gan-mnist'}"
        )
    if missing := system.missing_libraries():
        raise LoopwrightError(system.library_advice(missing))

    from loopwright_app.launch import launch

    raise typer.Exit(launch(project, values, followed))


def examples(
    name: Annotated[str | None, typer.Argument(help="The example to copy.")] = None,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Where to copy it. NAME.loop if left out.")] = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the examples, or copy one."""
    if name is None:
        if to:
            raise LoopwrightError("Name the example to copy, as in `loopwright examples gan-mnist --to mine.loop`.")
        notes = {example: open_project(EXAMPLE_PREFIX + example).notes for example in example_names()}
        if as_json:
            print_json({"examples": [{"name": example, "description": text} for example, text in notes.items()]})
        else:
            print_rows(notes.items())
        return
    name = name.removeprefix(EXAMPLE_PREFIX)
    project = load(EXAMPLE_PREFIX + name, parse_values(assignments))
    target = (to or Path.cwd()) / f"{name}.loop" if to is None or to.is_dir() else to
    if target.exists():
        raise LoopwrightError(f"{target} already exists. Choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    save_project(with_own_copy(project, target), target)
    if as_json:
        print_json({"example": name, "file": str(target)})
    else:
        print(f"Wrote {target}")


def simulate(project: ProjectArgument, assignments: SetOption = None, as_json: JsonOption = False) -> None:
    """Simulate the loop around its textbook plant, and give the response's figures."""
    from loopwright.simulation import analysis, response

    loaded = load(project, parse_values(assignments))
    found = analysis.analyse(loaded.diagram, loaded.simulation)
    if as_json:
        simulated = response.simulate(loaded.diagram, loaded.simulation)
        result: dict[str, Any] = {
            "stability": found.stability,
            "verdict": found.verdict,
            "caveat": found.caveat,
            "linearised": found.linearised,
            "figures": dataclasses.asdict(found.figures),
            "gain_margin": found.margins.gain,
            "phase_margin_degrees": found.margins.phase_degrees,
            "ringing_steps": found.ringing_steps,
            "poles_z": [[pole.real, pole.imag] for pole in found.poles.tolist()],
            "poles_s": [[pole.real, pole.imag] for pole in found.poles_in_s.tolist()],
            "source": loaded.simulation.source,
            "times": simulated.times.round(6).tolist(),
            "traces": {name: trace.tolist() for name, trace in simulated.traces.items()},
        }
        print_json(result)
        return
    print(f"{found.verdict} ({found.caveat})\n" if found.caveat else f"{found.verdict}\n")
    print_rows((readout.label, readout.text) for readout in figure_readouts(found.figures) + margin_readouts(found))
