"""The chart of a run's stored samples, whatever their kind."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from loopwright.errors import LoopwrightError
from loopwright.export.chart import BLUE, GREEN, INK, RED, Chart, Dots, Key, Line, Note, Picture, Scale, Stroke
from loopwright.export.tables import save_chart_data
from loopwright.files import check_suffix, write_atomically
from loopwright.language.passage import text_of, unpack_passage
from loopwright.progress import Progress, silent
from loopwright.project.comparison import titles
from loopwright.project.run import Arrays, Run
from loopwright.project.sample_files import sheet_picture, write_samples
from loopwright.project.sheets import TRANSLATION_ROWS, backdrop, sample_sheet

TEXT_COLUMNS, TEXT_LINES = 29, 13


def step_at_or_before(run: Run, step: int | None) -> int:
    """The latest step with samples, up to this one."""
    if not (steps := [one for one in run.sample_steps if step is None or one <= step]):
        raise LoopwrightError(f"{run.folder.path} has no samples{'' if step is None else f' by step {step}'}.")
    return steps[-1]


def passage_text(arrays: Arrays) -> str:
    return text_of(unpack_passage(arrays))


def suffixes_for(arrays: Arrays) -> tuple[str, ...]:
    others = {"points": (".csv", ".npy"), "passage": (".txt",), "field": (".csv",)}
    return ".png", ".svg", ".pdf", *next((others[kind] for kind in others if kind in arrays), (".npy",))


def save_samples(run: Run, step: int, arrays: Arrays, path: Path, progress: Progress = silent) -> None:
    """Images keep their own pixels in a .png."""
    check_suffix(path, suffixes_for(arrays), "these samples go")
    if (suffix := path.suffix.lower()) == ".txt":
        write_atomically(path, f"{passage_text(arrays)}\n".encode(errors="replace"))
    elif suffix == ".csv":
        save_chart_data([samples_chart(run, step, arrays)], path)
    elif suffix == ".npy" or (suffix == ".png" and arrays.keys() & {"images", "translations"}):
        write_samples(arrays, path)
    else:
        from loopwright.export.drawing import save_charts

        size = (2.2, 2) if "passage" in arrays else (4, 4.2)
        save_charts([samples_chart(run, step, arrays)], path, progress, size=size)


def save_side_by_side(runs: Sequence[Run], step: int | None, path: Path, progress: Progress = silent) -> None:
    """Those runs that have samples. Without a step, at the last one that all of them have reached."""
    from loopwright.export.drawing import save_charts

    if not (runs := [run for run in runs if run.sample_steps]):
        raise LoopwrightError("There are no samples to write.")
    step = min(step_at_or_before(run, None) for run in runs) if step is None else step
    charts = []
    for run, title in zip(runs, titles([[run] for run in runs]), strict=True):
        own = step_at_or_before(run, step)
        charts.append(samples_chart(run, own, run.samples(own), f"{title}, step {own:,}"))
        charts[-1].bare = True
    save_charts(charts, path, progress, columns=len(runs) if len(runs) <= 4 else 3 if len(runs) in (5, 6, 9) else 4)


def samples_chart(run: Run | None, step: int, arrays: Arrays, title: str = "") -> Chart:
    """The axes depend on the real data alone, so that they hold still from one step to the next."""
    if "points" in arrays:
        real, points, bad = arrays["real"], arrays["points"], arrays["hallucinated"]
        framed = backdrop(arrays)
        middle, half = (framed.min(axis=0) + framed.max(axis=0)) / 2, 0.62 * np.ptp(framed, axis=0).max()
        x, y = (Scale(name, (centre - half, centre + half)) for name, centre in zip("xy", middle, strict=True))
        dots = [
            Dots(real[:, 0], real[:, 1], "#c8c8c8", 4, name="real"),
            Dots(points[~bad, 0], points[~bad, 1], BLUE, 1.8, name="sample"),
            Dots(points[bad, 0], points[bad, 1], RED, 1.8, name="hallucinated"),
        ]
        return Chart(x, y, [*dots], [Key(one.name, Stroke(one.fill, "None"), "o") for one in dots], title, square=True)
    if run and "field" in arrays:
        theta, psi = (run.series(f"weight/{name}")[1][:step] for name in "θψ")
        reach = float(np.abs(arrays["field"][:, :2]).max())
        path = Line(theta, psi, Stroke(BLUE, width=0.8), "weights")
        marks = Dots(np.zeros(1), np.zeros(1), GREEN, name="goal"), Dots(theta[-1:], psi[-1:], INK, name="now")
        x, y = (Scale(name, (-reach, reach)) for name in ("generator θ", "discriminator ψ"))
        return Chart(x, y, [path, *marks], [Key("goal", Stroke(GREEN, "None"), "o")], title, square=True)
    if "passage" in arrays:
        lines = [line for part in passage_text(arrays).splitlines() for line in textwrap.wrap(part, TEXT_COLUMNS)]
        note = Note(0, 1, "\n".join(lines[:TEXT_LINES]), anchor=(0, 0))
        return Chart(Scale(ends=(0, 1)), Scale(ends=(0, 1)), [note], title=title, bare=True)
    pixels = np.asarray(sheet_picture(sample_sheet(arrays, TRANSLATION_ROWS)))[::-1]
    across, up = (0, pixels.shape[1]), (0, len(pixels))
    return Chart(Scale(ends=across), Scale(ends=up), [Picture(pixels, across, up)], title=title, square=True, bare=True)
