"""The ticked runs as a table: the parameters that differ, and the results."""

import math
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from loopwright.export.results import Cell, results_table
from loopwright.project.run import LAST_STEPS, Run, is_under
from loopwright_app import theme
from loopwright_app.readouts import ABSENT, measures_of
from loopwright_app.runs.library import RunLibrary
from loopwright_app.widgets import style_table, tooltip

WIDEST = 260


class _Order(NamedTuple):
    column: int = -1
    falling: bool = False


class RunTable(QTableWidget):
    """A click on a heading sorts by it, and one on a row selects its run."""

    def __init__(self, library: RunLibrary) -> None:
        super().__init__()
        self._library, self._order = library, _Order()
        self._runs: list[Run] = []
        self.over_seeds = False
        self.setAccessibleName("Parameters that differ, and results")
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        style_table(self, row_padding=8)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.sectionClicked.connect(self._sort_by)
        self.currentCellChanged.connect(self._select)

    def _sort_by(self, column: int) -> None:
        self._order = _Order(column, self._order == _Order(column, False))
        self.redraw()

    def _select(self, row: int) -> None:
        if row >= 0:
            self._library.select(self._runs[row])

    def redraw(self) -> None:
        table, (sorter, falling) = results_table(self._library.visible(), self.over_seeds), self._order
        rows = list(zip(table.groups, table.rows, strict=True))
        if 0 <= sorter < len(table.header):
            rows.sort(key=lambda row: _rank(row[1][sorter], falling), reverse=falling)
        self._runs = [group[0] for group, _ in rows]
        with QSignalBlocker(self):
            self.setRowCount(len(rows))
            self.setColumnCount(len(table.header))
            arrows = {sorter: " ▾" if falling else " ▴"}
            self.setHorizontalHeaderLabels([name + arrows.get(place, "") for place, name in enumerate(table.header)])
            for column, name in enumerate(table.header):
                if heading_item := self.horizontalHeaderItem(column):
                    heading_item.setToolTip(tooltip(f"{self._method(name)} Click to sort.".strip()))
            for row, (group, cells) in enumerate(rows):
                for column, cell in enumerate(cells):
                    self._fill(row, column, cell, group[0])
                if self._library.selected in group and row != self.currentRow():
                    self.selectRow(row)
        for column in range(self.columnCount()):
            heading = QFontMetrics(theme.small_font()).horizontalAdvance(f"{table.header[column]} ▾")
            wanted = max(self.sizeHintForColumn(column), heading)
            self.setColumnWidth(column, min(wanted + 10, WIDEST))

    def _method(self, name: str) -> str:
        if measure := measures_of(self._library.leading_truth).get(name):
            return f"{measure.method} As last measured."
        return f"The mean of the last {LAST_STEPS} steps." if is_under(name, "loss") else ""

    def _fill(self, row: int, column: int, cell: Cell, run: Run) -> None:
        if (item := self.item(row, column)) is None:
            self.setItem(row, column, item := QTableWidgetItem())
        if item.text() != (text := " ".join(cell.text.split()) or ABSENT):
            item.setText(text)
            item.setToolTip(tooltip(cell.text))
        if column == 0:
            item.setIcon(theme.icon("mdi6.circle", self._library.colour(run)))


def _rank(cell: Cell, falling: bool) -> tuple[bool, float, str]:
    """What has no number stands last, either way."""
    is_number = isinstance(cell.value, int | float) and not math.isnan(cell.value)
    return is_number == falling, cell.value if is_number else 0, cell.text.casefold()
