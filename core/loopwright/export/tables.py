"""Data as CSV. Numbers keep all their digits, and no text can pass for a spreadsheet's formula."""

import contextlib
import csv
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from loopwright.errors import LoopwrightError
from loopwright.export.chart import Area, Chart, Dots, Line, Picture, Scale
from loopwright.files import replacing
from loopwright.progress import Progress, silent
from loopwright.project.run import Run
from loopwright.spreadsheets import plain

_ROWS_AT_ONCE, _MOST_MARKS = 10_000, 3


@contextlib.contextmanager
def _writing(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[Iterable[Any]]], None]]:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(plain, header))
        yield writer.writerows


def save_table(header: Sequence[str], rows: Iterable[Iterable[object]], path: Path) -> None:
    with _writing(path, header) as write:
        write([plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def save_metrics(runs: Sequence[Run], path: Path, progress: Progress = silent, prefix: str = "") -> None:
    """A row for each run and step, as logged. A cell is empty where nothing was, and `nan` where it was not finite."""
    if not (names := [name for run in runs for name in run.names(prefix)]):
        raise LoopwrightError("There is nothing to write: no run has logged this yet.")
    names = list(dict.fromkeys(["seconds", *names]))
    with _writing(path, ["run", "name", "step", *names]) as write:
        for number, run in enumerate(runs):
            series = {name: run.series(name) for name in names}
            logged = [steps for steps, _ in map(run.series, run.names(prefix))]
            steps = functools.reduce(np.union1d, logged, np.zeros(0))
            for start in range(0, len(steps), _ROWS_AT_ONCE):
                progress("Writing the table", (number + start / len(steps)) / len(runs))
                some = steps[start : start + _ROWS_AT_ONCE]
                texts = (itertools.repeat(plain(text)) for text in (run.folder.path.name, run.info.name))
                cells = (_cells(some, *one) for one in series.values())
                write(zip(*texts, some.astype(int).tolist(), *cells, strict=False))


def _cells(wanted: Any, steps: Any, values: Any) -> list[float | None]:
    if not len(steps):
        return [None] * len(wanted)
    places = np.searchsorted(steps, wanted, "right") - 1
    cells = values[places].astype(object)
    cells[steps[places] != wanted] = None
    return list(cells)


def save_chart_data(charts: Sequence[Chart], path: Path) -> None:
    """A column for each curve if all share their x, and otherwise a row for each point."""
    series = [
        (f"{name} ({chart.y.name})" if len(charts) > 1 and chart.y.name not in ("", name) else name, x, y)
        for chart in charts
        for name, x, y in _series(chart)
        if len(x)
    ]
    x_name, y_name = charts[0].x.name or "x", (charts[0].y.name if len(charts) == 1 else "") or "y"
    maps = [item for item in charts[0].items if isinstance(item, Picture) and item.cells]
    if maps and (cells := maps[0].cells):
        rows, across = maps[0].pixels.shape[:2]
        places = np.meshgrid(_centres(maps[0].x, across, charts[0].x), _centres(maps[0].y, rows, charts[0].y))
        table = zip(*(values.ravel().tolist() for values in (*places, *cells.values())), strict=True)
        save_table([x_name, y_name, *cells], table, path)
    elif not series:
        raise LoopwrightError("This plot has no data to write.")
    elif all(np.array_equal(x, series[0][1], equal_nan=True) for _, x, _ in series):
        columns = [series[0][1], *(y for *_, y in series)]
        save_table([x_name, *(name for name, *_ in series)], np.column_stack(columns).tolist(), path)
    else:
        points = ((name, *point) for name, x, y in series for point in zip(x.tolist(), y.tolist(), strict=True))
        save_table(["series", x_name, y_name], points, path)


def _series(chart: Chart) -> Iterator[tuple[str, Any, Any]]:
    """Beside named series, the guides and the dots that mark a place or two on a curve are left out."""
    items = [item for item in chart.items if isinstance(item, Line | Dots | Area)]
    if any(item.name for item in items):
        items = [item for item in items if item.name or not _is_mark(item)]
    for number, item in enumerate(items, 1):
        name = item.name or (chart.y.name if len(items) == 1 else "") or f"series {number}"
        if isinstance(item, Area):
            yield from ((f"{name}, low", item.x, item.low), (f"{name}, high", item.x, item.high))
        else:
            yield name, item.x, item.y


def _is_mark(item: Line | Dots | Area) -> bool:
    return item.is_guide if isinstance(item, Line) else len(item.x) <= _MOST_MARKS


def _centres(ends: tuple[float, float], count: int, scale: Scale) -> list[float]:
    return [float(place) for place in (np.geomspace if scale.log else np.linspace)(*ends, 2 * count + 1)[1::2]]
