"""The losses and measures of real runs, one colour to a run."""

import itertools

import pyqtgraph as pg
from PySide6.QtCore import Qt

from loopwright.diagram.parameters import format_value
from loopwright.metrics.smoothing import binned_means
from loopwright.project.run import Run
from loopwright_app import theme
from loopwright_app.plots.plot import Curves, Plot
from loopwright_app.readouts import MEASURES
from loopwright_app.runs.library import RunLibrary
from loopwright_app.widgets import Dropdown, Panel, tooltip

SMOOTH_POINTS = 150
_STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashLine, Qt.PenStyle.DashDotLine)
_GROUPS = {
    "loss/": ("Losses", "Each player's loss: every step faintly, and its local mean on top."),
    **{name: (measure.label, measure.method) for name, measure in MEASURES.items()},
    "gradient/": ("Gradient norms", "The norm of each player's gradient."),
    "weight/": ("Weights", "The Dirac GAN's two weights."),
    "scope/": ("Scopes", "The RMS of the signal at each Scope block."),
}


class TrainingPanel(Panel):
    def __init__(self, library: RunLibrary) -> None:
        super().__init__("Training")
        self._library = library
        self.quantity = Dropdown("What to plot")
        for index, (prefix, (name, method)) in enumerate(_GROUPS.items()):
            self.quantity.addItem(name, prefix)
            self.quantity.setItemData(index, tooltip(method), Qt.ItemDataRole.ToolTipRole)
        self.quantity.currentIndexChanged.connect(self._change_quantity)
        self.plot = Plot("Training curves", "steps")
        self.curves = Curves(self.plot)
        self._lines: dict[tuple[float, int, str], pg.InfiniteLine] = {}
        self.header.addStretch()
        self.header.addWidget(self.quantity)
        self.body.addWidget(self.plot, 1)
        library.changed.connect(self.redraw)
        library.grew.connect(self.redraw)
        self.redraw()

    def _change_quantity(self) -> None:
        self.plot.enableAutoRange()
        self.redraw()

    def redraw(self) -> None:
        prefix, library = self.quantity.currentData(), self._library
        runs = library.visible()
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

        floor = library.selected.info.hallucination_floor if library.selected and prefix == "hallucination" else None
        self._mark(library.selected if library.selected in runs else None, floor)
        legend = [
            (name.removeprefix(prefix).lstrip("/"), theme.TEXT, style)
            for name, style in styles.items()
            if name != prefix
        ]
        legend += [("real data", theme.MUTED, Qt.PenStyle.DashLine)] * (floor is not None)
        empty = "No run on show has logged this yet." if library.runs else "Press Train, and the losses stream in here."
        self.plot.annotate(legend, "" if drawn else empty)

    def _mark(self, run: Run | None, floor: float | None) -> None:
        """An upright line wherever gains were changed, and a level one at the floor."""
        wanted = {(floor, 0, "What real held-out data scores")} if floor is not None else set()
        changes = run.changes if run else []
        for (step, values), after in itertools.zip_longest(changes, changes[1:]):
            if after is None or after[0] > step + 20:  # a drag changes a gain at every step: mark its end
                text = ", ".join(f"{key} = {format_value(value)}" for key, value in values.items())
                wanted.add((step, 90, f"After step {step:,}: {text}"))
        for key in self._lines.keys() - wanted:
            self.plot.removeItem(self._lines.pop(key))
        for place, angle, text in wanted - self._lines.keys():
            line = self._lines[place, angle, text] = pg.InfiniteLine(
                place, angle, pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine)
            )
            line.setToolTip(tooltip(text))
            self.plot.addItem(line)
