"""The losses and measures of real runs, one colour to a run."""

import math

import pyqtgraph as pg
from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QMenu, QToolButton, QWidgetAction

from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import format_value
from loopwright.language.frontier import Truth
from loopwright.project.comparison import settled_changes
from loopwright.project.language_run import known_truth
from loopwright.project.run import Run, is_under
from loopwright.project.traces import Overlay
from loopwright_app import theme
from loopwright_app.plots.marker import Rule
from loopwright_app.plots.options import ViewingOptions
from loopwright_app.plots.overlay import OverlayPlot
from loopwright_app.readouts import Measure, measures_of
from loopwright_app.runs.library import RunLibrary
from loopwright_app.widgets import Dropdown, Panel, icon_button, tooltip


def _quantities(truth: Truth | None, runs: list[Run]) -> dict[str, Measure]:
    """By the prefix of the names that a run logs them under. Whatever else these runs have logged comes last."""
    losses = {"loss/": Measure("Losses", "", "Each player's loss: every step faintly, and its local mean on top.")}
    weights = {"weight/": Measure("Weights", "", "The Dirac GAN's two weights.")}
    if truth:
        weights = {}
        losses = {
            "loss/": Measure("Loss", "", "What the model trains on: each batch's cross-entropy, or its J.", "nats"),
            "batch/cross_entropy": Measure("Training cross-entropy", "", "The mean of −ln q over each batch.", "nats"),
        }
    known = {
        **losses,
        **measures_of(truth),
        "gradient/": Measure("Gradient norms", "", "The norm of each player's gradient."),
        **weights,
        "scope/": Measure("Scopes", "", "The RMS of the signal at each Scope block."),
    }
    logged = {name for run in runs for name in run.names()} - {"seconds"}
    others = [name for name in logged if not any(is_under(name, prefix) for prefix in known)]
    return known | {name: Measure(name, "", "As it was logged.") for name in sorted(others)}


class TrainingPanel(Panel):
    redrawn = Signal()

    def __init__(self, library: RunLibrary, *, roomy: bool = False) -> None:
        """A `roomy` one shows its options in full and names the runs, and draws only while it is on screen."""
        super().__init__("Training")
        self._library, self._roomy = library, roomy
        self.options = ViewingOptions(across=roomy)
        self.options.changed.connect(self._change_viewing)
        self.viewing = self.options.viewing
        self.quantity = Dropdown("What to plot")
        self.quantity.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
        self.quantity.setMaximumWidth(190)
        self._quantities: dict[str, Measure] = {}
        self.quantity.currentIndexChanged.connect(self._change_quantity)
        self.plot = self.curves = OverlayPlot()
        self._lines: dict[tuple[float, bool, str, str], Rule] = {}
        self.header.addStretch()
        self.header.addWidget(self.options if roomy else self._options_button())
        self.header.addWidget(self.quantity)
        self.body.addWidget(self.plot, 1)
        for change in (library.changed, library.grew, theme.changed):
            change.connect(self.redraw)
        self.redraw()

    def _options_button(self) -> QToolButton:
        button = icon_button("mdi6.tune", "Smoothing, axes and seeds")
        menu, holder = QMenu(button), QWidgetAction(button)
        holder.setDefaultWidget(self.options)
        menu.addAction(holder)
        button.clicked.connect(lambda: menu.popup(button.mapToGlobal(QPoint(0, -menu.sizeHint().height()))))
        return button

    @property
    def shows_losses(self) -> bool:
        return bool(self.quantity.currentData() == "loss/")

    def x_of(self, run: Run, steps: Floats) -> Floats:
        """Where these steps of a run lie on the x axis. They may be still to come.

        A `Curve`, `Band` or `Rule` takes these as they are, also on a log axis.
        """
        return self.viewing.x_of(run, steps)

    def _change_viewing(self) -> None:
        before, self.viewing = self.viewing, self.options.viewing
        if before.by_time != self.viewing.by_time:
            self.plot.enableAutoRange()
        self.redraw()

    def _change_quantity(self) -> None:
        self.plot.enableAutoRange()
        self.redraw()

    def _offer(self, quantities: dict[str, Measure]) -> None:
        if quantities == self._quantities:
            return
        self._quantities, chosen = quantities, self.quantity.currentData()
        with QSignalBlocker(self.quantity):
            self.quantity.clear()
            for index, (prefix, measure) in enumerate(quantities.items()):
                self.quantity.addItem(measure.label, prefix)
                self.quantity.setItemData(index, tooltip(measure.method), Qt.ItemDataRole.ToolTipRole)
            self.quantity.setCurrentIndex(max(self.quantity.findData(chosen), 0))

    def redraw(self) -> None:
        if self._roomy and not self.isVisible():
            return
        library = self._library
        truth = library.leading_truth
        self._offer(_quantities(truth, library.runs))
        prefix = self.quantity.currentData()
        self.plot.quantity, self.plot.y_name = self._quantities[prefix].label, self._quantities[prefix].unit
        # A share of samples, a KL and a cross-entropy do not belong on one axis.
        runs = [run for run in library.visible() if prefix != "hallucination" or known_truth(run) is truth]
        overlay = Overlay(runs, prefix, self.viewing, library.series)
        legend = self.plot.show_overlay(overlay, {run: library.colour(run) for run in runs}, library.selected)
        self.options.show_window(overlay.window)

        has_floor = prefix == "hallucination" and truth is None
        floor = library.selected.info.hallucination_floor if library.selected and has_floor else None
        self._mark(library.selected if library.selected in runs else None, floor)
        if self._roomy:
            legend += [(title, library.colour(run), Qt.PenStyle.SolidLine) for run, title in overlay.titles.items()]
        legend += [("real data", theme.MUTED, Qt.PenStyle.DashLine)] * (floor is not None)
        empty = "No run on show has logged this yet." if library.runs else "Press Train, and the losses stream in here."
        self.plot.annotate(legend, "" if overlay.traces else empty)
        self.redrawn.emit()

    def _mark(self, run: Run | None, floor: float | None) -> None:
        """An upright line wherever gains were changed, and a level one at the floor."""
        wanted = {(floor, False, "What real held-out data scores", "")} if floor is not None else set()
        for step, values in settled_changes(run, gains=True) if run else ():
            text = ", ".join(f"{key} = {format_value(value)}" for key, value in values.items())
            tag = f"α {values['alpha']:g}" if "alpha" in values else ""
            if run and math.isfinite(place := float(self.viewing.x_of(run, step))):
                wanted.add((place, True, f"After step {step:,}: {text}", tag))
        for key in self._lines.keys() - wanted:
            self.plot.removeItem(self._lines.pop(key))
        for place, upright, text, tag in wanted - self._lines.keys():
            line = self._lines[place, upright, text, tag] = Rule(place, theme.MUTED, upright=upright)
            if tag:
                pg.InfLineLabel(line, tag, position=0.88, color=theme.MUTED).setFont(theme.small_font())
            line.setToolTip(tooltip(text))
            self.plot.addItem(line)
