"""A study's rows as a table, with a mark for each seed's run. Only the entries on show are worked out."""

import functools
import itertools
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSignalBlocker,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QFontMetrics, QHelpEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QToolTip,
)

from loopwright.project.run_folder import Status
from loopwright.study.records import Cell
from loopwright.study.results import WAITING, Row
from loopwright.study.table import RUNS, Column, columns_of, describe_ending, entry_of
from loopwright_app import theme
from loopwright_app.readouts import ABSENT
from loopwright_app.studies.follower import Follower
from loopwright_app.widgets import style_table, tooltip

MARK, MOST_MARKS, MOST_LISTED, WIDEST, PADDING, ROWS_MEASURED = 16, 10, 50, 240, 6, 30
_MARKS: dict[str, tuple[str, str]] = {
    Status.DONE: ("mdi6.check-circle", theme.GREEN),
    Status.DIVERGED: ("mdi6.trending-up", theme.ORANGE),
    Status.FAILED: ("mdi6.close-circle", theme.RED),
    WAITING: ("mdi6.circle-outline", theme.FAINT),
}
_Index = QModelIndex | QPersistentModelIndex
_DISPLAY, _TOOLTIP = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.ToolTipRole)
_ROOT = QModelIndex()
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: list[Column] = []
        self.rows: list[Row] = []
        """In the order in which they are shown."""
        self.sorter, self.is_falling = "", False

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.columns)

    def text(self, row: int, column: int) -> str:
        return " ".join(entry_of(self.rows[row], self.columns[column]).text.split()) or ABSENT

    def data(self, index: _Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TOOLTIP):
            return None
        text = self.text(index.row(), index.column())
        return text if role == _DISPLAY else tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TOOLTIP) or orientation is Qt.Orientation.Vertical or section >= len(self.columns):
            return None
        column = self.columns[section]
        arrow = (" ▾" if self.is_falling else " ▴") * (column.name == self.sorter)
        return column.title + arrow if role == _DISPLAY else tooltip(f"{column.meaning} Click to sort.".strip())

    def in_order(self, rows: list[Row], columns: list[Column]) -> list[Row]:
        """What has no number stands last, either way."""
        if (column := next((one for one in columns if one.name == self.sorter), None)) is None:
            return rows

        def rank(row: Row) -> tuple[bool, float, str]:
            if spread := column.is_number and row.figures().get(column.name):
                return self.is_falling, spread.mean, ""
            text, value, _ = entry_of(row, column)
            try:
                return self.is_falling, float(value.removeprefix("×") if isinstance(value, str) else value), ""
            except (TypeError, ValueError):
                return not self.is_falling, 0, text.casefold()

        return sorted(rows, key=rank, reverse=self.is_falling)


class _Delegate(QStyledItemDelegate):
    """Paints each entry itself, which spares it the seven questions that Qt would put to the model."""

    def __init__(self, table: "StudyTable") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        table, place, column, rect = self._table, index.row(), index.column(), option.rect
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, QColor(theme.blend(theme.PANEL, theme.BLUE, 0.25)))
        rect = rect.adjusted(4, 0, -2, 0)
        if table.shown.columns[column] is RUNS:
            cells = table.shown.rows[place].cells
            for cell in cells[:MOST_MARKS]:
                icon, colour = table.mark_of(cell)
                theme.icon(icon, colour).paint(painter, QRect(rect.left(), rect.center().y() - 6, 14, 14))
                rect.setLeft(rect.left() + MARK)
            text = f"+{len(cells) - MOST_MARKS}" * (len(cells) > MOST_MARKS)
        else:
            text = option.fontMetrics.elidedText(
                table.shown.text(place, column), Qt.TextElideMode.ElideRight, rect.width()
            )
        painter.setPen(QColor(theme.TEXT))
        painter.drawText(rect, _LEFT, text)


