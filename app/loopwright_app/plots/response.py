"""The simulated response, with its figures."""

import itertools

import numpy as np
from PySide6.QtCore import Qt

from loopwright.errors import LoopwrightError
from loopwright.simulation.analysis import Analysis
from loopwright.simulation.figures import StepFigures, seconds_worth_showing
from loopwright.simulation.response import Response
from loopwright_app import theme
from loopwright_app.document import Document
from loopwright_app.plots.plot import LARGEST, Curves, Plot
from loopwright_app.readouts import figure_readouts
from loopwright_app.simulator import Simulator
from loopwright_app.widgets import Panel, Readouts, Tabs, tooltip

_SOLID, _DASHED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine
# The plant's response is the discriminator's output, so it wears that player's colour.
_PLANT_TRACES = {
    "reference": (theme.FAINT, _DASHED, 1),
    "generator": (theme.BLUE, _SOLID, 1),
    "response": (theme.ORANGE, _SOLID, 2),
}


class ResponsePanel(Panel):
    def __init__(self, document: Document, simulator: Simulator) -> None:
        super().__init__("Response")
        self._document = document
        self.sources = Tabs(["Step", "Sine", "Square", "Noise"])
        self.sources.setToolTip(tooltip("The reference that drives the textbook plant."))
        self.sources.chosen.connect(self._choose_source)
        self.plot = Plot("Simulated response", "seconds (100 steps each)")
        self.plot.hideButtons()
        self.plot.annotate(message="Simulating…")
        self.curves = Curves(self.plot)
        self.figures = Readouts()
        self.figures.show_readouts(figure_readouts(StepFigures()))
        self.header.addStretch()
        self.header.addWidget(self.sources)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.figures)
        document.changed.connect(self._show_source)
        simulator.responded.connect(self.show_response)
        simulator.analysed.connect(self.show_analysis)
        simulator.failed.connect(self.show_problem)

    def _choose_source(self, name: str) -> None:
        self._document.edit("Set source", self._document.project.with_values({"simulation.source": name.lower()}))

    def _show_source(self) -> None:
        self.sources.choose(self._document.project.simulation.source.capitalize())

    def show_response(self, response: Response) -> None:
        if len(response.times) < 2:
            self.curves.keep([])
            self.plot.annotate(message="The response runs away in its first step.")
            return
        scope_colours = itertools.cycle(theme.CURVES[2:])
        has_plant = _PLANT_TRACES.keys() & response.traces.keys() >= {"reference", "response"}
        styles = {name: style for name, style in _PLANT_TRACES.items() if has_plant and name in response.traces}
        styles |= {
            name: (next(scope_colours), _SOLID, 2)
            for name in response.traces
            if not has_plant or name.startswith("scope/")
        }
        seconds = seconds_worth_showing(response.times, response.values)
        shown = slice(int(np.searchsorted(response.times, seconds)) + 1)
        values = np.concatenate([[0.0], *(response.traces[name][shown] for name in styles)])
        values = values[np.abs(values) < LARGEST]
        self.plot.setRange(xRange=(0, seconds), yRange=_round_range(values.min(), values.max()), padding=0)
        self.curves.keep(list(styles))
        for name, style in styles.items():
            self.curves[name].draw(response.times[shown], response.traces[name][shown], *style)
        self.plot.annotate([(name.removeprefix("scope/"), *style[:2]) for name, style in reversed(styles.items())])

    def show_analysis(self, analysis: Analysis) -> None:
        self.figures.show_readouts(figure_readouts(analysis.figures))

    def show_problem(self, error: LoopwrightError) -> None:
        self.curves.keep([])
        self.plot.annotate(message=str(error))
        self.figures.show_readouts(figure_readouts(StepFigures()))


def _round_range(low: float, high: float) -> tuple[float, float]:
    """Limits that move in steps, so that the curve moves under a slider and not the axes."""
    step = 2 ** np.ceil(np.log2(max(high - low, 1e-12) / 4))
    return step * (np.floor(low / step + 1e-6) - 0.1), step * (np.ceil(high / step + 0.05) + 0.1)
