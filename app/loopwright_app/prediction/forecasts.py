"""What the live probes and the governor add to the training plot, for the selected run."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import QObject

from loopwright.diagram.netlist import Floats
from loopwright.plant import ringing
from loopwright.plant.measured import UNRELIABLE
from loopwright.project.run import Run
from loopwright_app import theme
from loopwright_app.plots.marker import Band
from loopwright_app.plots.plot import Curve
from loopwright_app.plots.training import TrainingPanel
from loopwright_app.prediction.margin_strip import MarginStrip
from loopwright_app.readouts import quantity
from loopwright_app.runs.library import RunLibrary
from loopwright_app.widgets import OneLine, tooltip

MOST_FORECASTS = 300
_METHOD = (
    "The bright strokes on the plot are 20-step forecasts, each with its 90% band. Zoom in to see them.\n"
    "Predicted: the step response of the leading pole, at the latest live probe.\n"
    "Run: the fall of the loss from its start, and the period of its last 200 steps. A loss that is still falling "
    "has no overshoot or settling yet."
)


class ForecastLayer(QObject):
    def __init__(self, panel: TrainingPanel, library: RunLibrary) -> None:
        super().__init__(panel)
        self._panel, self._library = panel, library
        self.middles, self.bands = Curve(), [Band(), Band()]
        self.middles.setZValue(5)
        for item in (self.middles, *self.bands):
            panel.plot.addItem(item, ignoreBounds=True)
        self.strip, self.figures = MarginStrip(panel), OneLine("small")
        self.figures.setAccessibleName("Response figures, predicted and of the run")
        panel.body.addWidget(self.strip)
        panel.body.addWidget(self.figures)
        self._drawn: object = ()
        panel.redrawn.connect(self._redraw)
        self._redraw()

    def _redraw(self) -> None:
        run = self._library.selected
        run = run if run in self._library.visible() and self._panel.shows_losses else None
        probes = run.events["probe"] if run else []
        state = run and (run, len(probes), len(run.events["governor"]), run.info.status, self._panel.viewing)
        if (state, theme.is_light) == self._drawn:
            return
        self._drawn = state, theme.is_light
        self.strip.show_run(run)
        self.figures.setVisible(bool(probes))
        players = list(probes[-1][1]["margins"]) if probes else []
        strokes = [self._strokes(run, player) for player in players if run]
        for index, band in enumerate(self.bands):
            x, _, low, high = strokes[index] if index < len(strokes) else np.zeros((4, 0))
            band.draw(x, low, high, theme.faded(theme.TEXT, 0.22))
        x, middle, _, _ = np.hstack([np.zeros((4, 0)), *strokes])
        self.middles.draw(x, middle, theme.TEXT, width=1)
        if run and probes:
            self._compare(run, probes[-1][1], players[-1])

    def _strokes(self, run: Run, player: str) -> Floats:
        """x, middle, low and high, with a gap after each forecast."""
        parts = [np.zeros((4, 0))]
        for step, probe in run.events["probe"][-MOST_FORECASTS:]:
            if found := probe["forecasts"].get(player):
                x = self._panel.x_of(run, np.arange(step + 1, step + 1 + len(found["middle"]), dtype=float))
                parts += [np.array([x, found["middle"], found["low"], found["high"]], float), np.full((4, 1), math.nan)]
        return np.hstack(parts)

    def _compare(self, run: Run, probe: dict[str, Any], player: str) -> None:
        real = ringing.of_losses(*run.series(f"loss/{player}"))
        expected = ringing.of_pole(complex(*probe["pole"]), probe["ringing_steps"])
        rows = [
            (name, quantity(one, unit), quantity(other, unit)) for name, one, other, unit in _paired(expected, real)
        ]
        if probe["reliable"]:
            text = "Predicted/run: " + ", ".join(f"{name} {one}/{other}" for name, one, other in rows)
        else:
            text = f"{UNRELIABLE.capitalize()}. Run: " + ", ".join(f"{name} {other}" for name, _, other in rows)
        text = f"Margin {self.strip.latest}.  {text} steps"
        self.figures.setText(text)
        self.figures.setToolTip(tooltip(f"{text}\n{_METHOD}"))


def _paired(*sides: ringing.Ringing) -> list[tuple[Any, ...]]:
    rounded = ([value and float(f"{value:.2g}") for value in side] for side in sides)
    return list(zip(("overshoot", "settling", "period"), *rounded, ("%", "", ""), strict=True))
