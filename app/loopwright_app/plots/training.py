"""The losses and measures of real runs, one colour to a run."""

import itertools

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal

from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import format_value
from loopwright.language.frontier import Truth
from loopwright.metrics.smoothing import binned_means
from loopwright.project.language_run import known_truth
from loopwright.project.run import Run
from loopwright_app import theme
from loopwright_app.plots.plot import Curves, Plot
from loopwright_app.readouts import Measure, measures_of
from loopwright_app.runs.library import RunLibrary
from loopwright_app.widgets import Dropdown, Panel, tooltip

SMOOTH_POINTS = 150
_STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashLine, Qt.PenStyle.DashDotLine)


def _quantities(truth: Truth | None) -> dict[str, Measure]:
    """By the prefix of the names that a run logs them under."""
    losses = {"loss/": Measure("Losses", "", "Each player's loss: every step faintly, and its local mean on top.")}
    weights = {"weight/": Measure("Weights", "", "The Dirac GAN's two weights.")}
    if truth:
        weights = {}
        losses = {
            "loss/": Measure("Loss", "", "What the model trains on: each batch's cross-entropy, or its J.", "nats"),
            "batch/cross_entropy": Measure("Training cross-entropy", "", "The mean of −ln q over each batch.", "nats"),
        }
    return {
        **losses,
        **measures_of(truth),
        "gradient/": Measure("Gradient norms", "", "The norm of each player's gradient."),
        **weights,
        "scope/": Measure("Scopes", "", "The RMS of the signal at each Scope block."),
    }


class TrainingPanel(Panel):
    redrawn = Signal()

    def __init__(self, library: RunLibrary) -> None:
        super().__init__("Training")
        self._library = library
        self.quantity = Dropdown("What to plot")
        self.quantity.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
        self._quantities: dict[str, Measure] = {}
        self.quantity.currentIndexChanged.connect(self._change_quantity)
        self.plot = Plot("Training curves", "steps")
        self.curves = Curves(self.plot)
        self._lines: dict[tuple[float, int, str, str], pg.InfiniteLine] = {}
        self.header.addStretch()
        self.header.addWidget(self.quantity)
        self.body.addWidget(self.plot, 1)
        library.changed.connect(self.redraw)
        library.grew.connect(self.redraw)
        self.redraw()

    @property
    def shows_losses(self) -> bool:
        return bool(self.quantity.currentData() == "loss/")

    def x_of(self, run: Run, steps: Floats) -> Floats:
        """Where these steps of a run lie on the x axis. They may be still to come."""
        return steps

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
        library = self._library
        truth = library.leading_truth
        self._offer(_quantities(truth))
        prefix = self.quantity.currentData()
        self.plot.y_name = self._quantities[prefix].unit
        # A share of samples, a KL and a cross-entropy do not belong on one axis.
        runs = [run for run in library.visible() if prefix != "hallucination" or known_truth(run) is truth]
        # The generator comes first, and so gets the solid line.
        names = sorted(
            {name for run in runs for name in run.names(prefix)},
            key=lambda name: ("generator" not in name, name),
        )
        styles = dict(zip(names, itertools.cycle(_STYLES), strict=False))
        drawn = [(run, name) for run in runs for name in run.names(prefix)]
        raw = [(run, name, "raw") for run, name in drawn if run is library.selected and "/" in name]
        self.curves.keep([*raw, *drawn])
        for run, name in drawn:
            steps, values = run.series(name)
            self.curves[run, name].draw(*binned_means(steps, values, SMOOTH_POINTS), library.colour(run), styles[name])
            if (run, name, "raw") in raw:
                self.curves[run, name, "raw"].draw(steps, values, theme.faded(library.colour(run), 0.2), width=1)

        has_floor = prefix == "hallucination" and truth is None
        floor = library.selected.info.hallucination_floor if library.selected and has_floor else None
        self._mark(library.selected if library.selected in runs else None, floor)
        legend = [
            (name.removeprefix(prefix).lstrip("/"), theme.TEXT, style)
            for name, style in styles.items()
            if name != prefix
        ]
        legend += [("real data", theme.MUTED, Qt.PenStyle.DashLine)] * (floor is not None)
        empty = "No run on show has logged this yet." if library.runs else "Press Train, and the losses stream in here."
        self.plot.annotate(legend, "" if drawn else empty)
        self.redrawn.emit()

    def _mark(self, run: Run | None, floor: float | None) -> None:
        """An upright line wherever gains were changed, and a level one at the floor."""
        wanted = {(floor, 0, "What real held-out data scores", "")} if floor is not None else set()
        changes = run.changes if run else []
        for (step, values), after in itertools.zip_longest(changes, changes[1:]):
            if after is None or after[0] > step + 20:  # a drag changes a gain at every step: mark its end
                text = ", ".join(f"{key} = {format_value(value)}" for key, value in values.items())
                tag = f"α {values['alpha']:g}" if "alpha" in values else ""
                wanted.add((step, 90, f"After step {step:,}: {text}", tag))
        for key in self._lines.keys() - wanted:
            self.plot.removeItem(self._lines.pop(key))
        for place, angle, text, tag in wanted - self._lines.keys():
            line = self._lines[place, angle, text, tag] = pg.InfiniteLine(
                place, angle, pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine)
            )
            if tag:
                pg.InfLineLabel(line, tag, position=0.88, color=theme.MUTED).setFont(theme.small_font())
            line.setToolTip(tooltip(text))
            self.plot.addItem(line)
