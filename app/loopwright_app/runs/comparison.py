"""A window of its own for comparing runs: their curves at full size, over their parameters or their samples."""

import functools

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QWidget

from loopwright.export.chart import PICTURES
from loopwright.export.results import save_results
from loopwright.export.samples import save_side_by_side
from loopwright_app import theme
from loopwright_app.enlarging import Enlarger
from loopwright_app.export.saving import TABLES, export
from loopwright_app.plots.training import TrainingPanel
from loopwright_app.runs.gallery import Gallery
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.table import RunTable
from loopwright_app.widgets import Panel, Tabs, icon_button

PARAMETERS, SAMPLES = "Parameters and results", "Samples"


class ComparisonWindow(QMainWindow):
    def __init__(self, parent: QWidget, library: RunLibrary) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare runs – Loopwright")
        self.resize(parent.size() * 0.88)
        self._library = library
        self.training = TrainingPanel(library, roomy=True)
        self.table, self.gallery, self._pages = RunTable(library), Gallery(library), QStackedWidget()
        self._pages.addWidget(self.table)
        self._pages.addWidget(self.gallery)
        self.tabs = Tabs([PARAMETERS, SAMPLES])
        self.save = icon_button("mdi6.export-variant", "Export this table, or these samples", self._export)
        below = Panel("Ticked runs")
        below.header.addWidget(self.tabs)
        below.header.addStretch()
        below.header.addWidget(self.save)
        below.body.addWidget(self._pages, 1)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.training)
        splitter.addWidget(below)
        splitter.setSizes([5000, 5000])
        self.setCentralWidget(splitter)
        self.enlarger = Enlarger(self)
        QShortcut(Qt.Key.Key_F11, self, lambda: self.enlarger.toggle())
        QShortcut(QKeySequence.StandardKey.Close, self).activated.connect(self.close)
        for change in (
            library.changed,
            library.grew,
            theme.changed,
            self.tabs.chosen,
            self.training.options.seeds.toggled,
        ):
            change.connect(self._redraw)

    def showEvent(self, event: QShowEvent) -> None:
        self.training.redraw()
        self._redraw()

    def _redraw(self) -> None:
        if not self.isVisible():
            return
        if self.tabs.current() == PARAMETERS:
            self._pages.setCurrentWidget(self.table)
            self.table.over_seeds = self.training.viewing.over_seeds
            self.table.redraw()
        else:
            self._pages.setCurrentWidget(self.gallery)
            self.gallery.redraw()

    def _export(self) -> None:
        if self.tabs.current() == PARAMETERS:
            runs, over_seeds = self._library.visible(), self.training.viewing.over_seeds
            export(self, "the table", "runs", TABLES, lambda path, _: save_results(runs, path, over_seeds))
        else:
            runs, step = [run for run in self._library.runs if run in self.gallery.tiles], self.gallery.step
            export(self, "the samples", f"samples {step}", PICTURES, functools.partial(save_side_by_side, runs, step))
