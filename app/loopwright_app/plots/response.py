"""The response panel: the loop around either plant, in whichever view is chosen. Only that view is computed."""

import itertools
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QToolButton

from loopwright.errors import LoopwrightError
from loopwright.simulation.analysis import NOT_YOUR_NETWORK
from loopwright.simulation.design import Design
from loopwright_app import theme
from loopwright_app.analysis.background import Background
from loopwright_app.analysis.formula_view import FormulaView
from loopwright_app.analysis.frequency_views import BodeView, NyquistView
from loopwright_app.analysis.map_view import MapView
from loopwright_app.analysis.overlays import EQUAL_MARGIN, EQUAL_RATE, MOST_PINS, Compared, OverlayTable, Pin, compare
from loopwright_app.analysis.root_views import LocusView, PoleView
from loopwright_app.analysis.time_view import TimeView
from loopwright_app.analysis.view import Overlay, View
from loopwright_app.document import Document
from loopwright_app.simulator import Simulator
from loopwright_app.widgets import Dropdown, OneLine, Panel, Tabs, tooltip

VIEWS: dict[str, type[View[Any]]] = {
    "Time": TimeView,
    "Bode": BodeView,
    "Nyquist": NyquistView,
    "Poles, zeros": PoleView,
    "Root locus": LocusView,
    "Stability map": MapView,
    "Formulas": FormulaView,
}
TEXTBOOK, MEASURED = "Textbook", "Measured"
QUICK_MEMORIES = 30  # the views of a larger loop are worked out on a thread
TABLE_ROOM = 800
_PLANTS = (
    "Textbook: a low-order stand-in, which shows how a controller behaves.\n"
    "Measured: your network as a probe found it, along its leading mode. It is offered once a probe has ended."
)
_LINEARISED = (
    "Each gain that varies is frozen where the step response ends or, on the measured plant, early in the run. "
    "There, dividing by the gradient's RMS counts as part of the plant."
)


