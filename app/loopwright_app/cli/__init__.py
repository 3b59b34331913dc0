"""The `loopwright` command."""

import io
import sys
from pathlib import Path

import typer

from loopwright.environment.choice import use_extras
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.project.project_file import EXAMPLE_PREFIX
from loopwright_app.cli import analyze, doctor, export, language, plant, projects, sample, study, train
from loopwright_app.cli.common import BAD_INPUT, print_json

app = typer.Typer(
    help="Wire an optimizer to a generative model, see its response, and train it. "
    "`loopwright [PROJECT]` opens the window. PROJECT is a path or example:NAME.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("open")(projects.open_window)
for command in (
    projects.examples,
    projects.simulate,
    plant.probe,
    plant.tune,
    train.train,
    sample.sample,
    study.study,
    analyze.analyze,
    export.export,
    language.score,
    language.find_alpha,
    doctor.download,
    doctor.setup,
    doctor.doctor,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has no α, nor most of a model's text
    if not arguments or _names_a_project(arguments[0]):
        arguments = ["open", *arguments]
    try:
        use_extras()
        doctor.hand_over(arguments)
        app(arguments, prog_name="loopwright")
    except (LoopwrightError, OSError, MemoryError, RuntimeError) as error:  # torch fails by the last
        message = describe_failure(error)
        print(f"Error: {message}", file=sys.stderr)
        if "--json" in arguments:
            print_json({"status": "error", "message": message})
        sys.exit(BAD_INPUT)


def _names_a_project(word: str) -> bool:
    is_command = word in typer.main.get_group(app).commands
    return not is_command and (word.startswith(EXAMPLE_PREFIX) or "." in word or Path(word).exists())
