"""The fuzzy editor: terms, rules and surfaces, beside the response that they give."""

import functools
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from loopwright.diagram.parameters import describe
from loopwright.errors import DiagramError, LoopwrightError, describe_failure
from loopwright.fuzzy.fis import read_fis, write_fis
from loopwright.fuzzy.surface import firing_shares, is_even
from loopwright.fuzzy.system import GAINS, INPUTS, NAMES, FuzzySettings
from loopwright.project.project import Project
from loopwright.simulation.analysis import NOT_YOUR_NETWORK
from loopwright_app import theme
from loopwright_app.analysis.firing_panel import FiringPanel
from loopwright_app.analysis.rule_tables import ENTRIES, RuleTable
from loopwright_app.analysis.surface_plot import SurfacePlot
from loopwright_app.analysis.term_editor import TermEditor
from loopwright_app.analysis.time_view import TimeView
from loopwright_app.analysis.view import offer
from loopwright_app.banner import Banner
from loopwright_app.dialogs import ask_save_path
from loopwright_app.document import Document
from loopwright_app.inspector.editors import editor_for
from loopwright_app.runs.library import RunLibrary
from loopwright_app.simulator import Simulator
from loopwright_app.widgets import Dropdown, OneLine, label, tooltip

_FILES = "MATLAB fuzzy systems (*.fis)"
_EVEN_TERMS = {f"{variable}_terms": "" for variable in NAMES}


def fuzzy_blocks(project: Project) -> dict[str, FuzzySettings]:
    return {name: block for name, block in project.sections() if isinstance(block, FuzzySettings)}


