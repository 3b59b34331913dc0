"""The study's form and its results, side by side."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QProgressBar, QPushButton, QSplitter, QStackedWidget

from loopwright_app import theme
from loopwright_app.document import Document
from loopwright_app.studies.follower import Follower
from loopwright_app.studies.form import StudyForm
from loopwright_app.studies.table import StudyTable
from loopwright_app.studies.views import StudyViews
from loopwright_app.widgets import OneLine, Panel, label, row, tooltip

EMPTY = (
    "A study trains every combination on the left, at several seeds, and sets the results side by side.\n\n"
    "Press Run study to begin."
)
STARTING = "The data and the workers are being made ready."


class StudyPage(QSplitter):
    visibility_changed = Signal()

    def __init__(self, document: Document, follower: Follower) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False)
        self._follower = follower
        self.form, self.table = StudyForm(document), StudyTable(follower)
        self.views, self.results = StudyViews(follower, self.table), Panel("Results")
        self.run, self.stop = QPushButton("Run study"), QPushButton(theme.icon("mdi6.stop"), "Stop")
        self.run.setObjectName("primary")
        self.run.setToolTip(tooltip("Does the runs that are missing, on the toolbar's device. None is ever repeated."))
        self.stop.setToolTip(tooltip("Runs in progress keep a checkpoint, and go on from it."))
        self.form.body.addLayout(row(self.run, self.stop, stretch=self.run))
        self.status, self.bar = OneLine("muted"), QProgressBar(textVisible=False)
        self.bar.setFixedWidth(140)
        self.own, self.export = QPushButton("Back to this project's study"), QPushButton("Export")
        self.back = QPushButton("Diagram")
        self.back.setToolTip(tooltip("Back to the diagram. A study that is running goes on."))
        self.export.setMenu(QMenu(self.export))
        self.results.header.addWidget(self.status, 1)
        for widget in (self.bar, self.own, self.export, self.back):
            self.results.header.addWidget(widget)
        self.message, self._pages = label(EMPTY, "muted", wrap=True), QStackedWidget()
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages.addWidget(self.message)
        self._pages.addWidget(self.table)
        self.results.body.addWidget(self._pages, 1)
        right = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        right.addWidget(self.results)
        right.addWidget(self.views)
        right.setSizes([3700, 6300])
        self.addWidget(self.form)
        self.addWidget(right)
        self.setStretchFactor(1, 1)
        self.setSizes([300, 900])
        follower.changed.connect(self._show_rows)
        self.hide()

    @property
    def is_current(self) -> bool:
        return self._follower.is_current and self.views.is_current

    def _show_rows(self) -> None:
        self._pages.setCurrentWidget(self.table if self._follower.rows else self.message)

    def showEvent(self, event: QShowEvent) -> None:
        self.visibility_changed.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        self.visibility_changed.emit()
