"""Reads points from two columns of a table, and refuses to guess where it could be read in two ways."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loopwright.data.numerals import NOTATIONS, is_number
from loopwright.data.table import Table, find_table
from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError

LARGEST = float(np.finfo(np.float32).max)

Cell = tuple[int, str]  # its line, and its text


class Points(NamedTuple):
    values: NDArray[np.float64]  # (count, 2)
    columns: str  # which were read


def read_points(path: Path, wanted: tuple[str, str], header: str, decimal: str) -> Points:
    """`wanted` names or numbers the columns, and may be blank."""
    try:
        return _parse(path.read_text("utf-8-sig", "replace"), wanted, header, decimal)
    except OSError as error:
        raise LoopwrightError(f"Cannot read {path}: {error.strerror}.") from None
    except LoopwrightError as error:
        raise LoopwrightError(f"{path}: {error}") from None


@functools.lru_cache(maxsize=1)
def _parse(text: str, wanted: tuple[str, str], header: str, decimal: str) -> Points:
    if "\0" in text:
        raise LoopwrightError("it is not UTF-8 text. Save it as 'CSV UTF-8'.")
    table = find_table(text, header, "Save the points as a table with a column for x and for y.")
    columns = _choose_columns(table, wanted)
    table.refuse_summary()
    cells = [(row.line, row.cell(column)) for row in table.rows for column in columns]
    values = read_numbers([text for _, text in cells], [line for line, _ in cells], decimal, table.separator).reshape(
        -1, 2
    )
    values.flags.writeable = False  # it is cached
    return Points(values, " and ".join(map(table.describe_column, columns)))


def _choose_columns(table: Table, wanted: tuple[str, str]) -> list[int]:
    names = [name.casefold() for name in table.names]
    numbers = [
        column for column in table.number_columns() if names[column : column + 1] != [""]
    ]  # a row index has no name
    listed = ", ".join(map(table.describe_column, numbers))
    if not any(wanted):
        if names.count("x") == names.count("y") == 1:
            return [names.index("x"), names.index("y")]
        if len(numbers) == 2:
            return numbers
    if not all(wanted):
        raise LoopwrightError(f"the columns of numbers are {listed or 'none'}. Set both 'x' and 'y' to choose two.")

    def find(choice: str) -> int:
        if names.count(choice.casefold()) == 1:
            return names.index(choice.casefold())
        if choice.isdecimal() and 0 < int(choice) <= max(len(row.cells) for row in table.rows):
            return int(choice) - 1
        how_many = "more than one" if choice.casefold() in names else "no"
        raise LoopwrightError(f"there is {how_many} column {shorten(choice)}. The columns of numbers are {listed}.")

    return [find(choice.strip()) for choice in wanted]


def read_numbers(
    texts: Sequence[str], lines: Sequence[int], decimal: str, separator: str, largest: float = LARGEST
) -> NDArray[np.float64]:
    """One notation has to fit every text. Each has its line, for an error to name."""
    readings: dict[str, NDArray[np.float64]] = {}
    misfits: dict[str, Cell] = {}
    for name in NOTATIONS if decimal == "auto" else [decimal]:
        if (found := NOTATIONS[name].read_all(texts)) is not None and np.abs(found).max(initial=0) <= largest:
            readings[name] = found
            continue
        values = []
        for line, text in zip(lines, texts, strict=True):
            if (value := NOTATIONS[name].read(text)) is None or abs(value) > largest:
                if value is not None or not is_number(text):
                    fault = f"{shorten(text)} is not a usable number" if text else "a value is missing"
                    raise LoopwrightError(f"on line {line}, {fault}. Correct it, or remove the row.")
                misfits[name] = line, text
                break
            values.append(value)
        else:
            readings[name] = np.array(values)
    if not readings:
        faults = (f"{shorten(text)} on line {line} has no decimal {name}" for name, (line, text) in misfits.items())
        raise LoopwrightError(f"{', and '.join(faults)}. Write all numbers alike, and set 'decimal' to match.")
    if len(readings) > 1 and not np.array_equal(readings["point"], readings["comma"]):
        for line, text, with_point, with_comma in zip(lines, texts, *readings.values(), strict=True):
            if with_point != with_comma and (separator != "," or "," in text):  # between commas, 1.234 is plain
                raise LoopwrightError(
                    f"on line {line}, {shorten(text)} may be {with_point:g} or {with_comma:g}. "
                    "Set 'decimal' to point or comma."
                )
    return next(iter(readings.values()))
