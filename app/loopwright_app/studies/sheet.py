"""The contact sheet. A tile's samples are read when it comes into view."""

import math
from collections.abc import Iterator
from typing import Any

from PIL.ImageQt import toqimage
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from loopwright.study.charts import name_within_group
from loopwright.study.contact_sheet import Tile, tile_of
from loopwright.study.records import Cell
from loopwright.study.results import Row, StudyResults
from loopwright_app import theme
from loopwright_app.studies.slices import Slices
from loopwright_app.widgets import tooltip

SMALLEST, LARGEST, WORDS, GAP, MOST_KEPT = 112, 300, 50, 8, 300
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class _Model(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.rows: list[Row] = []

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.rows)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name = self.rows[index.row()].label
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{name}\nDouble-click to open its run.")
        return name if role == Qt.ItemDataRole.DisplayRole else None


class _Delegate(QStyledItemDelegate):
    def __init__(self, sheet: "ContactSheet") -> None:
        super().__init__(sheet)
        self._sheet = sheet

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return self._sheet.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        sheet, row = self._sheet, self._sheet.shown.rows[index.row()]
        side, (tile, image) = option.rect.height() - WORDS, sheet.tile(row)
        face = QRect(option.rect.topLeft(), QSize(side, side))
        painter.save()
        painter.fillRect(face, QColor(theme.GROUND))
        painter.setFont(theme.small_font())
        if image:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            size = image.size().scaled(face.size(), Qt.AspectRatioMode.KeepAspectRatio)
            painter.drawImage(QRect(face.topLeft(), size), image)
        else:
            painter.setPen(QColor(theme.RED if tile.is_problem else theme.MUTED))
            where = Qt.AlignmentFlag.AlignTop if len(tile.text) > 60 else Qt.AlignmentFlag.AlignCenter
            painter.drawText(face.adjusted(6, 6, -6, -6), where | Qt.TextFlag.TextWordWrap, tile.text[:600])
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QColor(theme.BLUE))
            painter.drawRect(face.adjusted(0, 0, -1, -1))
        line = QRect(face.left(), face.bottom() + 2, option.rect.width() - GAP, 14)
        for number, text in enumerate([*sheet.names(row), tile.caption]):
            painter.setPen(QColor(theme.MUTED if number else theme.TEXT))
            painter.drawText(
                line,
                painter.fontMetrics().elidedText(" ".join(text.split()), Qt.TextElideMode.ElideMiddle, line.width()),
            )
            line.translate(0, 13)
        painter.restore()


class ContactSheet(QListView):
    opened = Signal(Cell)

    def __init__(self) -> None:
        super().__init__()
        self.shown, self._reading = _Model(self), Slices(self)
        self._results: StudyResults | None = None
        self._tiles: dict[int, tuple[Row, Tile, QImage | None]] = {}  # by the row's combination
        self._wanted: dict[int, Row] = {}
        self.setModel(self.shown)
        self.setItemDelegate(_Delegate(self))
        self.setAccessibleName("Contact sheet")
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.doubleClicked.connect(self._open)
        theme.changed.connect(self._forget)

    @property
    def is_current(self) -> bool:
        return not self._reading.is_busy

    def show_rows(self, results: StudyResults, rows: list[Row]) -> None:
        if results is not self._results:
            self._results = results
            self._forget()
        if len(rows) != len(self.shown.rows):
            self.shown.beginResetModel()
            self.shown.rows = rows
            self.shown.endResetModel()
        self.shown.rows = rows
        self._arrange()
        self.viewport().update()

    def _forget(self) -> None:
        self._tiles, self._wanted = {}, {}

    def names(self, row: Row) -> list[str]:
        assert self._results
        one, axes = row.combination, self._results.axes
        return [name_within_group(self._results, one), *[one.compare.label] * ("compared at" in axes)]

    def tile(self, row: Row) -> tuple[Tile, QImage | None]:
        """What was last read of this row. If that is stale, it is read again soon."""
        known = self._tiles.get(id(row.combination))
        if not known or known[0] is not row:
            self._wanted[id(row.combination)] = row
            if not self._reading.is_busy:
                self._reading.start(self._read())
        return known[1:] if known else (Tile(""), None)

    def _read(self) -> Iterator[None]:
        while self._wanted and self._results:
            row = self._wanted.pop(key := next(iter(self._wanted)))
            tile = tile_of(self._results, row, theme.current)
            self._tiles.pop(key, None)
            self._tiles[key] = row, tile, toqimage(tile.picture.convert("RGBA")).copy() if tile.picture else None
            if len(self._tiles) > MOST_KEPT:
                del self._tiles[next(iter(self._tiles))]
            yield
        self.viewport().update()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._wanted.clear()  # most have scrolled out of view, and the others ask again
        super().scrollContentsBy(dx, dy)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
        super().resizeEvent(event)

    def _arrange(self) -> None:
        """As large as lets all be seen at once, or else as small as can be read. Like rows stand above each other."""
        rows, width, height = self.shown.rows, self.viewport().width() - 2, self.viewport().height()
        most, ways = max(width // (SMALLEST + GAP), 1), len({row.combination.compare for row in rows}) or 1

        def side(across: int) -> int:
            return min(width // across - GAP, height // max(math.ceil(len(rows) / across), 1) - WORDS, LARGEST)

        across = max(range(most, 0, -1), key=side)
        if ways > 1 and len(rows) // ways <= most and side(len(rows) // ways) >= 0.8 * side(across):
            across = len(rows) // ways
        size = QSize(max(width // across, SMALLEST), max(side(across), SMALLEST) + WORDS)
        if size != self.gridSize():
            self.setGridSize(size)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._open(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _open(self, index: QModelIndex) -> None:
        if index.isValid() and (row := self.shown.rows[index.row()]).cells:
            self.opened.emit(self.tile(row)[0].cell or row.cells[0])