class FuzzyEditor(QWidget):
    def __init__(self, parent: QWidget, document: Document, simulator: Simulator, library: RunLibrary) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Fuzzy editor")
        self._document, self._simulator = document, simulator
        self._system = FuzzySettings()
        self._problem = ""
        self.blocks, self.mirror = Dropdown("Block"), QCheckBox("Mirror")
        self.mirror.setChecked(True)
        shown = (one for one in describe(FuzzySettings) if one.name in ("phi", "span", "shape"))
        self.editors = {one.name: editor_for(one) for one in shown}
        self.terms = {variable: TermEditor([variable]) for variable in INPUTS} | {"gains": TermEditor(GAINS)}
        self.tables = {gain: RuleTable(NAMES[gain]) for gain in GAINS}
        self.surfaces = {gain: SurfacePlot(NAMES[gain]) for gain in GAINS}
        self.entries = {term: QPushButton(term) for term in ENTRIES}
        self.buttons = {name: QPushButton(name) for name in ("Import...", "Export...", "Copy to all", "Reset")}
        self.response, self.firing = TimeView(document), FiringPanel(library)
        self.banner, self.notes, self.warning = Banner(), OneLine("muted"), label(style="diagnosis")
        self._caveat = OneLine("small")
        self._lay_out()
        self._connect()
        self.resize(QSize(1240, 740).boundedTo(self.screen().availableSize()))

    def _lay_out(self) -> None:
        top, entries, grid, side, foot = QHBoxLayout(), QHBoxLayout(), QGridLayout(), QVBoxLayout(), QHBoxLayout()
        self.blocks.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
        top.addWidget(self.blocks)
        for editor in self.editors.values():
            editor.setToolTip(tooltip(editor.parameter.meaning))
            top.addSpacing(8)
            top.addWidget(label(editor.parameter.label))
            top.addWidget(editor, int(editor.parameter.slider is not None))
        self.mirror.setToolTip(tooltip("Make each edit at (−e, −ec) too. A weight's sign is arbitrary."))
        tips = (
            "Read a MATLAB .fis file.",
            "Write a MATLAB .fis file.",
            "Give every other fuzzy block these terms, rules, φ and span.",
            "Go back to the usual terms, rules, φ and span.",
        )
        top.addWidget(self.mirror)
        for button, tip in zip(self.buttons.values(), tips, strict=True):
            button.setToolTip(tooltip(tip))
            top.addWidget(button)
        entries.addWidget(label("Rules", "heading"))
        entries.addSpacing(10)
        entries.addWidget(label("Rows are e, and columns its change ec. Set the selected cells to", "muted"))
        entries.setSpacing(3)
        for term, button in self.entries.items():
            button.setToolTip(tooltip(ENTRIES[term]))
            button.setStyleSheet("padding: 2px 0")
            button.setFixedWidth(34)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            entries.addWidget(button)
        entries.addStretch()
        grid.addLayout(entries, 1, 0, 1, 3)
        for column, (terms, gain) in enumerate(zip(self.terms.values(), GAINS, strict=True)):
            grid.addWidget(terms, 0, column)
            grid.addWidget(label(NAMES[gain], "heading"), 2, column, Qt.AlignmentFlag.AlignHCenter)
            grid.addWidget(self.tables[gain], 3, column)
            grid.addWidget(self.surfaces[gain], 4, column)
            grid.setColumnStretch(column, 10)
        heading = QHBoxLayout()
        heading.addWidget(label("Response", "heading"))
        heading.addStretch()
        heading.addWidget(self.response.options)
        side.setSpacing(4)
        side.addLayout(heading)
        side.addWidget(self._caveat)
        side.addWidget(self.response, 5)
        side.addSpacing(8)
        side.addWidget(self.firing, 4)
        grid.addLayout(side, 0, 3, 5, 1)
        grid.setColumnStretch(3, 15)
        grid.setHorizontalSpacing(16)
        for row, stretch in ((0, 10), (3, 9), (4, 10)):
            grid.setRowStretch(row, stretch)
        foot.addWidget(self.notes, 1)
        foot.addWidget(self.warning)
        whole = QVBoxLayout(self)
        whole.addWidget(self.banner)
        whole.addLayout(top)
        whole.addSpacing(4)
        whole.addLayout(grid, 1)
        whole.addLayout(foot)

    def _connect(self) -> None:
        self.blocks.activated.connect(self._show_system)
        for name, editor in self.editors.items():
            editor.proposed.connect(functools.partial(self._set_parameter, name))
        for terms in self.terms.values():
            terms.proposed.connect(functools.partial(self._edit, "Shape a term"))
        for gain in GAINS:
            self.tables[gain].proposed.connect(functools.partial(self._set_rules, gain))
            self.tables[gain].itemSelectionChanged.connect(functools.partial(self._select_table, gain))
            self.surfaces[gain].take_hold = lambda *_: self._fire_at
            self.surfaces[gain].resized.connect(self._show_system)
            self.surfaces[gain].moved.connect(self.firing.return_to_run)
        for term, button in self.entries.items():
            button.clicked.connect(functools.partial(self._enter, term))
        calls = self._ask_import, self._ask_export, self._copy_to_all, self._reset
        for push, call in zip(self.buttons.values(), calls, strict=True):
            push.clicked.connect(call)
        self.mirror.toggled.connect(self._show_system)
        self.firing.changed.connect(self._show_rules)
        self._document.changed.connect(self._show_system)
        self._document.opened.connect(self.notes.clear)
        self._simulator.responded.connect(self._show_response)
        self._simulator.failed.connect(self._take_problem)
        theme.changed.connect(self._show_all)

    def open(self, name: str) -> None:
        offer(self.blocks, list(fuzzy_blocks(self._document.project)))
        self.blocks.setCurrentText(name)
        self._show_all() if self.isVisible() else self.show()
        self.raise_()
        self.activateWindow()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_all()

    def _show_all(self) -> None:
        self._show_system()
        self.firing.show_step()
        self._show_response()

    def _show_system(self) -> None:
        if not self.isVisible():
            return
        blocks = fuzzy_blocks(self._document.project)
        if not blocks:
            self.close()
            return
        offer(self.blocks, list(blocks))
        system = self._system = blocks[self.blocks.currentText()]
        self.buttons["Copy to all"].setVisible(len(blocks) > 1)
        for name, editor in self.editors.items():
            editor.show_value(getattr(system, name))
        for terms in self.terms.values():
            terms.mirrors = self.mirror.isChecked()
            terms.show_system(system)
        for gain, plot in self.surfaces.items():
            plot.show_surface(system.surface(gain), system.phi)
        uneven = ", ".join(NAMES[gain] for gain in GAINS if not is_even(system.surface(gain)))
        self.warning.setText(uneven and f"{uneven}: not the same at (−e, −ec), though a weight's sign is arbitrary.")
        self.firing.follow(self.blocks.currentText())
        self._show_rules()

    def _show_rules(self) -> None:
        for gain, table in self.tables.items():
            table.show_rules(self._system.table(gain), self.firing.shares)

    def _show_response(self) -> None:
        if not self.isVisible():
            return
        if design := self._simulator.design:
            self.response.present(design, self.response.tracer()(design), [])
            self._caveat.say(
                "your network, with the rules frozen at their mean effect" if design.plant else NOT_YOUR_NETWORK
            )
        else:
            self.response.say(self._problem or "The diagram has a fault. See the main window.")

    def _take_problem(self, error: LoopwrightError) -> None:
        self._problem = str(error)
        self._show_response()

    def _edit(
        self, what: str, values: dict[str, Any], gesture: Hashable = None, names: list[str] | None = None
    ) -> None:
        named = {
            f"{name}.{key}": value for name in names or [self.blocks.currentText()] for key, value in values.items()
        }
        try:
            project = self._document.project.with_values(named)
        except LoopwrightError as error:
            self.banner.tell(f"Not changed. {error.problem if isinstance(error, DiagramError) else error}")
            return
        self.banner.hide()
        self._document.edit(what, project, gesture)

    def _set_parameter(self, name: str, value: object, gesture: Hashable) -> None:
        self._edit(f"Set {name}", {name: value} | (_EVEN_TERMS if name == "shape" else {}), gesture)

    def _set_rules(self, gain: str, cells: dict[tuple[int, int], str]) -> None:
        self._edit("Set rules", self._system.with_rules(gain, cells, self.mirror.isChecked()))

    def _select_table(self, gain: str) -> None:
        if self.tables[gain].selectedItems():
            for other in set(GAINS) - {gain}:
                self.tables[other].clearSelection()

    def _enter(self, term: str, *_: object) -> None:
        for table in self.tables.values():
            if table.selectedItems():
                table.enter(term)
                return
        self.notes.say("Select one or more cells of a rule table first.")

    def _fire_at(self, ec: float, e: float, _: Hashable) -> None:
        system = self._system
        shares = firing_shares(system.terms("e"), system.terms("ec"), *np.array([[e], [ec]]) / system.phi)
        self.firing.show_shares(shares, f"At e {e:.2g}, ec {ec:.2g}")

    def _copy_to_all(self) -> None:
        self._edit(
            "Copy the fuzzy system", self._system.fuzzy_values(), names=list(fuzzy_blocks(self._document.project))
        )

    def _reset(self) -> None:
        self.notes.clear()
        self._edit("Reset the fuzzy system", FuzzySettings().fuzzy_values())

    def _folder(self) -> Path:
        return self._document.path.parent if self._document.path else Path.cwd()

    def _ask_import(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(self, "Import a fuzzy system", str(self._folder()), _FILES)
        if chosen:
            self.import_file(Path(chosen))

    def import_file(self, path: Path) -> None:
        try:
            imported = read_fis(path)
        except LoopwrightError as error:
            self.banner.tell(str(error))
            return
        self._edit(f"Import {path.name}", imported.values)
        self.notes.say(" ".join([f"Read {path.name}.", *imported.notes]))

    def _ask_export(self) -> None:
        if path := ask_save_path(self, "Export the fuzzy system", self._folder() / "fuzzy-pid.fis", _FILES):
            try:
                write_fis(self._system, path)
            except OSError as error:
                self.banner.tell(f"Could not export. {describe_failure(error)}")
            else:
                self.notes.say(f"Wrote {path}. The span is not part of a .fis file.")
