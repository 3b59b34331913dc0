"""The α slider, over the selected run's measured trade-off."""

import pyqtgraph as pg
from PySide6.QtCore import Qt

from loopwright.metrics.tradeoff import Choice, best_choice, frontier
from loopwright.project.project import Project
from loopwright_app import theme
from loopwright_app.document import Document
from loopwright_app.plots.marker import Marker, Rule
from loopwright_app.plots.plot import Plot
from loopwright_app.runs.library import RunLibrary
from loopwright_app.samples.alpha_slider import AlphaSlider
from loopwright_app.samples.plane import Dots, Lines
from loopwright_app.widgets import OneLine, tooltip

_NOT_YET = "The trade-off is measured at each checkpoint of a run."
_NEVER = "This run has no measured samples, so α has nothing to choose from."


class AlphaPanel(AlphaSlider):
    def __init__(self, document: Document, library: RunLibrary) -> None:
        super().__init__(document)
        self._library = library
        self._choices: list[Choice] | None = None
        self.plot = Plot("Creativity against hallucination", "hallucination, %", "creativity")
        self.plot.setToolTip(
            tooltip("Each dot is one checkpoint at one sampler setting. α moves along the best of them.")
        )
        self._dots = Dots(theme.FAINT, 4)
        self._frontier = Lines(pen=pg.mkPen(theme.BLUE, width=2), antialias=True)
        self._floor = Rule(0, theme.MUTED)
        self.marker = Marker(theme.TEXT)
        for item in (self._floor, self._dots, self._frontier, self.marker):
            self.plot.addItem(item)
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.setting = OneLine("muted")
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.caption)
        self.body.addWidget(self.setting)
        library.changed.connect(self._redraw)
        library.grew.connect(self._redraw)
        document.changed.connect(self._follow)
        self._redraw()

    def _follow(self, before: Project, after: Project) -> None:
        if before.alpha != after.alpha:
            self._mark()

    def _redraw(self) -> None:
        run = None if self._library.truth else self._library.selected
        choices = run.choices if run else []
        is_measured = run is None or run.info.hallucination_floor is not None
        message = "" if choices else _NOT_YET if is_measured else _NEVER
        if (choices, message) == (self._choices, self.plot.message):
            return
        self._choices = choices
        legend = [("real data", theme.MUTED, Qt.PenStyle.DashLine)]
        self.plot.annotate(legend, message)
        if run and choices:
            best, floor = frontier(choices), 100 * (run.info.hallucination_floor or 0)
            self._dots.setData(*_places(choices))
            self._frontier.setData(*_places(best))
            self._floor.setValue(floor)
            hallucination, creativity = _places(best)
            self.plot.setRange(
                xRange=(0, min(max(1.3 * max(hallucination), 1.5 * floor, 1), 100)),
                yRange=(max(min(creativity) - 0.05, 0), min(max(creativity) + 0.05, 1)),
                padding=0.05,
            )
        self._mark()

    def _mark(self) -> None:
        alpha = self._document.project.alpha
        self.editor.show_value(alpha)
        self.caption.clear()
        self.setting.clear()
        if self._choices:
            choice = best_choice(self._choices, alpha)
            self.marker.setData(*_places([choice]))
            step, _, setting = choice.describe().partition(", ")
            self.caption.say(f"Best checkpoint: {step}")
            self.setting.say(setting)


def _places(choices: list[Choice]) -> tuple[list[float], list[float]]:
    return [100 * choice.hallucination for choice in choices], [choice.creativity for choice in choices]
