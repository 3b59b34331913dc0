"""A tile of samples for each row of a study, the same in the window, in the report and on paper."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from loopwright.errors import LoopwrightError
from loopwright.export.chart import BLUE, GREY, INK, RED, Chart, Dots, Line, Note, Picture, Scale, Shape
from loopwright.export.samples import passage_text, samples_chart
from loopwright.project.run import Arrays, Run
from loopwright.project.run_folder import RunFolder, Status, read_arrays
from loopwright.study.charts import Figure, best_first, by_model, group_title, name_within_group
from loopwright.study.records import Cell, Outcome
from loopwright.study.results import Row, StudyResults, choice_at
from loopwright.study.table import describe_runs

IMAGES, SIDE, MOST_TILES, MOST_ACROSS = 36, 192, 60, 7
TILE_INCHES = 1.3
SHEET_METHOD = (
    "The last samples of each row's first seed that ran to its end or, where the row has an α, those that α picks. "
    "Among points, grey is real data and red is hallucinated; those outside the frame lie on its edge. Translations "
    "stand as source, translation and reconstruction, in both directions. Text is untilted."
)
_UNREADABLE = LoopwrightError, OSError, KeyError, IndexError, ValueError, TypeError


class Tile(NamedTuple):
    caption: str
    cell: Cell | None = None
    picture: Image.Image | None = None
    text: str = ""
    """What the model wrote, or why there is nothing to show."""
    is_problem: bool = False


def tile_of(results: StudyResults, row: Row, recolour: Callable[[str], str] = str) -> Tile:
    ended = [(cell, outcome) for cell, outcome in zip(row.cells, row.outcomes, strict=True) if outcome]
    if not ended:
        return Tile(describe_runs(row), text="No run has ended yet.")
    cell, outcome = min(ended, key=lambda pair: (pair[1].status is not Status.DONE, pair[1].status is Status.FAILED))
    if outcome.status is not Status.DONE:
        text = f"Diverged after step {outcome.steps:,}." if outcome.status is Status.DIVERGED else "Failed."
        return Tile(describe_runs(row), cell, text=text, is_problem=True)
    lost = [f"{count} {status}" for status, count in row.counts().items() if status is not Status.DONE]
    tile = Tile(f"seed {cell.seed}" + f" ({', '.join(lost)})" * bool(lost), cell)
    if outcome.sample_step is None:
        return tile._replace(text="This model has no samples.")
    try:
        run, arrays = _read(results.folder.run(cell.run), outcome, outcome.sample_step, row.combination.alpha)
        if "passage" in arrays:
            return tile._replace(text=passage_text(arrays))
        return tile._replace(picture=_picture(samples_chart(run, outcome.sample_step, arrays), recolour))
    except _UNREADABLE:  # a study may be passed on without its runs
        return tile._replace(text="Its samples cannot be read.")


def _read(folder: RunFolder, outcome: Outcome, step: int, alpha: float | None) -> tuple[Run | None, Arrays]:
    """The run's log is read only where the samples need it."""
    folder.check_contained()
    if alpha is not None and outcome.choices and not outcome.measure:
        arrays = Run(folder.path, whole=False).chosen_samples(choice_at(outcome, alpha))
    else:
        arrays = read_arrays(folder.samples_file(step))
    if "images" in arrays:
        arrays = {"images": arrays["images"][:IMAGES]}
    return Run(folder.path) if "field" in arrays else None, arrays


def _picture(chart: Chart, recolour: Callable[[str], str]) -> Image.Image:
    """Points are set pixel by pixel on a clear ground, since a sheet has a hundred thousand of them."""
    if isinstance(first := chart.items[0], Picture):
        return Image.fromarray(first.pixels[::-1])
    side, across, up = 2 * SIDE, chart.x.ends or (0, 1), chart.y.ends or (0, 1)
    pixels = np.zeros((side, side, 4), np.uint8)
    for item in chart.items:
        assert isinstance(item, Dots | Line)
        x, y = np.interp(item.x, across, (0, side)), np.interp(item.y, up, (side, 0))
        if isinstance(item, Line):
            drawn = Image.fromarray(pixels)
            ImageDraw.Draw(drawn).line(np.nan_to_num(np.c_[x, y]).ravel().tolist(), recolour(BLUE), 2)
            pixels = np.array(drawn)
            continue
        reach = round(item.size)
        colour = f"{GREY}60" if item.name == "real" else f"{recolour(item.fill)}ff"
        places = np.c_[y, x][np.isfinite(x + y)].clip(reach, side - reach - 1).astype(int)
        for offset in np.argwhere(np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach) - reach:
            pixels[*(places + offset).T] = ImageColor.getrgb(colour)
    return Image.fromarray(pixels).reduce(2)


def sheet_groups(results: StudyResults, rows: Sequence[Row]) -> tuple[dict[str, list[tuple[str, Tile]]], str]:
    """Named tiles by the title of their group, and the caption."""
    groups: dict[str, list[tuple[str, Tile]]] = {}
    for own in by_model(rows).values():
        best = set(map(id, best_first(own)[:MOST_TILES]))
        for row in (row for row in own if id(row) in best):
            named = name_within_group(results, row.combination), tile_of(results, row)
            groups.setdefault(group_title(results, row.combination), []).append(named)
    count = sum(map(len, groups.values()))
    return groups, SHEET_METHOD + f" Only the best {count} of {len(rows):,} rows are shown." * (count < len(rows))


def tiles_across(count: int) -> int:
    """So that the lines come out even."""
    return math.ceil(count / math.ceil(count / MOST_ACROSS))


def sheet_figure(results: StudyResults, rows: Sequence[Row]) -> Figure:
    """One chart, whose unit is the room for a tile."""
    groups, caption = sheet_groups(results, rows)
    across, top = max(tiles_across(len(tiles)) for tiles in groups.values()), 0.0
    chart = Chart(square=True, bare=True)
    for title, tiles in groups.items():
        chart.items.append(Note(0, top, _wrapped(title, 20 * across, 1), anchor=(0, 0)))
        top -= 0.16
        for start in range(0, len(tiles), across):
            names = [_wrapped(name, 19, 3) for name, _ in tiles[start : start + across]]
            top -= 0.06 + 0.11 * max(name.count("\n") + 1 for name in names)
            for left, (name, (_, tile)) in enumerate(zip(names, tiles[start:], strict=False)):
                chart.items.append(Note(left + 0.5, top - 0.02, name, anchor=(0.5, 1)))
                chart.items.append(Note(left + 0.5, top - 0.93, _wrapped(tile.caption, 21, 1), GREY, (0.5, 0)))
                chart.items += _tile_items(tile, left + 0.03, top, 0.94)
            top -= 1.1
    chart.x, chart.y = Scale(ends=(0, across)), Scale(ends=(top, 0))
    return Figure([chart], caption)


def _tile_items(tile: Tile, left: float, top: float, side: float) -> list[Picture | Shape | Note]:
    ground = Shape(left + side * np.array([0, 1, 1, 0]), top - side * np.array([0, 0, 1, 1]), "#f3f4f6")
    if tile.picture is None:
        text = _wrapped(tile.text, 18, 8)
        return [ground, Note(left + side / 2, top - side / 2, text, RED if tile.is_problem else INK)]
    width, height = (side * length / max(tile.picture.size) for length in tile.picture.size)
    return [ground, Picture(np.asarray(tile.picture)[::-1], (left, left + width), (top - height, top))]


def _wrapped(text: str, letters: int, lines: int) -> str:
    return textwrap.fill(text, letters, max_lines=lines, placeholder="…")
