"""The list of runs."""

import math
import re

from PySide6.QtCore import (
    QAbstractItemModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSignalBlocker,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QProgressBar,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from loopwright.language.frontier import Truth
from loopwright.logs.log import ELSEWHERE
from loopwright.project.language_run import known_truth
from loopwright.project.run import Run
from loopwright.project.run_folder import Status
from loopwright_app import theme
from loopwright_app.readouts import ABSENT, SCORES, measures_of, share
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.session import Session
from loopwright_app.widgets import Panel, icon_button, label, tooltip

_COLOUR = Qt.ItemDataRole.UserRole
_Index = QModelIndex | QPersistentModelIndex


class _RunDelegate(QStyledItemDelegate):
    """A check box in the run's colour, its name, and two muted lines."""

    def __init__(self, library: RunLibrary, parent: QWidget) -> None:
        super().__init__(parent)
        self._library = library
        self._renamed: Run | None = None

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: _Index) -> QWidget:
        self._renamed = self._library.runs[-1 - index.row()]  # its row moves when another run begins
        field = QLineEdit(self._renamed.info.name, parent, maxLength=200)
        field.setAccessibleName("Name of the run")
        return field

    def setEditorData(self, editor: QWidget, index: _Index) -> None:
        """Nothing, since a live run's row changes while the user types."""

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: _Index) -> None:
        editor.setGeometry(option.rect.adjusted(21, 1, -2, editor.sizeHint().height() - option.rect.height()))

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: _Index) -> None:
        if isinstance(editor, QLineEdit) and self._renamed in self._library.runs:
            self._library.relabel(self._renamed, name=editor.text().strip())

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(0, 3 * option.fontMetrics.height() + 10)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.RAISED))
            painter.drawRoundedRect(option.rect, 5, 5)
        checked = Qt.CheckState(index.data(Qt.ItemDataRole.CheckStateRole)) == Qt.CheckState.Checked
        box = theme.icon("mdi6.checkbox-marked" if checked else "mdi6.checkbox-blank-outline", index.data(_COLOUR))
        box.paint(painter, QRect(option.rect.left() + 2, option.rect.center().y() - 8, 18, 18))
        line = QRect(
            option.rect.left() + 25,
            option.rect.top() + 5,
            option.rect.width() - 28,
            option.fontMetrics.height(),
        )
        for number, text in enumerate(index.data().split("\n")):
            painter.setPen(QColor(theme.MUTED if number else theme.TEXT))
            cut = Qt.TextElideMode.ElideRight if number else Qt.TextElideMode.ElideMiddle  # a name ends in its seed
            painter.drawText(line, painter.fontMetrics().elidedText(text, cut, line.width()))
            painter.setFont(theme.small_font())
            line.translate(0, line.height())
        painter.restore()


