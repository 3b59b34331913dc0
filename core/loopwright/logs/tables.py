"""Reads the curves of a CSV table."""

import itertools
import math
import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopwright.data.numerals import is_number
from loopwright.data.point_table import read_numbers
from loopwright.data.table import NOT_NUMBERS, SAMPLED, Table, find_column, find_table
from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError
from loopwright.logs.log import Log, Reading, is_loss, words_of
from loopwright.logs.steps import merged, untangle

# By the last word of a column's name. Of the counters, the finest comes first.
_COUNTERS = ("step", "iteration", "iter", "itr", "it", "update", "batch", "epoch")
_COUNTER_WORDS = {"global", "train", "training", "trainer", "total", "num", "number", "no", "idx", "index"}
_CLOCKS = {"wall time", "walltime", "time", "time s", "timestamp", "runtime", "seconds", "elapsed", "elapsed time"}
_GROUPS = {"run", "tag", "metric", "key", "name", "variable", "phase", "split", "mode", "seed"}
_BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "null", "none"}
_NOT_FINITE = (NOT_NUMBERS | {"-nan", "+inf", "infinity", "-infinity", "#num!", "#div/0!"}) - _BLANKS
_KINDS = dict.fromkeys(_BLANKS, 0) | dict.fromkeys(_NOT_FINITE, 1)


def read_table(log: Log, reading: Reading) -> None:
    text = log.path.read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise LoopwrightError("it is neither UTF-8 text nor named as an event file. Save a table as 'CSV UTF-8'.")
    table = find_column(text) or find_table(text, reading.header, "Save a table with a column for each loss.")
    table.refuse_summary()
    names = _names(table, log)
    plain = {column: " ".join(words_of(name)) for column, name in names.items()}
    groups = [column for column in names if plain[column] in _GROUPS]
    columns = [column for column in names if column not in groups and _holds_numbers(table, column, names[column])]
    values, filled = _numbers(table, columns, reading.decimal)
    counters = _counters(names, values, filled)
    clocks = [column for column in columns if plain[column] in _CLOCKS]
    curves = [column for column in columns if column not in counters + clocks and filled[column].any()]
    if not curves:
        raise LoopwrightError("it has no column of numbers besides the steps and the time.")
    steps = _steps(table, names, counters, values, log)

    members = defaultdict(list)
    for place, row in enumerate(table.rows):
        members[tuple(map(row.cell, groups))].append(place)
    telling = [index for index in range(len(groups)) if len({key[index] for key in members}) > 1]
    for key, rows in members.items():
        kept, counted = untangle(np.arange(1.0, len(rows) + 1) if steps is None else steps[rows], reading.restarts, log)
        places = np.array(rows)[kept]
        for column in curves:
            parts = [key[index] for index in (range(len(key)) if plain[column] == "value" else telling)]
            own = [] if plain[column] == "value" else [names[column]]
            if (has := filled[column][places]).any():
                name = "/".join(filter(None, parts + own)) or log.name
                log.curves[name] = merged(counted[has], values[column][places][has], log)
        if clocks and len(members) == 1:
            log.time(counted, values[clocks[0]][places])


def _names(table: Table, log: Log) -> dict[int, str]:
    """By column. A first one without a name is a row index, as pandas writes it."""
    if not table.names:
        log.note("The table has no header, so its columns go by their numbers.")
    width = len(table.names) or max(len(row.cells) for row in table.rows)
    names: dict[int, str] = {}
    for column in range(width):
        name = " ".join(table.names[column].split()) if table.names else ""
        if column == 0 and width > 1 and table.names and re.fullmatch("(Unnamed: 0)?", name):
            name = "index"
        names[column] = name if name and name not in names.values() else f"{name or 'column'} {column + 1}"
    return names


def _holds_numbers(table: Table, column: int, name: str) -> bool:
    """A loss or a counter is held to it, so that a fault in one is told and does not hide the column."""
    written = (cell for row in table.rows if (cell := row.cell(column)).lower() not in _KINDS)
    cells = list(itertools.islice(written, SAMPLED))
    count = sum(map(is_number, cells))
    is_wanted = is_loss(name) or _counter_rank(name) is not None
    return 2 * count > len(cells) or (is_wanted and any(re.search(r"\d[.,/]\d|^\d", cell) for cell in cells))


def _numbers(table: Table, columns: list[int], decimal: str) -> tuple[dict[int, Floats], dict[int, NDArray[np.bool_]]]:
    """Each column's values, and which rows have one. A logged NaN is a value."""
    texts = [row.cell(column) for row in table.rows for column in columns]
    kinds = np.fromiter((_KINDS.get(text.lower(), 2) for text in texts), np.int8).reshape(len(table.rows), len(columns))
    filled, finite = kinds > 0, kinds > 1
    lines: Any = np.array([row.line for row in table.rows]).repeat(finite.sum(axis=1))
    texts, values = list(itertools.compress(texts, finite.ravel().tolist())), np.full(kinds.shape, np.nan)
    values[finite] = read_numbers(texts, lines, decimal, table.separator, math.inf)
    return dict(zip(columns, values.T, strict=True)), dict(zip(columns, filled.T, strict=True))


def _counter_rank(name: str) -> int | None:
    words = [word.removesuffix("s").removesuffix("e") for word in words_of(name) if word not in _COUNTER_WORDS]
    stems = [counter.removesuffix("e") for counter in _COUNTERS]
    if not words:
        return len(stems) if name.lower() in ("index", "idx", "#") else None
    return stems.index(words[0]) if len(words) == 1 and words[0] in stems else None


def _counters(names: dict[int, str], values: dict[int, Floats], filled: dict[int, NDArray[np.bool_]]) -> list[int]:
    """The columns that count, the best first. Without a telling name, a first column of rising whole numbers does."""
    ranks = {column: rank for column in values if (rank := _counter_rank(names[column])) is not None}
    if ranks:
        return sorted(ranks, key=lambda column: (np.ptp(np.nan_to_num(values[column])) == 0, ranks[column]))
    first = values.get(0)
    if first is None or len(values) == 1 or is_loss(names[0]) or not filled[0].all() or (first % 1).any():
        return []
    return [0] if (np.diff(first) > 0).mean() > 0.5 else []


def _steps(
    table: Table, names: dict[int, str], counters: list[int], values: dict[int, Floats], log: Log
) -> Floats | None:
    if not counters or not np.diff(values[counters[0]]).any():  # such as a batch size
        log.note("No column counts the steps, so each row is taken as one.")
        return None
    steps, name = values[counters[0]], names[counters[0]]
    if (missing := np.flatnonzero(np.isnan(steps))).size:
        row = table.rows[missing[0]]
        raise LoopwrightError(f"line {row.line} has no {name}. Fill it in, or remove the row.")
    if (steps % 1).any():
        log.note(f"The column {shorten(name)} has fractions, so each row is taken as one step.")
        return None
    if "step" not in name.lower():
        log.note(f"Steps are counted by the column {shorten(name)}.")
    return steps
