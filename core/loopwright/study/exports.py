"""Writes a study's report, tables and pictures. matplotlib is loaded only for those that need it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from loopwright.diagram.parameters import shorten, suggest
from loopwright.errors import LoopwrightError
from loopwright.export.chart import PICTURES, Picture
from loopwright.export.tables import save_chart_data, save_table
from loopwright.files import replacing, write_atomically
from loopwright.progress import Progress, silent
from loopwright.project.run import is_under
from loopwright.project.run_folder import Status
from loopwright.study.agreement import PLANTS, foretold
from loopwright.study.agreement_charts import RUNS_AWAY, agreement_figure
from loopwright.study.charts import Figure, curve_names, curves_figure, frontier_figure, paper_size
from loopwright.study.contact_sheet import TILE_INCHES, sheet_figure
from loopwright.study.latex import latex_table
from loopwright.study.results import Row, StudyResults
from loopwright.study.table import study_table

CURVE_FILES = (*PICTURES, ".csv")
KINDS = {"report": (".html",), "table": (".csv", ".tex"), "samples": PICTURES, "agreement": PICTURES}
KINDS |= dict.fromkeys(("frontier", "losses"), CURVE_FILES)
"""Any other kind is the name of a curve."""
DPI = 160  # at which a tile of digits keeps its pixels
_ENDINGS = Status.DONE, Status.DIVERGED, Status.FAILED


def save_study(results: StudyResults, path: Path, progress: Progress = silent) -> None:
    """The report or the table, by the suffix."""
    match path.suffix.lower():
        case ".html":
            from loopwright.study.report import html_report

            write_atomically(path, html_report(results, progress).encode(errors="replace"))
        case ".tex":
            write_atomically(path, latex_table(results).encode())
        case _:
            _save_csv(results, path)


def _save_csv(results: StudyResults, path: Path) -> None:
    columns, rows, entries = study_table(results)
    fields: dict[str, list[object]] = {}
    for column, each in zip(columns, zip(*entries, strict=True), strict=False):
        if column.name == "runs":
            fields["seeds"] = [len(row.cells) for row in rows]
            fields |= {str(status): [row.counts()[status] for row in rows] for status in _ENDINGS}
            fields |= {f"{plant} plant's score": [_score(row, plant) for row in rows] for plant in PLANTS}
        elif "seeds" in fields:
            fields[f"{column.name} mean"] = [entry.value for entry in each]
            fields[f"{column.name} s.d."] = [entry.spread for entry in each]
        elif column.name == "factor":
            fields["factor"] = [row.combination.factor for row in rows]
        else:
            fields[column.name] = [entry.value for entry in each]
    save_table(list(fields), zip(*fields.values(), strict=True), path)


def _score(row: Row, plant: str) -> float | str | None:
    told = foretold(row, plant)
    return None if told is None else RUNS_AWAY if told.score is None else told.score


def figure_of(results: StudyResults, rows: Sequence[Row], what: str, *, log: bool = False) -> Figure:
    """`what` is one of the pictures among `KINDS`, or the name of a curve."""
    if not any(row.ended for row in rows):
        raise LoopwrightError("No run of this study has ended yet.")
    if what == "samples":
        return sheet_figure(results, rows)
    if what in ("agreement", "frontier"):
        figure = agreement_figure(rows) if what == "agreement" else frontier_figure(results, rows)
    else:
        logged = curve_names(rows)
        if not (names := [name for name in logged if is_under(name, "loss" if what == "losses" else what)]):
            raise LoopwrightError(f"No run of the study has logged {shorten(what)}. {suggest(what, [*KINDS, *logged])}")
        figures = [curves_figure(results, rows, name, log=log) for name in names]
        figure = Figure([chart for one in figures for chart in one.charts], figures[0].caption)
    if not figure.charts:
        raise LoopwrightError(f"No row of the study has anything to draw for {shorten(what)}.")
    return figure


def save_figure(
    figure: Figure, path: Path, progress: Progress = silent, size: tuple[float, float] | None = None
) -> None:
    """A PNG is for a page on screen, and is kept small."""
    if path.suffix.lower() == ".csv":
        save_chart_data(figure.charts, path)
        return
    from loopwright.export.drawing import make_figure, render, save_charts

    (columns, usual), first = paper_size(figure), figure.charts[0]
    if first.bare and first.x.ends and first.y.ends:
        usual = TILE_INCHES * first.x.ends[1] + 0.1, -TILE_INCHES * first.y.ends[0] + 0.1
    if path.suffix.lower() != ".png":
        save_charts(figure.charts, path, progress, columns=columns, size=size or usual)
        return
    progress("Drawing", 0.2)
    picture = render(make_figure(figure.charts, columns, size or usual, DPI))
    if not any(isinstance(item, Picture) and _is_photograph(item) for item in first.items):
        picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    progress("Drawing", 1)
    with replacing(path) as draft:
        picture.save(draft, "PNG", optimize=True, dpi=(DPI, DPI))


def _is_photograph(picture: Picture) -> bool:
    """A palette would spoil images in colour."""
    return picture.pixels.shape[-1] == 3 and bool(np.ptp(picture.pixels, axis=-1).any())
