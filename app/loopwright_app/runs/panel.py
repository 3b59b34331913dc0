"""The list of runs."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QSignalBlocker, QSize, Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from loopwright.language.frontier import Truth
from loopwright.project.language_run import known_truth
from loopwright.project.run import Run
from loopwright.project.run_folder import Status
from loopwright_app import theme
from loopwright_app.readouts import ABSENT, SCORES, measures_of, share
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.session import Session, State
from loopwright_app.widgets import Panel, label, tooltip

_COLOUR = Qt.ItemDataRole.UserRole


class _RunDelegate(QStyledItemDelegate):
    """A check box in the run's colour, its name, and two muted lines."""

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, 3 * option.fontMetrics.height() + 10)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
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
            painter.drawText(line, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, line.width()))
            painter.setFont(theme.small_font())
            line.translate(0, line.height())
        painter.restore()


class RunsPanel(Panel):
    def __init__(self, library: RunLibrary, session: Session) -> None:
        super().__init__("Runs")
        self._library, self._session = library, session
        self.list = QListWidget()
        self.list.setAccessibleName("Runs")
        self.list.setItemDelegate(_RunDelegate(self.list))
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._offer_menu)
        self.list.currentRowChanged.connect(self._select)
        self.list.itemChanged.connect(self._toggle)
        self._hint = label("Each press of Train adds a run. Tick runs to compare them.", "muted", wrap=True)
        self.body.addWidget(self._hint)
        self.body.addWidget(self.list, 1)
        library.changed.connect(self._refresh)
        library.grew.connect(self._refresh)

    def _run_at(self, row: int) -> Run:
        return self._library.runs[-1 - row]  # the newest stands on top

    def _refresh(self) -> None:
        library = self._library
        self._hint.setVisible(not library.runs)
        with QSignalBlocker(self.list):
            while self.list.count() > len(library.runs):
                self.list.takeItem(0)
            while self.list.count() < len(library.runs):
                self.list.addItem(QListWidgetItem())
            visible = library.visible()
            if library.selected is None:
                self.list.setCurrentRow(-1)
            for row, run in enumerate(reversed(library.runs)):
                item = self.list.item(row)
                item.setText(_describe(run))
                item.setToolTip(tooltip(_details(run)))
                item.setData(_COLOUR, library.colour(run))
                item.setCheckState(Qt.CheckState.Checked if run in visible else Qt.CheckState.Unchecked)
                if run is library.selected:
                    self.list.setCurrentRow(row)

    def _select(self, row: int) -> None:
        if row >= 0:
            self._library.select(self._run_at(row))

    def _toggle(self, item: QListWidgetItem) -> None:
        self._library.set_visible(self._run_at(self.list.row(item)), item.checkState() == Qt.CheckState.Checked)

    def _offer_menu(self, point: QPoint) -> None:
        if item := self.list.itemAt(point):
            run, menu = self._run_at(self.list.row(item)), QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            resume = menu.addAction("Resume from its last checkpoint", lambda: self._session.resume_run(run))
            resume.setEnabled(self._session.state is State.IDLE and not run.info.status.is_live)
            menu.addAction("Show its folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(run.folder.path)))
            menu.popup(self.list.viewport().mapToGlobal(point))


def _describe(run: Run) -> str:
    status = "training" if run.info.status is Status.RUNNING else run.info.status
    truth = known_truth(run)
    texts = (measures_of(truth)[name].readout(run.latest(name)).text for name in SCORES)
    scores = zip(("CE" if truth is Truth.TEXT else "H", "C"), texts, strict=True)
    return "\n".join(
        [
            " ".join(run.info.name.split()),
            f"{run.folder.path.name} · {status} · {run.step:,}",
            " · ".join(f"{letter} {text}" for letter, text in scores if text != ABSENT),
        ]
    )


def _details(run: Run) -> str:
    info, truth = run.info, known_truth(run)
    letters = f"H is hallucination (real data scores {share(info.hallucination_floor)}) and C creativity."
    if truth:
        first = "CE is cross-entropy" if truth is Truth.TEXT else "H is hallucination"
        letters = f"{first} in nats. {truth.method} C is creativity."
    lines = [
        info.name,
        f"{info.status.capitalize()} at step {run.step:,}, with seed {info.seed} on {info.device}.",
        info.message,
        *info.data,
        letters,
    ]
    return "\n".join(filter(None, lines))
