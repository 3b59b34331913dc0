"""Which rules fire: in the selected run, step by step, or at one point of the surface."""

import contextlib

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from loopwright.diagram.netlist import Floats
from loopwright.fuzzy.rules import TERMS
from loopwright_app.analysis.rule_tables import FiringTable
from loopwright_app.runs.library import RunLibrary
from loopwright_app.widgets import OneLine, Slider, label

SHAPE = len(TERMS), len(TERMS)


class FiringPanel(QWidget):
    changed = Signal()

    def __init__(self, library: RunLibrary) -> None:
        super().__init__()
        self._library, self._block = library, ""
        self._records: list[tuple[int, object]] = []
        self._counted: object = None
        self.shares = np.zeros(SHAPE)
        self.table, self.caption, self.slider = FiringTable(), OneLine("muted"), Slider("Step of the run", 0)
        row, column = QHBoxLayout(), QVBoxLayout(self)
        row.addWidget(label("Firing, %", "heading"))
        row.addWidget(self.caption, 1)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addLayout(row)
        column.addWidget(self.table, 1)
        column.addWidget(self.slider)
        self.slider.valueChanged.connect(self.show_step)
        library.changed.connect(self._read)
        library.grew.connect(self._read)

    def follow(self, block: str) -> None:
        self._block = block
        self._read()

    def _read(self) -> None:
        run = self._library.selected
        events = run.events.get("firing", []) if run else []
        if not self.isVisible() or self._counted == (counted := (run, self._block, len(events))):
            return
        self._counted = counted
        self._records = [(step, event.get("shares")) for step, event in events if event.get("block") == self._block]
        at_end = self.slider.value() == self.slider.maximum()
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(max(len(self._records) - 1, 0))
            if at_end:
                self.slider.setValue(self.slider.maximum())
        self.slider.setEnabled(len(self._records) > 1)
        self.show_step()

    def return_to_run(self) -> None:
        """Without a run, the firing at a point stays on show."""
        if self._records:
            self.show_step()

    def show_step(self) -> None:
        run, shares = self._library.selected, np.zeros(SHAPE)
        if not (run and self._records):
            self.show_shares(shares, "Train with this block, or click a surface.")
            return
        step, logged = self._records[self.slider.value()]
        with contextlib.suppress(ValueError, TypeError):  # a damaged log shows as no firing
            shares = np.nan_to_num(np.array(logged, float).reshape(SHAPE)).clip(0, 1)
        self.show_shares(shares, f"Run {run.folder.path.name}, step {step:,}")

    def show_shares(self, shares: Floats, caption: str) -> None:
        self.shares = shares
        self.caption.say(caption)
        self.table.show_shares(shares)
        self.changed.emit()
