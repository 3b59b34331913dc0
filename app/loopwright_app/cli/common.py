"""The options and the output that the commands share."""

import contextlib
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import pydantic_core
import typer

from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress
from loopwright.project.model_files import custom_of
from loopwright.project.project import Project
from loopwright.project.project_file import EXAMPLE_PREFIX, anchored, open_project, runs_folder

BAD_INPUT, DIVERGED = 2, 3

ProjectArgument = Annotated[str, typer.Argument(metavar="PROJECT", help="A .loop file, or example:NAME.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="BLOCK.PARAM=VALUE", help="Change a parameter. May be repeated."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
TrustOption = Annotated[
    bool, typer.Option("--trust", help="Agree to run the custom model's Python file, as it is now. This is remembered.")
]


def parse_values(assignments: list[str] | None) -> dict[str, Any]:
    values = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise LoopwrightError(f"--set takes BLOCK.PARAM=VALUE; got {shorten(assignment)}.")
        values[key.strip()] = value.strip()
    return values


def load(source: str, values: dict[str, Any]) -> Project:
    return anchored(open_project(source).with_values(values), Path.cwd())


def runs_of(source: str, project: Project) -> Path:
    """The folder of a project's runs. An example's is in the current folder."""
    file = f"{source.removeprefix(EXAMPLE_PREFIX)}.loop" if source.startswith(EXAMPLE_PREFIX) else source
    return runs_folder(project, Path(file))


def trust_file(project: Project) -> None:
    if found := custom_of(project):
        (source := found[1].source()).trust()
        print(f"Trusting {source.path}", file=sys.stderr)


def on_interrupt(stop: Callable[[], None]) -> None:
    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)


def print_json(result: dict[str, Any]) -> None:
    print(pydantic_core.to_json(result, inf_nan_mode="null", ensure_ascii=True).decode())


def print_rows(rows: Iterable[tuple[str, str]]) -> None:
    table = list(rows)
    width = max(len(label) for label, _ in table)
    for label, text in table:
        print(f"{label:<{width}}  {text}")


@contextlib.contextmanager
def progress_display(*, times_itself: bool = False) -> Iterator[Progress]:
    """A bar on a terminal, and a line every ten seconds in a log. Both go to standard error.

    A job that `times_itself` has its own time left in its words.
    """
    if not sys.stderr.isatty():
        last_line = time.monotonic()

        def log(task: str, share: float) -> None:
            nonlocal last_line
            if time.monotonic() - last_line > 10:
                last_line = time.monotonic()
                print(f"{task}: {share:.0%}", file=sys.stderr)

        yield log
        return

    from rich import console, progress

    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        *columns[: 3 if times_itself else 4], console=console.Console(stderr=True), transient=True
    ) as bars:
        bar = bars.add_task("Starting", total=1)

        def show(task: str, share: float) -> None:
            if task != bars.tasks[0].description:
                bars.reset(bar, description=task)
            bars.update(bar, completed=share)

        yield show
