"""Tables of 7 × 7 rules: those to edit, and the one that shows how much each rule fires."""

import functools

import numpy as np
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTableWidget, QTableWidgetItem

from loopwright.diagram.netlist import Floats
from loopwright.fuzzy.rules import NO_RULE, TERMS
from loopwright_app import theme
from loopwright_app.analysis.term_editor import MIDDLE, term_colour
from loopwright_app.widgets import tooltip

_SIZES = (
    "Negative big",
    "Negative medium",
    "Negative small",
    "Zero",
    "Positive small",
    "Positive medium",
    "Positive big",
)
ENTRIES = dict(zip(TERMS, _SIZES, strict=True)) | {NO_RULE: "No rule"}
BUSY = 0.05
"""A rule with this share of the firing is set in bold."""
_KEYS = {str(number): term for number, term in enumerate((NO_RULE, *TERMS))}


class Grid(QTableWidget):
    def __init__(self, name: str) -> None:
        super().__init__(len(TERMS), len(TERMS))
        self.setAccessibleName(name)
        self.setHorizontalHeaderLabels(TERMS)
        self.setVerticalHeaderLabels(TERMS)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setFrameShape(QTableWidget.Shape.NoFrame)
        self.setStyleSheet("QTableCornerButton::section { background: transparent; border: none; }")
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setWordWrap(False)
        self.setFont(theme.small_font())
        self.setMinimumSize(200, 140)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setMinimumSectionSize(14)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setHighlightSections(False)
        self.cells = {cell: QTableWidgetItem() for cell in np.ndindex(len(TERMS), len(TERMS))}
        for (row, column), item in self.cells.items():
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            self.setItem(row, column, item)


class RuleTable(Grid):
    proposed = Signal(object)
    """New entries, by row and column."""

    def __init__(self, gain: str) -> None:
        super().__init__(f"Rules for {gain}")
        self.setToolTip(
            tooltip(
                f"If e is the row's term and ec the column's, {gain} is the entry.\nSelect cells, then click a term "
                "above or type 1 to 7. + and − step through the terms, and Delete leaves a rule out."
            )
        )
        self._shown: object = None
        self.cellDoubleClicked.connect(self._offer_at_cell)

    def show_rules(self, table: list[list[str]], shares: Floats) -> None:
        if self._shown == (shown := (table, (shares >= BUSY).tolist(), theme.is_light)):
            return
        self._shown, font = shown, theme.small_font()
        for (row, column), item in self.cells.items():
            term = table[row][column]
            index = MIDDLE if term == NO_RULE else TERMS.index(term)
            font.setBold(bool(shares[row, column] >= BUSY))
            item.setText(term)
            item.setFont(font)
            item.setBackground(theme.faded(term_colour(index), 0.17 * abs(index - MIDDLE)))

    def enter(self, term: str) -> None:
        self.proposed.emit({(item.row(), item.column()): term for item in self.selectedItems()})

    def _step(self, way: int) -> None:
        def after(term: str) -> str:
            return TERMS[MIDDLE if term == NO_RULE else min(max(TERMS.index(term) + way, 0), len(TERMS) - 1)]

        self.proposed.emit({(item.row(), item.column()): after(item.text()) for item in self.selectedItems()})

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in _KEYS:
            self.enter(_KEYS[event.text()])
        elif event.text() in ("+", "=", "-"):
            self._step(-1 if event.text() == "-" else 1)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.enter(NO_RULE)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._offer_at_cell()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._offer(event.globalPos())

    def _offer_at_cell(self) -> None:
        self._offer(self.viewport().mapToGlobal(self.visualRect(self.currentIndex()).bottomLeft()))

    def _offer(self, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for term, meaning in ENTRIES.items():
            menu.addAction(f"{term}\t{meaning}", functools.partial(self.enter, term))
        menu.popup(place)


class FiringTable(Grid):
    def __init__(self) -> None:
        super().__init__("Firing of the rules")
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setToolTip(tooltip("Each rule's share of the firing, in percent. Rows are e and columns ec."))

    def show_shares(self, shares: Floats) -> None:
        for cell, item in self.cells.items():
            item.setText(f"{100 * shares[cell]:.0f}" if shares[cell] >= 0.005 else "·" if shares[cell] else "")
            item.setBackground(
                theme.faded(theme.GREEN, 0.05 + 0.6 * float(np.sqrt(shares[cell] / (shares.max() or 1))))
            )
