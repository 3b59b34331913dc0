"""The charts of runs' curves, and of a project's response."""

import itertools
from collections.abc import Sequence

from loopwright.errors import LoopwrightError
from loopwright.export.chart import CURVES, GREY, INK, STYLES, Area, Chart, Key, Line, Scale, Straight, Stroke
from loopwright.project.comparison import settled_changes
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.project.traces import Overlay
from loopwright.simulation.figures import seconds_worth_showing
from loopwright.simulation.response import simulate

PLACES = 1200  # about as many as a plot has dots across, at 300 to the inch


def colour_of(run: Run, palette: Sequence[str] = CURVES) -> str:
    """Its own, or else one by its folder's number, so that no run changes colour when another goes."""
    chosen = run.label.colour
    if chosen is None:
        chosen = run.folder.number - 1 if run.folder.number else sum(run.folder.path.name.encode(errors="replace"))
    return chosen if isinstance(chosen, str) else palette[chosen % len(palette)]


def overlay_chart(
    overlay: Overlay, y_name: str, x_ends: tuple[float, float] | None = None, *, as_on_screen: bool = False
) -> Chart:
    """A lone run has a colour for each of its curves, the raw values faintly, and a mark where a gain changed.

    `as_on_screen` keeps each run's colour and leaves the marks out, since the window adds its own.
    """
    if not overlay.traces:
        raise LoopwrightError(f"No run has logged {overlay.prefix.rstrip('/')} yet.")
    viewing, is_lone = overlay.viewing, len(overlay.titles) == 1
    chart = Chart(Scale(viewing.x_name, x_ends, viewing.log_x), Scale(y_name, log=viewing.log_y))
    styles = dict(zip(overlay.names, itertools.cycle(STYLES), strict=False))
    colours = {run: colour_of(run) for run in overlay.titles}
    if all(run.label.colour is None for run in colours) and len(set(colours.values())) < len(colours):
        colours = dict(zip(colours, itertools.cycle(CURVES), strict=False))  # runs of several projects, say
    for number, ((run, name), trace) in enumerate(overlay.traces.items()):
        stroke = Stroke(colours[run], styles[name])
        if is_lone and len(overlay.names) > 1 and not as_on_screen:
            stroke = Stroke(CURVES[number % len(CURVES)])
            chart.legend.append(Key(overlay.short(name), stroke))
        grid = trace.grid(PLACES, x_ends)
        x, y, spread = trace.sketch(grid)
        chart.items.append(Line(x, y, stroke, f"{overlay.titles[run]}: {name}"))
        if spread is not None:
            chart.items.insert(0, Area(x, y - spread, y + spread, stroke.colour + "30"))
        elif is_lone and trace.is_smoothed:
            chart.items.insert(0, Line(*trace.outline(grid)[:2], Stroke(stroke.colour + "38", width=0.5)))
    if chart.legend:
        (chart.title,) = overlay.titles.values()
    else:
        chart.legend = [Key(title, Stroke(colours[run])) for run, title in overlay.titles.items()]
        if len(styles) > 1:
            chart.legend += [Key(overlay.short(name), Stroke(INK, style)) for name, style in styles.items()]
    changes = settled_changes(overlay.runs[0], gains=True) if len(overlay.runs) == 1 and not as_on_screen else []
    if steps := [step for step, _ in changes]:
        dashes = Stroke(GREY, "--", 0.8)
        chart.items += [Straight(x, True, dashes) for x in viewing.x_of(overlay.runs[0], steps)]
        chart.legend.append(Key("gains changed", dashes))
    chart.y.name += overlay.method and f"\n({overlay.method})"
    return chart


def response_chart(project: Project) -> Chart:
    response = simulate(project.diagram, project.simulation)
    if len(response.times) < 2:
        raise LoopwrightError("The response runs away in its first step.")
    seconds = seconds_worth_showing(response.times, response.values)
    chart = Chart(Scale("seconds (100 steps each)", (0, seconds)), Scale(f"{project.simulation.source} response"))
    names = list(response.traces)
    if "reference" in names:  # a plant's inner signals are left out, as in the window
        shown = [name for name in ("generator", "response", "reference") if name in names]
        names = shown + [name for name in names if "scope/" in name]
    colours = itertools.cycle(CURVES)
    for name in names:
        stroke = Stroke(GREY, "--", 0.8) if name == "reference" else Stroke(next(colours))
        chart.items.append(Line(response.times, response.traces[name], stroke, name.removeprefix("scope/")))
        chart.legend.append(Key(name.removeprefix("scope/"), stroke))
    return chart