class StudyTable(QTableView):
    """A click on a mark opens that seed's run. A double click on a row, or Enter, opens its first."""

    opened = Signal(Cell)
    picked = Signal()

    def __init__(self, follower: Follower) -> None:
        super().__init__()
        self._follower, self.shown = follower, _Model(self)
        self.setModel(self.shown)
        self.setItemDelegate(_Delegate(self))
        self.setAccessibleName("The study's results")
        style_table(self, row_padding=6)
        self.setMouseTracking(True)
        header = self.horizontalHeader()
        header.setSelectionModel(QItemSelectionModel(self.shown, self))  # or it asks every row if it is selected
        header.sectionPressed.disconnect()
        header.sectionClicked.connect(self.sort_by)
        self.selectionModel().selectionChanged.connect(self.picked)
        follower.changed.connect(self._redraw)
        follower.progressed.connect(self.viewport().update)

    def picked_rows(self) -> list[Row]:
        """As the study orders them."""
        selection = self.selectionModel().selection()
        parts = map(selection.at, range(selection.count()))
        places = {place for part in parts for place in range(part.top(), part.bottom() + 1)}
        chosen = {id(self.shown.rows[place].combination) for place in places}
        return [row for row in self._follower.rows if id(row.combination) in chosen]

    def sort_by(self, place: int) -> None:
        name = self.shown.columns[place].name
        self.shown.sorter, self.shown.is_falling = name, (name, False) == (self.shown.sorter, self.shown.is_falling)
        self._redraw()
        self.horizontalHeader().viewport().update()

    def _redraw(self) -> None:
        model, results, rows = self.shown, self._follower.results, self._follower.rows
        columns = columns_of(results, rows) if results else []
        chosen, current = self.picked_rows(), self.currentIndex().row()
        focus = model.rows[current].combination if current >= 0 else None
        is_same_shape = columns == model.columns and len(rows) == len(model.rows)
        with QSignalBlocker(self.selectionModel()):
            if not is_same_shape:
                model.beginResetModel()
            model.columns, model.rows = columns, model.in_order(rows, columns)
            if not is_same_shape:
                model.endResetModel()
            self._select(chosen, focus)
        self._fit()
        self.viewport().update()

    def _select(self, rows: list[Row], focus: object) -> None:
        """The selection stays with its rows as they move."""
        model, chosen, selection = self.shown, set(map(id, rows)), QItemSelection()
        for is_chosen, stretch in itertools.groupby(enumerate(model.rows), lambda pair: id(pair[1]) in chosen):
            if is_chosen:
                places = [place for place, _ in stretch]
                selection.select(model.index(places[0], 0), model.index(places[-1], len(model.columns) - 1))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        for place in (place for place, row in enumerate(model.rows) if row.combination is focus):
            self.selectionModel().setCurrentIndex(model.index(place, 0), QItemSelectionModel.SelectionFlag.NoUpdate)

    def _fit(self) -> None:
        """By a sample of the rows."""
        model, words, heading = self.shown, self.fontMetrics(), QFontMetrics(theme.small_font())
        sample = range(0, len(model.rows), max(len(model.rows) // ROWS_MEASURED, 1))
        for place, column in enumerate(model.columns):
            widths = [heading.horizontalAdvance(f"{column.title} ▾")]
            if column is RUNS:
                count = max((len(row.cells) for row in model.rows[:1]), default=0)
                widths.append(MARK * min(count, MOST_MARKS) + 36 * (count > MOST_MARKS))
            else:
                widths += [words.horizontalAdvance(model.text(row, place)) for row in sample]
            self.setColumnWidth(place, min(max(widths) + 2 * PADDING, WIDEST))

    def mark_of(self, cell: Cell) -> tuple[str, str]:
        """Its icon and colour. That of a run in progress fills by eighths."""
        results = self._follower.results
        if results and results.activity and results.status_of(cell) == Status.RUNNING:
            return f"mdi6.circle-slice-{min(max(round(8 * results.activity.running[cell.run]), 1), 8)}", theme.BLUE
        return _MARKS.get(results.status_of(cell) if results else WAITING, _MARKS[WAITING])

    def describe(self, cell: Cell) -> str:
        results = self._follower.results
        if outcome := results and results.outcomes.get(cell.run):
            return f"Seed {cell.seed}: {describe_ending(outcome)}"
        return f"Seed {cell.seed}: {(results.status_of(cell) if results else WAITING).capitalize()}."

    def cell_at(self, point: QPoint) -> Cell | None:
        if not (index := self.indexAt(point)).isValid() or self.shown.columns[index.column()] is not RUNS:
            return None
        cells, place = (
            self.shown.rows[index.row()].cells[:MOST_MARKS],
            (point.x() - self.visualRect(index).left() - 3) // MARK,
        )
        return cells[place] if 0 <= place < len(cells) else None

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (cell := self.cell_at(event.pos())):
            QToolTip.showText(event.globalPos(), tooltip(f"{self.describe(cell)}\nClick to open its run."), self)
            return True
        return super().viewportEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        is_over = self.cell_at(event.position().toPoint())
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if is_over else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (cell := self.cell_at(event.position().toPoint())):
            self.opened.emit(cell)
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.cell_at(point := event.position().toPoint()):
            self._open_first(self.indexAt(point))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._open_first(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _open_first(self, index: QModelIndex) -> None:
        for cell in self.shown.rows[index.row()].cells[:1] if index.isValid() else ():
            self.opened.emit(cell)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if (index := self.currentIndex()).isValid():
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for cell in self.shown.rows[index.row()].cells[:MOST_LISTED]:
                opening = functools.partial(self.opened.emit, cell)
                menu.addAction(theme.icon(*self.mark_of(cell)), f"Open the run of seed {cell.seed}", opening)
            menu.popup(event.globalPos())