class ResponsePanel(Panel):
    def __init__(self, document: Document, simulator: Simulator) -> None:
        super().__init__("Response")
        self._document, self._simulator = document, simulator
        self._problem = "Simulating…"
        self._pins: list[Pin] = []
        self._pin_numbers = itertools.count(1)
        self._own: tuple[Design, object] | None = None
        self._others: list[Compared] = []
        self._tracing, self._comparing = Background(self), Background(self)
        self.views: dict[str, View[Any]] = {}
        self.chooser, self.plants = Dropdown("View", list(VIEWS)), Dropdown("Plant", [TEXTBOOK, MEASURED])
        self.pin = QAction(theme.icon("mdi6.pin-outline"), "&Pin the response", self)
        self.unpin = QAction(theme.icon("mdi6.pin-off-outline"), "&Clear the pins", self, enabled=False)
        self.all_ten = QAction(
            theme.icon("mdi6.layers-triple-outline"), "Overlay all &ten optimizers", self, checkable=True
        )
        self.fairness, self.table = Tabs([EQUAL_RATE, EQUAL_MARGIN]), OverlayTable()
        self.caveat = OneLine("small", Qt.AlignmentFlag.AlignRight)
        self.buttons = {action: QToolButton() for action in (self.pin, self.all_ten, self.unpin)}
        self._lay_out()
        self._connect()
        self.view: View[Any] = self._view("Time")
        self.choose("Time")
        assert isinstance(self.view, TimeView)
        self.plot, self.curves, self.figures = self.view.plot, self.view.plot.drawn, self.view.readouts

    def _lay_out(self) -> None:
        for index, view in enumerate(VIEWS.values()):
            self.chooser.setItemData(index, tooltip(view.purpose), Qt.ItemDataRole.ToolTipRole)
        self.plants.setToolTip(tooltip(_PLANTS))
        self.pin.setToolTip(tooltip("Pin this response, to compare the next ones against."))
        self.all_ten.setToolTip(tooltip("Overlay all ten optimizers."))
        self.fairness.buttons[EQUAL_RATE].setToolTip(tooltip("Each at your learning rate."))
        self.fairness.buttons[EQUAL_MARGIN].setToolTip(tooltip("Each as far below its own limit as yours is."))
        for action, button in self.buttons.items():
            button.setDefaultAction(action)
            button.setObjectName("corner")
            button.setFixedSize(24, 22)
            button.setAccessibleName(action.iconText())
        for box in (self.chooser, self.plants):
            box.setMinimumWidth(60)
            self.header.addWidget(box)
        self.header.setSpacing(5)
        self.header.addStretch()
        for action in (self.unpin, self.pin, self.all_ten):
            self.header.addWidget(self.buttons[action])
        self._options, self._middle = QHBoxLayout(), QHBoxLayout()
        self._options.addWidget(self.caveat, 1)
        self._middle.addWidget(self.table)
        self.body.setSpacing(3)
        self.body.addLayout(self._options)
        self.body.addWidget(self.fairness, 0, Qt.AlignmentFlag.AlignRight)
        self.body.addLayout(self._middle, 1)

    def _connect(self) -> None:
        self.chooser.textActivated.connect(self.choose)
        self.plants.textActivated.connect(lambda name: self._simulator.prefer_measured(name == MEASURED))
        self.pin.triggered.connect(self._add_pin)
        self.unpin.triggered.connect(lambda: self._set_pins([]))
        self.all_ten.toggled.connect(self._overlay_all)
        self.fairness.chosen.connect(self._begin_again)
        self.table.hidden_changed.connect(self._draw)
        self.table.adopted.connect(self._adopt)
        self.table.removed.connect(lambda name: self._set_pins([pin for pin in self._pins if pin.name != name]))
        self._simulator.responded.connect(self.refresh)
        self._simulator.failed.connect(self._take_problem)
        self._document.opened.connect(self._greet_project)
        self._tracing.found.connect(self._take_own)
        self._tracing.failed.connect(self._say)
        self._comparing.found.connect(self._take_others)
        self._comparing.failed.connect(self._refuse_comparison)
        theme.changed.connect(self._take_theme)

    @property
    def is_current(self) -> bool:
        return not (self._tracing.is_busy or self._comparing.is_busy or self.view.is_busy)

    def shut_down(self) -> None:
        self._tracing.close()
        self._comparing.close()
        for view in self.views.values():
            view.shut_down()

    def _view(self, name: str) -> View[Any]:
        """Each is built when it is first asked for."""
        if name not in self.views:
            view = self.views[name] = VIEWS[name](self._document)
            view.changed.connect(self._begin_again)
            view.options.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
            self._options.insertWidget(0, view.options)
            self._middle.insertWidget(0, view, 1)
        return self.views[name]

    def choose(self, name: str) -> None:
        self.chooser.setCurrentText(name)
        self.chooser.setToolTip(tooltip(VIEWS[name].purpose))
        if self.view is not self._view(name):
            self.view.rest()
            self.view = self._view(name)
        for view in sorted(self.views.values(), key=lambda view: view is self.view):
            view.setVisible(view is self.view)
            view.options.setVisible(view is self.view and not view.option_row.isEmpty())
        self._begin_again()

    def _overlay_all(self, wanted: bool) -> None:
        self.choose("Time") if wanted and not self.view.compares else self._begin_again()

    def _begin_again(self) -> None:
        self._tracing.cancel()
        self._comparing.cancel()
        self._own, self._others = None, []
        self._arrange()
        self.refresh()

    def _arrange(self) -> None:
        overlaid = self.view.compares and (bool(self._pins) or self.all_ten.isChecked())
        self.fairness.setVisible(overlaid and self.all_ten.isChecked())
        self.buttons[self.unpin].setVisible(bool(self._pins))
        self.table.setVisible(overlaid and self.width() >= TABLE_ROOM)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        design, view = self._simulator.design, self.view
        if self._own and (not design or self._own[0].plant is not design.plant):
            self._begin_again()
            return
        self._show_plant(design)
        if design is None:
            view.say(self._problem)
            return
        if not self.isVisible():
            return
        try:
            view.suit(design)
            trace = view.tracer()
            if len(design.loop.program.memories) > QUICK_MEMORIES and not isinstance(view, TimeView | MapView):
                self._tracing.request(lambda: [(design, trace(design))])
            else:
                self._tracing.cancel()
                self._take_own((design, trace(design)))
        except LoopwrightError as error:
            self._say(error)
            return
        pins, fairness = list(self._pins), self.fairness.current() if self.all_ten.isChecked() else None
        if view.compares and (pins or fairness):
            is_first = not self._others  # later ones replace them all at once, or a slider would make them flicker
            self._comparing.request(lambda: compare(design, pins, fairness, trace, with_glimpses=is_first))

    def _show_plant(self, design: Design | None) -> None:
        self.plants.setEnabled(self._document.plant is not None)
        self.pin.setEnabled(design is not None)
        if design is None:
            self.caveat.say("")
            return
        self.plants.setCurrentText(MEASURED if design.plant else TEXTBOOK)
        notes = ["your network, as probed" if design.plant else NOT_YOUR_NETWORK] * (design.loop.error_row is not None)
        details = _PLANTS
        if design.loop.linearised or (self.view.is_linear and design.is_linearised):
            names = design.nonlinear_blocks
            notes.insert(0, "linearised")
            details = f"Linearised: {', '.join(names)}. {_LINEARISED}\n{_PLANTS}"
        self.caveat.setText("; ".join(notes))
        self.caveat.setToolTip(tooltip(details))

    def _take_own(self, traced: tuple[Design, object]) -> None:
        self._own = traced
        self._draw()

    def _take_others(self, others: list[Compared]) -> None:
        self._others = others
        self.table.show_rows(others)
        self._draw()

    def _draw(self) -> None:
        if self._own:
            shown = [
                (one.overlay, one.trace) for one in self._others if one.overlay.name not in self.table.hidden_names
            ]
            self.view.present(*self._own, shown)

    def _say(self, error: LoopwrightError) -> None:
        self._own = None
        self.view.say(str(error))

    def _take_problem(self, error: LoopwrightError) -> None:
        self._problem = str(error)
        self.refresh()

    def _refuse_comparison(self, error: LoopwrightError) -> None:
        self.all_ten.setChecked(False)
        self.caveat.say(str(error))

    def _take_theme(self) -> None:
        self.table.show_rows(self._others)
        self.view.redraw()

    def _add_pin(self) -> None:
        self._set_pins([*self._pins, Pin(next(self._pin_numbers), self._document.diagram)][-MOST_PINS:])

    def _set_pins(self, pins: list[Pin]) -> None:
        self._pins = pins
        if not pins:
            self._pin_numbers = itertools.count(1)
        self.unpin.setEnabled(bool(pins))
        self._begin_again()

    def _adopt(self, overlay: Overlay) -> None:
        self._document.edit_diagram(f"Use {overlay.name}", overlay.design.diagram)

    def _greet_project(self) -> None:
        for view in self.views.values():
            view.refit()
        self.table.hidden_names.clear()
        self._set_pins([])
