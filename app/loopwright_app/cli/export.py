"""`loopwright export`"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from loopwright.diagram.parameters import shorten, suggest
from loopwright.errors import LoopwrightError
from loopwright.export import animation, curves, results, samples, tables, weights
from loopwright.export.chart import PICTURES, Chart
from loopwright.logs import events
from loopwright.progress import Progress
from loopwright.project.checkpoint_file import CheckpointFile
from loopwright.project.language_run import known_truth
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.project.run_folder import list_runs
from loopwright.project.traces import USUAL_SHARE, Overlay, Viewing
from loopwright_app import system
from loopwright_app.cli.common import JsonOption, SetOption, load, parse_values, print_json, progress_display, runs_of
from loopwright_app.readouts import measures_of

_PLOTS = (*PICTURES, ".csv")
_QUANTITIES = {"losses": "loss/", "gradients": "gradient/", "scopes": "scope/"}
_CONTROL_PLOTS = {
    "bode": "Bode",
    "nyquist": "Nyquist",
    "poles": "Poles, zeros",
    "locus": "Root locus",
    "map": "Stability map",
}
_OF_PROJECTS = ("response", *_CONTROL_PLOTS, "diagram")
# What can be written, in which kinds of file, and the options that bear on it.
_CURVE_OPTIONS = ("--smoothing", "--log-x", "--log-y", "--time", "--over-seeds", "--size")
_KINDS = {
    **dict.fromkeys(_OF_PROJECTS, (_PLOTS, ("--set", "--size"))),
    "map": (_PLOTS, ("--set", "--size", "--axes")),
    "diagram": (PICTURES, ("--set",)),
    "metrics": ((".csv",), ()),
    "table": ((".csv",), ("--over-seeds",)),
    "samples": ((*_PLOTS, ".npy", ".txt"), ("--step",)),
    "animation": (animation.FILMS, ()),
    "weights": ((".safetensors",), ("--step", "--network")),
    "tensorboard": ((events.SUFFIX,), ()),
} | dict.fromkeys(_QUANTITIES, (_PLOTS, _CURVE_OPTIONS))
_OF_STUDIES = "report", "agreement", "frontier"
_NAMED = *_KINDS, *_OF_STUDIES
_BY_SUFFIX = {
    ".html": "report",
    ".tex": "table",
    events.SUFFIX: "tensorboard",
    ".safetensors": "weights",
    ".npy": "samples",
    ".txt": "samples",
} | dict.fromkeys(animation.FILMS, "animation")


def export(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="PROJECT_OR_RUN...", help="A .loop file, example:NAME, run folders, or a study's."),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help=".svg .pdf .png .csv; .gif .webp; .safetensors; .tfevents; .html .tex.")
    ],
    what: Annotated[
        str, typer.Option(help=f"{', '.join(_NAMED)}, or a logged name. If left out, it follows from the suffix.")
    ] = "",
    step: Annotated[
        int | None, typer.Option(min=0, help="Of the samples or the weights. The last if left out.")
    ] = None,
    network: Annotated[str, typer.Option(help="Only this network's weights, such as generator.")] = "",
    axes: Annotated[str, typer.Option(metavar="X,Y", help="The map's parameters, such as opt_g.lr,all.beta1.")] = "",
    smoothing: Annotated[
        float | None, typer.Option(help=f"The moving mean's width, as a share of the run. {USUAL_SHARE} if left out.")
    ] = None,
    log_x: Annotated[bool, typer.Option("--log-x", help="A logarithmic x axis.")] = False,
    log_y: Annotated[bool, typer.Option("--log-y", help="A logarithmic y axis.")] = False,
    by_time: Annotated[bool, typer.Option("--time", help="Seconds along x, not steps.")] = False,
    over_seeds: Annotated[bool, typer.Option("--over-seeds", help="The mean and spread over seeds.")] = False,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of a plot, in inches, such as 3.25x2.5.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a plot, the diagram, data, samples, an animation, the weights, a TensorBoard log, or a study's results."""
    is_project = len(sources) == 1 and not Path(sources[0]).is_dir()
    suffix = out.suffix.lower()
    study = _study_in(sources, is_wanted=suffix in (".html", ".tex") or what.lower() in _OF_STUDIES)
    usual = "response" if is_project else "metrics" if suffix == ".csv" else "losses"
    usual = ("table" if suffix == ".csv" else "samples") if study else usual
    what = what.lower() if what.lower() in _NAMED else what or _BY_SUFFIX.get(suffix, usual)
    suffixes, options = _of_study(what) if study else _KINDS.get(what, _KINDS["losses"])
    if suffix not in suffixes:
        raise LoopwrightError(f"Cannot write {what} as {shorten(out.name)}: use {', '.join(suffixes)}.")
    if what != "table" and suffix == ".csv":  # a table holds the values as they were logged
        options = tuple(option for option in options if option not in _CURVE_OPTIONS)
    given = {"--set": assignments, "--step": step is not None, "--network": network, "--axes": axes}
    given |= zip(_CURVE_OPTIONS, (smoothing is not None, log_x, log_y, by_time, over_seeds, size), strict=True)
    for option, value in given.items():
        if value and option not in options:
            raise LoopwrightError(f"{option} has no bearing on {what} in a {suffix} file.")
    if smoothing is not None and not 0 <= smoothing <= 1:
        raise LoopwrightError(f"--smoothing is a share of the run, from 0 to 1; got {smoothing}.")
    if out.is_dir() or (out.exists() and not force):
        raise LoopwrightError(f"{out} already exists. Choose another name{' or add --force' * out.is_file()}.")

    viewing = Viewing(USUAL_SHARE if smoothing is None else smoothing, log_x, log_y, by_time, over_seeds)
    with _folder_for(out), progress_display() as progress:
        job, runs = _Job(what, out, step, network, viewing, _inches(size), progress), []
        if study:
            job.of_study(study)
        elif what in _OF_PROJECTS:
            if len(sources) > 1:
                raise LoopwrightError(f"--what {what} takes one project or run.")
            file = sources[0] if is_project else str(Run(Path(sources[0]), whole=False).folder.project_file)
            job.of_project(load(file, parse_values(assignments)), _two_keys(axes))
        else:
            job.of_runs(runs := [run for source in sources for run in _runs_in(source, progress)])
    if as_json:
        print_json({"file": str(out), "what": what, "runs": [str(run.folder.path) for run in runs]})
    else:
        print(f"Wrote {out}")


