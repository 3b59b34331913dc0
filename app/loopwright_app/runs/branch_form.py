"""Asks where a branch begins, and with which gains."""

import functools
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialogButtonBox, QFormLayout, QScrollArea, QSpinBox, QWidget

from loopwright.diagram.parameters import describe, format_value
from loopwright.project.checkpoint_file import CheckpointFile
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.training.branching import retuned
from loopwright.training.gains import controllers, differences, gain_changes
from loopwright_app.dialogs import Form
from loopwright_app.inspector.editors import Editor, editor_for
from loopwright_app.widgets import Dropdown, label, tooltip


def checkpoint_box(run: Run) -> Dropdown:
    """The latest stands first. Each entry's data is its step."""
    box = Dropdown("Checkpoint")
    for step in reversed(run.folder.checkpoint_steps()):
        box.addItem(f"Step {step:,}", step)
    return box


class BranchForm(Form):
    def __init__(self, parent: QWidget, run: Run, canvas: Project) -> None:
        about = f"A new run goes on from a checkpoint of {run.info.name}, with its weights and its optimizers' memory."
        super().__init__(parent, "Branch", about, "Branch")
        self._run, self._canvas, self._start = run, canvas, CheckpointFile(run).project
        self.values: dict[str, Any] = {}
        self.checkpoint, self.steps = checkpoint_box(run), QSpinBox(minimum=1, maximum=10**9, singleStep=500)
        self.steps.setAccessibleName("Total steps")
        self.steps.setValue(run.total_steps * (2 if self.checkpoint.currentData() >= run.total_steps else 1))
        self.rows.addRow(label("From"), self.checkpoint)
        self.rows.addRow(label("Up to step"), self.steps)
        self.editors: dict[str, Editor] = {}
        self.rows.addRow(self._gains())
        self.take = self.buttons.addButton("Take the canvas's gains", QDialogButtonBox.ButtonRole.ResetRole)
        self.take.setAutoDefault(False)
        self.take.clicked.connect(self._take_canvas)
        self.checkpoint.currentIndexChanged.connect(self.check)
        self.steps.valueChanged.connect(self.check)

    def _gains(self) -> QScrollArea:
        sheet, area, tunable = QWidget(), QScrollArea(widgetResizable=True), controllers(self._start)
        rows = QFormLayout(sheet)
        rows.setContentsMargins(0, 0, 6, 0)
        for name, kind in tunable.items():
            if parameters := describe(kind):
                rows.addRow(label(f"{name} ({kind.title})", "heading"))
            for parameter in parameters:
                editor = self.editors[f"{name}.{parameter.name}"] = editor_for(parameter)
                editor.setToolTip(tooltip(parameter.meaning))
                editor.proposed.connect(functools.partial(self._propose, f"{name}.{parameter.name}"))
                rows.addRow(label(parameter.label), editor)
        area.setWidget(sheet)
        area.setMinimumHeight(min(sheet.sizeHint().height(), 380))
        return area

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a gain's field takes the value, as in the inspector, and starts nothing."""
        is_editing = any(editor.isAncestorOf(self.focusWidget() or self) for editor in self.editors.values())
        if not (is_editing and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            super().keyPressEvent(event)

    def _propose(self, key: str, value: Any, _gesture: object) -> None:
        self.values[key] = value
        self.check()

    def _take_canvas(self) -> None:
        self.values = gain_changes(self._start, self._canvas)
        self.check()

    def plan(self) -> str:
        step = self.checkpoint.currentData()
        self._start = CheckpointFile(self._run, step).project
        self.values["training.steps"] = self.steps.value()
        project = retuned(self._start, step, self.values)
        before, after = self._start.values(), project.values()
        for key, editor in self.editors.items():
            editor.show_value(after[key])
        keys = [key for key in differences(self._start, project) if key != "training.steps"]
        changes = [f"{key} {format_value(before[key])[:30]} → {format_value(after[key])[:30]}" for key in keys]
        return f"{project.training.steps - step:,} steps with {', '.join(changes) or 'the same gains'}."
