"""The task's KL against α, with its spread over seeds and its minimum."""

import numpy as np
from PySide6.QtCore import Qt

from loopwright.language.sweep import Sweep
from loopwright_app import theme
from loopwright_app.plots.marker import Band, Marker, Rule
from loopwright_app.plots.plot import Curve, Plot


class SweepPlot(Plot):
    def __init__(self) -> None:
        super().__init__("The task's KL against α", "α")
        self.mean, self.minimum = Curve(), Marker(theme.GREEN)
        self._band, self._line = Band(), Rule(0, theme.GREEN)
        for item in (self._band, self._line, self.mean, self.minimum):
            self.addItem(item)

    def show_sweep(self, sweep: Sweep) -> None:
        kept, seeds = np.isfinite(sweep.mean), len(sweep.values)
        alphas, low, high = sweep.alphas[kept], (sweep.mean - sweep.spread)[kept], (sweep.mean + sweep.spread)[kept]
        self._band.draw(alphas, low, high, theme.faded(theme.BLUE, 0.25))
        self.mean.draw(sweep.alphas, sweep.mean, theme.BLUE)
        self.minimum.setData([sweep.best_alpha], [sweep.mean[sweep.best]])
        self._line.setValue(sweep.best_alpha)
        # Towards α = 1 the curve climbs so far that it would flatten the dip.
        near = alphas <= max((1 + sweep.best_alpha) / 2, 0.5)
        top = (high[near] if near.any() else high).max()
        self.setRange(xRange=(0, sweep.alphas[-1]), yRange=(low.min(), top), padding=0.08)
        self.y_name = f"{sweep.truth.label}, nats"
        name = f"mean ± s.d. of {seeds} seeds" if seeds > 1 else "one model"
        self.annotate([(name, theme.BLUE, Qt.PenStyle.SolidLine), ("α*", theme.GREEN, Qt.PenStyle.DashLine)])
