"""Tune: the candidates, and the choice as one edit."""

from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QHBoxLayout, QPushButton, QSpinBox, QTreeWidgetItem, QWidget

from loopwright.plant.pilots import FEWEST_STEPS, LONGEST_USUAL, Pilot, Tuning, with_choice
from loopwright_app import theme
from loopwright_app.document import Document
from loopwright_app.jobs import Job
from loopwright_app.plots.plot import Curves, Plot
from loopwright_app.prediction.job_dialog import JobDialog
from loopwright_app.readouts import pilot_readouts
from loopwright_app.widgets import bare_tree, label, tooltip

_ABOUT = (
    "A probe puts the optimizers' learning rates on one scale, and short pilot runs choose among them. The best two, "
    "and your own, run for longer. A GAN is judged by its samples. It takes as long as two runs."
)


class TuneDialog(JobDialog):
    def __init__(self, parent: QWidget, job: Job, document: Document, device: str) -> None:
        super().__init__(parent, "Tune", _ABOUT, job)
        self._document, self._device = document, device
        self.pilots: tuple[Pilot, ...] = ()
        self.steps = QSpinBox(minimum=FEWEST_STEPS, maximum=10**7, singleStep=100, suffix=" steps")
        self.steps.setValue(min(document.project.training.steps, LONGEST_USUAL))
        self.steps.setAccessibleName("The length of the run to tune for")
        self.start = QPushButton("Start", default=True)
        self.start.clicked.connect(self._start_or_stop)
        self.table, self.plot = bare_tree("Candidates"), Plot("Pilot runs", "steps", "loss")
        self.table.currentItemChanged.connect(self._show_choice)
        self._curves = Curves(self.plot)
        self.apply = self.buttons.addButton("Apply", QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self._apply)
        top = QHBoxLayout()
        for widget in (label("Tune for a run of"), self.steps, self.start):
            top.addWidget(widget)
        top.addStretch()
        self.body.addLayout(top)
        self.body.addWidget(self.table, 5)
        self.body.addWidget(self.plot, 4)
        self._show_choice()
        self.resize(780, 580)

    def _start_or_stop(self) -> None:
        if self.job.is_busy:
            self.job.cancel()
            return
        self.start.setText("Stop")
        self.ask(project=self._document.project.model_dump(mode="json"), device=self._device, steps=self.steps.value())

    def end(self, error: str) -> None:
        super().end(error)
        self.start.setText("Start")

    def show_result(self, result: dict[str, Any]) -> None:
        self.table.clear()
        self.pilots = Tuning.checked(result).pilots
        columns = pilot_readouts(self.pilots[0])
        self.table.setHeaderLabels(["Candidate, the best first", "Steps", *(one.label for one in columns)])
        self.table.setHeaderHidden(False)
        for index, readout in enumerate(columns, 2):
            self.table.headerItem().setToolTip(index, tooltip(readout.method))
        for pilot in self.pilots:
            figures = [one.text for one in pilot_readouts(pilot)] or ["diverged"]
            self.table.addTopLevelItem(QTreeWidgetItem([f"{pilot.label}    ", f"{pilot.steps:,}    ", *figures]))
        for column in range(self.table.columnCount()):
            self.table.resizeColumnToContents(column)
        self.table.setCurrentIndex(self.table.model().index(0, 0))
        self.apply.setDefault(True)

    @property
    def chosen(self) -> Pilot | None:
        row = self.table.currentIndex().row()
        return self.pilots[row] if 0 <= row < len(self.pilots) else None

    def _show_choice(self) -> None:
        chosen = self.chosen
        self.apply.setEnabled(bool(chosen and chosen.figures and chosen.choice))
        shown = [pilot for pilot in self.pilots if pilot.figures and pilot is not chosen] + [chosen] if chosen else []
        self._curves.keep(range(len(shown)))
        for index, pilot in enumerate(shown):
            colour = theme.BLUE if pilot is chosen else theme.faded(theme.MUTED, 0.4)
            self._curves[index].draw(np.arange(1.0, len(pilot.losses) + 1), np.array(pilot.losses), colour, width=1)
            self._curves[index].setSymbol(None)
        if chosen and (tame := [loss for loss in chosen.losses if abs(loss) < 1e30]):
            low, high = np.quantile(tame, [0, 0.99])
            self.plot.setYRange(low, high, padding=0.15)
        keys = [(chosen.label, theme.BLUE, Qt.PenStyle.SolidLine)] if chosen else []
        self.plot.y_name = "generator's loss" if any(len(pilot.choice) > 1 for pilot in self.pilots) else "loss"
        self.plot.annotate(keys, "" if chosen else "Press Start, and the candidates appear here.")

    def _apply(self) -> None:
        if self.chosen:
            self._document.edit_diagram("Tune", with_choice(self._document.diagram, self.chosen.blocks))
            self.accept()
