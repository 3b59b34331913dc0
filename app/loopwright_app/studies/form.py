"""Edits the project's study, and says as the user types how many cells it has or what is wrong."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent, QTextCursor
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QFormLayout,
    QGridLayout,
    QLayout,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QScrollArea,
    QToolButton,
    QWidget,
)

from loopwright.diagram.parameters import describe, format_value
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.project.project import Project
from loopwright.project.project_file import EXAMPLE_PREFIX, anchored, example_names
from loopwright.project.study_settings import Fairness, StudySettings, optimizer_kinds
from loopwright.study.grid import checked_loops, count_cells
from loopwright_app.document import Document
from loopwright_app.filing import PROJECT_FILES
from loopwright_app.preferences import preferences
from loopwright_app.studies.entries import read_list, read_values, write_list, write_values
from loopwright_app.studies.slices import Slices
from loopwright_app.widgets import Page, Panel, icon_button, label, literal, row, tooltip

STEPS = "training.steps"
_TITLES = {
    "margin": "Margin",
    "factors": "Rate factors",
    "alphas": "α values",
    "models": "More models",
    "seeds": "Seeds",
    "steps": "Steps",
    "threads": "Cores a run",
    "values": "Parameter values",
    "compare": "Compare at",
}
_SCHEDULER = (
    "A Dask scheduler, such as tcp://HOST:8786. The project and its data are sent there. The address is kept in your "
    "preferences, never in a project."
)


def _meaning(name: str) -> str:
    return tooltip(StudySettings.model_fields[name].description or "")


class StudyForm(Panel):
    checked = Signal()
    """`cells` or the problem may have changed."""

    def __init__(self, document: Document) -> None:
        super().__init__("Study")
        self._document, self._is_writing = document, False
        self._faults: dict[str, str] = {}  # entries that are on show, but not in the project
        self._shown: StudySettings | None = None
        self._checking = Slices(self)
        self.cells = 0
        self.optimizers = {kind: QCheckBox(literal(block.title)) for kind, block in sorted(optimizer_kinds().items())}
        self.compare = {fairness: QCheckBox(fairness.label.capitalize()) for fairness in Fairness}
        self.lines = {name: QLineEdit() for name in _TITLES if name not in ("values", "compare")}
        self.values, self.predict = QPlainTextEdit(tabChangesFocus=True), QCheckBox("Predict on the measured plant")
        self.scheduler = QLineEdit(str(preferences().value("scheduler", "")), placeholderText="this machine")
        self.count, self.problem = label(wrap=True), label("", "problem", wrap=True)
        self.remove = icon_button("mdi6.delete-outline", "Take the study out of the project. Its results stay.")
        self.remove.clicked.connect(self._remove)
        self.header.addStretch()
        self.header.addWidget(self.remove)
        area = QScrollArea(widgetResizable=True)
        area.setWidget(self._fields())
        area.setMinimumWidth(285)
        for widget in (area, self.count, self.problem):
            self.body.addWidget(widget, int(widget is area))
        self._connect()

    def _fields(self) -> QWidget:
        sheet, form, kinds = Page(), QFormLayout(), QGridLayout()
        sheet.body.addLayout(form)
        sheet.body.addStretch()
        form.setContentsMargins(0, 0, 4, 0)
        form.setVerticalSpacing(7)
        kinds.setSpacing(7)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for place, box in enumerate(self.optimizers.values()):
            kinds.addWidget(box, *divmod(place, 3))
            box.setToolTip(_meaning("optimizers"))
        form.addRow(label("Optimizers (with none, the one that is wired)", "small"))
        form.addRow(kinds)
        form.addRow(label("Compare at", "small"))
        form.addRow(ways := row(*self.compare.values(), None))
        ways.setSpacing(14)
        self.compare[Fairness.LR].setText("Equal rate")
        self.compare[Fairness.LR].setToolTip(tooltip("Every optimizer takes the project's learning rates."))
        self.compare[Fairness.MARGIN].setToolTip(tooltip("Each runs equally far below its own measured limit."))
        hints = {"factors": "such as 0.3, 1, 3", "alphas": "such as 0, 0.5, 1", "models": "none"}
        for name, line in self.lines.items():
            line.setAccessibleName(_TITLES[name])
            line.setPlaceholderText(hints.get(name, ""))
            line.setToolTip(tooltip("The length of every run.") if name == "steps" else _meaning(name))
        fields: dict[str, QLayout] = {name: row(line) for name, line in self.lines.items()}
        fields["margin"].addWidget(label("× below the limit", "small"))
        self.add_model, self.add_key = self._menu_button("Add a model"), self._menu_button("Add a parameter")
        fields["models"].addWidget(self.add_model)
        for name in ("margin", "factors", "seeds", "steps", "alphas", "models"):
            form.addRow(label(_TITLES[name]), fields[name])
        self.values.setAccessibleName(_TITLES["values"])
        self.values.setPlaceholderText("pid.kd = 10, 100")
        self.values.setToolTip(_meaning("values"))
        self.values.setFixedHeight(6 * self.fontMetrics().lineSpacing() + 16)
        self.predict.setToolTip(_meaning("predict"))
        self.scheduler.setAccessibleName("Scheduler")
        self.scheduler.setToolTip(tooltip(_SCHEDULER))
        form.addRow(row(label("Parameter values, a line for each", "small"), None, self.add_key))
        form.addRow(self.values)
        form.addRow(self.predict)
        form.addRow(label(_TITLES["threads"]), fields["threads"])
        form.addRow(label("Scheduler"), self.scheduler)
        return sheet

    def _menu_button(self, name: str) -> QToolButton:
        made = icon_button("mdi6.plus", name)
        made.setMenu(QMenu(made))
        made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        made.setStyleSheet("QToolButton { padding: 1px } QToolButton::menu-indicator { width: 0 }")
        return made

    def _connect(self) -> None:
        boxes = {"optimizers": self.optimizers.values(), "compare": self.compare.values(), "predict": [self.predict]}
        for name, each in boxes.items():
            for box in each:
                box.toggled.connect(functools.partial(self._take, name))
        for name, line in self.lines.items():
            line.textChanged.connect(functools.partial(self._take, name))
        self.values.textChanged.connect(functools.partial(self._take, "values"))
        self.scheduler.textChanged.connect(lambda text: preferences().setValue("scheduler", text.strip()))
        self.add_key.menu().aboutToShow.connect(self._list_keys)
        self.add_model.menu().aboutToShow.connect(self._list_models)
        self._document.changed.connect(self._follow)
        self._document.opened.connect(self._write)

    @property
    def study(self) -> StudySettings:
        return self._document.project.study or StudySettings()

    @property
    def is_current(self) -> bool:
        return not self._checking.is_busy

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        if self.study != self._shown:  # by Undo, since an entry's own edit leaves the texts as they were typed
            self._write()
        self.remove.setVisible(self._document.project.study is not None)
        self.lines["steps"].setPlaceholderText(f"the project's {self._document.project.training.steps:,}")
        self.lines["margin"].setEnabled(Fairness.MARGIN in self.study.compare or "margin" in self._faults)
        if self.isVisible():
            self._checking.start(self._check(self._document.project))

    def _write(self) -> None:
        study = self._shown = self.study
        self._faults, self._is_writing = {}, True
        for kind, box in self.optimizers.items():
            box.setChecked(kind in study.optimizers)
        for fairness, box in self.compare.items():
            box.setChecked(fairness in study.compare)
        self.predict.setChecked(study.predict)
        texts = {name: format_value(getattr(study, name)) for name in self.lines if name != "steps"}
        texts |= {"steps": write_list(study.values.get(STEPS, ())), "models": "; ".join(study.models)}
        for name, text in texts.items():
            self.lines[name].setText(text)
        self.values.setPlainText(write_values({key: each for key, each in study.values.items() if key != STEPS}))
        self._is_writing = False

    def _entry(self, name: str) -> dict[str, Any]:
        """The settings that one entry stands for."""
        study, text = self.study, self.lines[name].text().strip() if name in self.lines else ""
        match name:
            case "optimizers":  # those that were there keep their order
                kinds = dict.fromkeys([*study.optimizers, *self.optimizers])
                return {name: [kind for kind in kinds if self.optimizers[kind].isChecked()]}
            case "compare":
                if not (chosen := [fairness for fairness, box in self.compare.items() if box.isChecked()]):
                    raise LoopwrightError("tick equal rate, equal margin or both.")
                return {name: chosen}
            case "predict":
                return {name: self.predict.isChecked()}
            case "values":
                if STEPS in (values := read_values(self.values.toPlainText())):
                    raise LoopwrightError(f"give {STEPS} under Steps.")
                return {name: values | {key: each for key, each in study.values.items() if key == STEPS}}
            case "steps":
                others = {key: each for key, each in study.values.items() if key != STEPS}
                return {"values": others | ({STEPS: _read_steps(text)} if text else {})}
            case "models":
                return {name: [part.strip() for part in text.split(";") if part.strip()]}
            case "factors" | "alphas":
                return {name: read_list(text) or StudySettings.model_fields[name].default}
        return {name: text}

    def _take(self, name: str, *_: object) -> None:
        if self._is_writing:
            return
        self._faults.pop(name, None)
        document = self._document
        try:
            project = document.project.changed(study=self.study.changed(**self._entry(name)))
            project = anchored(project, self._home()) if name == "models" else project
        except LoopwrightError as error:
            head, colon, rest = str(error).partition(": ")
            self._faults[name] = f"{_TITLES[name]}: {rest if colon and head.partition('.')[0] == name else error}"
        else:
            self._shown = project.study
            is_typed = name in self.lines or name == "values"
            document.edit("Change the study", project, ("study", name) if is_typed else None)
        self._follow()

    def _check(self, project: Project) -> Iterator[object]:
        try:
            if self._faults:
                raise LoopwrightError(next(reversed(self._faults.values())))
            self._tell(count_cells(project), "")
            yield None
            yield from checked_loops(project)
        except (LoopwrightError, OSError) as error:
            self._tell(0, describe_failure(error))

    def _tell(self, cells: int, problem: str) -> None:
        self.cells, rows, seeds = cells, cells // self.study.seeds, self.study.seeds
        self.count.setText(f"{_some(cells, 'cell')}: {_some(rows, 'row')} × {_some(seeds, 'seed')}")
        self.count.setVisible(not problem)
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self.checked.emit()

    def _remove(self) -> None:
        self._document.edit("Remove the study", self._document.project.changed(study=None))

    def _list_keys(self) -> None:
        """The parameters of the ticked optimizers, and of the project's own blocks."""
        (menu := self.add_key.menu()).clear()
        kinds = {kind: optimizer_kinds()[kind] for kind in self.study.optimizers}
        for name, section in (kinds | {name: type(one) for name, one in self._document.project.sections()}).items():
            keys = [f"{name}.{field.name}" for field in describe(section) if not field.path]
            if keys := [key for key in keys if key not in (STEPS, "training.seed", *self.study.values)]:
                inner = menu.addMenu(literal(name))
                for key in keys:
                    inner.addAction(literal(key), functools.partial(self._add_key, key))

    def _add_key(self, key: str) -> None:
        now = self._document.project.values()
        name, _, field = key.rpartition(".")
        value = now[key] if key in now else getattr(optimizer_kinds()[name](), field)
        self.values.setPlainText(f"{self.values.toPlainText().strip()}\n{key} = {write_list([value])}".strip())
        self.values.moveCursor(QTextCursor.MoveOperation.End)
        self.values.setFocus()

    def _list_models(self) -> None:
        (menu := self.add_model.menu()).clear()
        menu.addAction("A &project...", self._ask_model)
        menu.addSeparator()
        for name in example_names():
            menu.addAction(name, functools.partial(self._add_model, EXAMPLE_PREFIX + name))

    def _ask_model(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Add a project's model", str(self._home()), PROJECT_FILES)[0]:
            self._add_model(chosen)

    def _add_model(self, source: str) -> None:
        self.lines["models"].setText("; ".join([*self.study.models, source]))

    def _home(self) -> Path:
        return self._document.path.parent if self._document.path else Path.home()


def _read_steps(text: str) -> list[object]:
    """A list, though 2,000 is one number."""
    with contextlib.suppress(ValueError):
        if text == f"{(steps := int(text.replace(',', ''))):,}":
            return [steps]
    return read_list(text)


def _some(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
