"""`loopwright analyze`"""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from loopwright.logs.log import Reading
from loopwright_app.cli.common import JsonOption, print_json, print_rows, progress_display
from loopwright_app.readouts import log_readouts


def analyze(
    source: Annotated[
        Path, typer.Argument(metavar="LOG", help="A CSV table, an event file, a folder of them, or a run.")
    ],
    curves: Annotated[
        list[str] | None, typer.Option("--curve", metavar="NAME", help="The losses, if left out. May be repeated.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write it as a run, to overlay on others.")
    ] = None,
    restarts: Annotated[str, typer.Option(help="Where the steps go back: auto, join or replace.")] = "auto",
    decimal: Annotated[str, typer.Option(help="A table's decimal mark: auto, point or comma.")] = "auto",
    header: Annotated[str, typer.Option(help="Whether a table has one: auto, yes or no.")] = "auto",
    as_json: JsonOption = False,
) -> None:
    """Give the response figures and a diagnosis of a TensorBoard or CSV loss log."""
    from loopwright.logs.findings import examine  # SciPy is slow to import
    from loopwright.logs.opening import open_log, save_as_run

    reading = Reading.checked({"restarts": restarts, "decimal": decimal, "header": header})
    with progress_display() as progress:
        log = open_log(source, reading, progress)
        found = {name: examine(name, log.curves[name]) for name in log.losses(curves)}
        if out:
            save_as_run(log, out, curves, progress)
    others = [name for name in log.curves if name not in found]
    if as_json:
        listed = {name: dataclasses.asdict(one) for name, one in found.items()}
        print_json(
            {"log": str(source), "curves": listed, "others": others, "notes": log.notes, "run": out and str(out)}
        )
        return
    for name, one in found.items():
        print(_printable(name))
        rows = [(row.label, row.text) for row in log_readouts(one)] + [(it.name, it.advice) for it in one.diagnoses]
        print_rows((f"  {label}", text) for label, text in rows)
    for line in [*log.notes, *[f"Also logged: {', '.join(others)}."] * bool(others), *[f"Wrote {out}"] * bool(out)]:
        print(_printable(line))


def _printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return text if text.isprintable() else repr(text)