class RunsPanel(Panel):
    def __init__(self, library: RunLibrary, session: Session) -> None:
        super().__init__("Runs")
        self._library = library
        self._described: dict[Run, object] = {}
        self.list = QListWidget()
        self.list.setAccessibleName("Runs")
        self.list.setItemDelegate(_RunDelegate(library, self.list))
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setEditTriggers(QListWidget.EditTrigger.DoubleClicked)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.currentRowChanged.connect(self._select)
        self.list.itemChanged.connect(self._toggle)
        self._hint = label("Each press of Train adds a run. Tick runs to compare them.", "muted", wrap=True)
        self.body.addWidget(self._hint)
        self.body.addWidget(self.list, 1)
        self.reading, self._bar = QWidget(), QProgressBar(maximum=1000, textVisible=False)
        self.stop_reading = icon_button("mdi6.close", "Stop reading the logs", library.stop_reading)
        row = QHBoxLayout(self.reading)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (label("Reading", "small"), self._bar, self.stop_reading):
            row.addWidget(widget)
        self.body.addWidget(self.reading)
        self.reading.hide()
        for change in (library.changed, theme.changed):
            change.connect(self._refresh)
        library.grew.connect(self._follow)
        library.read_more.connect(self._show_reading)

    def picked(self) -> list[Run]:
        """The selected run and, with Ctrl or Shift, any others."""
        runs = [self._run_at(self.list.row(item)) for item in self.list.selectedItems()]
        return [run for run in self._library.runs if run in runs or (not runs and run is self._library.selected)]

    def rename(self) -> None:
        self.list.edit(self.list.currentIndex())

    def _show_reading(self) -> None:
        share_read = self._library.share_read
        self.reading.setVisible(share_read is not None)
        self._bar.setValue(round(1000 * (share_read or 0)))

    def _run_at(self, row: int) -> Run:
        return self._library.runs[-1 - row]  # the newest stands on top

    def _follow(self) -> None:
        """Only the rows of the runs that have moved on are written again."""
        with QSignalBlocker(self.list):
            for row, run in enumerate(reversed(self._library.runs)):
                if self._described.get(run) != (state := (run.info, run.log.bytes_read, run.log.bytes_left)):
                    self._described[run] = state
                    self.list.item(row).setText(_describe(run))
                    self.list.item(row).setToolTip(tooltip(_details(run)))

    def _refresh(self) -> None:
        library, self._described = self._library, {}
        self._hint.setVisible(not library.runs)
        with QSignalBlocker(self.list):
            if self.list.count() > len(library.runs):
                self.list.clear()
            while self.list.count() < len(library.runs):
                self.list.insertItem(0, item := QListWidgetItem())
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            visible = library.visible()
            if library.selected is None:
                self.list.setCurrentRow(-1)
            for row, run in enumerate(reversed(library.runs)):
                item = self.list.item(row)
                item.setData(_COLOUR, library.colour(run))
                item.setCheckState(Qt.CheckState.Checked if run in visible else Qt.CheckState.Unchecked)
                if run is library.selected and row != self.list.currentRow():
                    self.list.setCurrentRow(row, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._follow()

    def _select(self, row: int) -> None:
        if row >= 0:
            self._library.select(self._run_at(row))

    def _toggle(self, item: QListWidgetItem) -> None:
        self._library.relabel(self._run_at(self.list.row(item)), hidden=item.checkState() != Qt.CheckState.Checked)


def _describe(run: Run) -> str:
    status = "training" if run.info.status is Status.RUNNING else str(run.info.status)
    status = "partly read" if run.log.bytes_left and not run.info.status.is_live else status
    is_cell = re.fullmatch("[0-9a-f]{16}", run.folder.path.name)  # a study's key says nothing, and fills the line
    folder = f"{run.folder.path.name} · " * (run.folder.path.name != run.info.name and not is_cell)
    lines = " ".join(run.info.name.split()), f"{folder}{status} · {run.step:,}", describe_scores(run)
    return "\n".join(lines)


def describe_scores(run: Run, by_step: float = math.inf) -> str:
    truth = known_truth(run)
    texts = (measures_of(truth)[name].readout(run.latest(name, by_step)).text for name in SCORES)
    scores = zip(("CE" if truth is Truth.TEXT else "H", "C"), texts, strict=True)
    return " · ".join(f"{letter} {text}" for letter, text in scores if text != ABSENT)


def _details(run: Run) -> str:
    info, truth = run.info, known_truth(run)
    letters = f"H is hallucination (real data scores {share(info.hallucination_floor)}) and C creativity."
    if truth:
        first = "CE is cross-entropy" if truth is Truth.TEXT else "H is hallucination"
        letters = f"{first} in nats. {truth.method} C is creativity."
    lines = [
        info.name,
        f"{info.status.capitalize()} at step {run.step:,}"
        + ("." if info.device == ELSEWHERE else f", with seed {info.seed} on {info.device} in {info.precision}."),
        info.origin and f"A branch of {info.origin}.",
        info.message,
        *info.data,
        letters,
    ]
    return "\n".join(filter(None, lines))