def _study_in(sources: list[str], *, is_wanted: bool) -> Path | None:
    """A study's own folder. A project, or its folder of runs, stands for its study only where no run would do."""
    from loopwright.study.folder import StudyFolder, study_at

    if not (is_wanted or any(StudyFolder(Path(source)).is_begun for source in sources)):
        return None
    if len(sources) > 1:
        raise LoopwrightError("A study is exported by itself. Name its folder alone.")
    folder = Path(sources[0]) if Path(sources[0]).is_dir() else runs_of(sources[0], load(sources[0], {}))
    if (study := study_at(folder)) is None:
        raise LoopwrightError(f"This export is of a study, and {folder} holds none. `loopwright study` runs one.")
    return study


def _of_study(what: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    from loopwright.study.exports import CURVE_FILES, KINDS

    if what in _KINDS and what not in KINDS:
        raise LoopwrightError(f"A study has no {what} to write. Choose {', '.join(KINDS)} or a logged name.")
    is_curve = what == "losses" or what not in KINDS
    return KINDS.get(what, CURVE_FILES), ("--size",) * (what not in ("report", "table")) + ("--log-y",) * is_curve


@contextlib.contextmanager
def _folder_for(out: Path) -> Iterator[None]:
    """Makes the folders that are missing, and takes them away again if nothing comes to be written."""
    if blocker := next((folder for folder in out.parents if folder.is_file()), None):
        raise LoopwrightError(f"Cannot write {out}: {blocker} is a file, not a folder.")
    missing = [folder for folder in out.parents if not folder.exists()]
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for folder in missing if not out.exists() else ():
            with contextlib.suppress(OSError):
                folder.rmdir()


@dataclass
class _Job:
    what: str
    out: Path
    step: int | None
    network: str
    viewing: Viewing
    size: tuple[float, float] | None
    progress: Progress

    @property
    def is_table(self) -> bool:
        return self.out.suffix.lower() == ".csv"

    def of_project(self, project: Project, axes: list[str]) -> None:
        if self.what == "diagram":
            with _needing_qt():
                from loopwright_app.canvas.picture import save_diagram
            save_diagram(project.diagram, self.out)
            return
        if self.what == "response":
            charts = [curves.response_chart(project)]
        else:
            with _needing_qt():
                from loopwright_app.export.control_plots import control_charts
            charts = control_charts(project, _CONTROL_PLOTS[self.what], axes, self.progress)
        tables.save_chart_data(charts, self.out) if self.is_table else self._draw(charts)

    def of_study(self, path: Path) -> None:
        from loopwright.study import exports
        from loopwright.study.results import StudyResults

        study = StudyResults(path)
        if self.what in ("report", "table"):
            exports.save_study(study, self.out, self.progress)
        else:
            figure = exports.figure_of(study, study.rows(), self.what, log=self.viewing.log_y)
            exports.save_figure(figure, self.out, self.progress, self.size)

    def of_runs(self, runs: list[Run]) -> None:
        run, progress = runs[0], self.progress
        if self.what == "samples" and len(runs) > 1 and self.out.suffix.lower() in PICTURES:
            samples.save_side_by_side(runs, self.step, self.out, progress)
        elif self.what in ("samples", "animation", "weights", "tensorboard") and len(runs) > 1:
            raise LoopwrightError(f"There are {len(runs)} runs here. Name one, such as {runs[-1].folder.path}.")
        elif self.what == "samples":
            step = samples.step_at_or_before(run, self.step)
            if self.step not in (None, step):
                raise LoopwrightError(f"There are no samples at step {self.step}. The last before it are at {step}.")
            samples.save_samples(run, step, run.samples(step), self.out, progress)
        elif self.what == "animation":
            animation.save_animation(run, self.out, progress)
        elif self.what == "weights":
            weights.save_weights(CheckpointFile(run, self.step), self.out, self.network, progress)
        elif self.what == "tensorboard":
            events.save_events(run, self.out, progress)
        elif self.what == "table":
            results.save_results(runs, self.out, self.viewing.over_seeds)
        elif self.what == "metrics":
            tables.save_metrics(runs, self.out, progress)
        else:
            self._curves(runs)

    def _curves(self, runs: list[Run]) -> None:
        prefix = _QUANTITIES.get(self.what, self.what)
        if self.what not in _QUANTITIES and not any(run.names(prefix) for run in runs):
            logged = {name: None for run in runs for name in run.names()}
            raise LoopwrightError(f"No run has logged {shorten(prefix)}. {suggest(prefix, [*_KINDS, *logged])}")
        if self.is_table:
            tables.save_metrics(runs, self.out, self.progress, prefix)
            return
        truths = {known_truth(run) for run in runs}
        if prefix == "hallucination" and len(truths) > 1:
            raise LoopwrightError("These runs measure hallucination in different ways, which do not share an axis.")
        name = {"losses": "loss", "gradients": "gradient norm", "scopes": "RMS"}.get(self.what, self.what)
        if measure := measures_of(truths.pop()).get(prefix):
            name = ", ".join(filter(None, [measure.label, measure.unit]))
        self._draw([curves.overlay_chart(Overlay(runs, prefix, self.viewing), name)])

    def _draw(self, charts: list[Chart]) -> None:
        from loopwright.export.drawing import save_charts

        save_charts(charts, self.out, self.progress, size=self.size)


def _runs_in(source: str, progress: Progress) -> list[Run]:
    """A run folder itself. Of a project or a folder of runs, those that are not hidden."""
    folder = Path(source)
    if not folder.is_dir():
        folder = runs_of(source, load(source, {}))
    if (folder / "run.json").exists():
        runs = [Run(folder, whole=False)]
    elif not (runs := [run for path in list_runs(folder) if not (run := Run(path, whole=False)).label.hidden]):
        raise LoopwrightError(f"There is no run in {folder}, or every one is hidden.")
    for run in runs:
        while run.log.bytes_left:
            progress(f"Reading {run.folder.path}", run.log.bytes_read / (run.log.bytes_read + run.log.bytes_left))
            run.refresh(whole=False)
    return runs


def _two_keys(axes: str) -> list[str]:
    keys = [key.strip() for key in axes.split(",") if axes]
    if axes and len(keys) != 2:
        raise LoopwrightError(f"--axes takes two parameters, as in opt_g.lr,opt_d.lr; got {shorten(axes)}.")
    return keys


def _inches(size: str) -> tuple[float, float] | None:
    if not size:
        return None
    try:
        width, height = map(float, size.lower().replace("×", "x").split("x"))
    except ValueError:
        width = height = math.nan
    if not (1.5 <= width <= 20 and 1.5 <= height <= 20):
        raise LoopwrightError(f"--size takes inches from 1.5 to 20, as in 3.25x2.5; got {shorten(size)}.")
    return width, height


@contextlib.contextmanager
def _needing_qt() -> Iterator[None]:
    """Around an import of what draws as the window does. That takes Qt's libraries, but no display."""
    try:
        yield
    except ImportError:
        raise LoopwrightError(system.library_advice(system.missing_libraries())) from None
