"""Finds the table in a text file: its separator, its header and its rows."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loopwright.data.numerals import is_number
from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError

SEPARATORS = "\t;| ,"  # the comma comes last, since it also stands within numbers
SAMPLED = 200
LONGEST_PREAMBLE = 30
NOT_NUMBERS = {"nan", "na", "n/a", "#n/a", "null", "inf", "-inf"}
SUMMARY_WORDS = {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"}


class Row(NamedTuple):
    line: int
    cells: list[str]
    open_ended: bool

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def count_numbers(self) -> int:
        return sum(map(is_number, self.cells))

    def has_values(self) -> bool:
        return any(is_number(cell) or cell.lower() in NOT_NUMBERS for cell in self.cells)


@dataclass(frozen=True)
class Table:
    separator: str
    names: list[str]
    """Empty if there is no header."""
    rows: list[Row]

    def describe_column(self, column: int) -> str:
        name = self.names[column] if column < len(self.names) else ""
        return f"{column + 1} ({name})" if name else str(column + 1)

    def refuse_summary(self) -> None:
        *above, last = self.rows
        for word in last.cells:
            if word.lower().rstrip(":") in SUMMARY_WORDS and not any(word in row.cells for row in above):
                raise LoopwrightError(f"line {last.line} says {shorten(word)}, so it is no point. Remove that row.")

    def number_columns(self) -> list[int]:
        some = self.rows[:SAMPLED]
        columns = [[row.cell(column) for row in some] for column in range(max(len(row.cells) for row in some))]
        return [place for place, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > sum(map(bool, cells))]


def find_column(text: str) -> Table | None:
    """A table of one column, whose decimal commas would otherwise pass for separators."""
    lines = ((number, line.strip().strip(";\t").strip('"')) for number, line in enumerate(text.split("\n"), 1))
    rest = (Row(number, [line], False) for number, line in lines if line and not _is_comment(line))
    rows = list(itertools.islice(rest, LONGEST_PREAMBLE + SAMPLED))
    start = next((place for place, row in enumerate(rows[:LONGEST_PREAMBLE]) if row.has_values()), len(rows))
    names, body = rows[start - 1].cells if 0 < start < len(rows) else [], rows[start:]
    if 2 * sum(row.has_values() for row in body[:SAMPLED]) <= len(body[:SAMPLED]) or set("".join(names)) & set(",;|\t"):
        return None
    body += rest
    return Table("," if any("." in row.cells[0] for row in body) else ";", names, body)


def find_table(text: str, header: str, advice: str) -> Table:
    """Titles above the header, empty rows, `#` comments and repeats of the header are passed over."""
    lines = text.split("\n")
    uncommented = ["" if _is_comment(line) else line for line in lines]
    sample = [line for line in uncommented if line.strip()][:SAMPLED]
    separator = max(SEPARATORS, key=lambda separator: _count_number_rows(sample, separator))
    rows = list(_split(uncommented, separator))
    if rows and rows[-1].open_ended:
        raise LoopwrightError(f"line {rows[-1].line} opens a quotation mark that is never closed.")
    start = _first_of_body(rows, advice)
    above, first = rows[:start], rows[start]
    if not above:  # NumPy writes its header as a comment
        comments = _split([line.lstrip("# ") for line in lines[: first.line - 1]], separator)
        above = [row for row in comments if len(row.cells) == len(first.cells) and not row.count_numbers()]
    names = _header_among(above) if header != "no" else []
    if not names and header == "yes":
        names, start = first.cells, start + 1
    body = [row for row in rows[start:] if row.cells != names or first.cells == names]
    if not body:
        raise LoopwrightError("there are no rows below the header.")
    if not names and header == "auto":
        _refuse_numbered_header(body)
    _check_widths(body, names)
    return Table(separator, names, body)


def _first_of_body(rows: Sequence[Row], advice: str) -> int:
    """Lines such as `Exported,2024,5` above a header are not data. A faulty first row of data is no title."""
    top = 0
    for place, row in enumerate(rows[:LONGEST_PREAMBLE]):
        if len(row.cells) > 1 and not row.has_values():
            top = place if any(below.count_numbers() > 1 for below in rows[place : place + SAMPLED]) else 0
            break
        if row.count_numbers() == len(row.cells):
            break
    start = next((place for place in range(top, len(rows)) if rows[place].count_numbers() > 1), None)
    if start is None:
        raise LoopwrightError(f"no line holds two numbers. {advice}")
    while start and rows[start - 1].has_values():
        start -= 1
    return start


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not line.lstrip()[1:2].isupper()  # not a spreadsheet's #N/A


def _split(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything, without their trailing empty cells."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            cells = [*map(str.strip, cells)]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(start, cells, reader.line_num > len(lines))
            start = reader.line_num + 1
    except csv.Error as error:
        raise LoopwrightError(f"line {start} is no row of a table ({error}). Is a quotation mark left open?") from None


def _count_number_rows(lines: Sequence[str], separator: str) -> int:
    return sum(row.count_numbers() > 1 for row in _split(lines, separator))


def _header_among(rows: Sequence[Row]) -> list[str]:
    """The last row of two or more cells, unless it gives the units of the one above. A single cell is a title."""
    wide = [row.cells for row in rows if len(row.cells) > 1] or [[]]
    last, above = wide[-1], wide[-2:][0]
    is_units = any(re.fullmatch(r"[-–]|\[.*\]|\(.*\)", cell) for cell in last)
    return above if is_units and len(above) >= len(last) else last


def _refuse_numbered_header(rows: Sequence[Row]) -> None:
    """pandas names columns 0, 1, …, which would pass for a point."""
    first = [cell for cell in rows[0].cells if cell]
    whole = [all(cell.lstrip("-").isdigit() for cell in row.cells) for row in rows[1:SAMPLED]]
    if first == [str(number) for number in range(len(first))] and not any(whole):
        raise LoopwrightError(
            f"line {rows[0].line} holds {', '.join(first)}, which may be values or the columns' names. "
            "Set 'header' to yes or no."
        )


def _check_widths(rows: Sequence[Row], names: Sequence[str]) -> None:
    """A decimal comma among separating commas shifts the cells after it."""
    width = len(names) or sorted(len(row.cells) for row in rows)[len(rows) // 2]
    for row in rows:
        if len(row.cells) > width and any(map(is_number, row.cells[width:])):
            raise LoopwrightError(
                f"line {row.line} has {len(row.cells)} values, but the table has {width} columns. Give each column a "
                "name, and if numbers have decimal commas, save the table with semicolons between them."
            )
