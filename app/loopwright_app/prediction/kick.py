"""The kick test: the real network's step response over the simulated one."""

from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from loopwright.plant.kick_result import Kick
from loopwright_app import theme
from loopwright_app.jobs import Job
from loopwright_app.plots.plot import Curves, Plot
from loopwright_app.prediction.job_dialog import JobDialog
from loopwright_app.readouts import ABSENT, Readout, quantity
from loopwright_app.widgets import Readouts, label

GOOD, FAIR = 0.95, 0.7
_ABOUT = (
    "Two copies of your network are pushed apart along its sharpest direction, and trained on the same batches. "
    "How they close up again is the real step response. No run is changed."
)


class KickDialog(JobDialog):
    def __init__(self, parent: QWidget, job: Job, request: dict[str, Any]) -> None:
        super().__init__(parent, "Kick test", _ABOUT, job)
        self.kick: Kick | None = None
        self.plot = Plot("Kick test", "steps after the kick", "share of the kick taken back")
        self.readouts, self.verdict = Readouts(), label(wrap=True)
        for widget, stretch in ((self.plot, 1), (self.readouts, 0), (self.verdict, 0)):
            self.body.addWidget(widget, stretch)
        self.plot.annotate(message="Training the two copies…")
        self.resize(680, 460)
        self.ask(**request)

    def end(self, error: str) -> None:
        super().end(error)
        if self.kick is None:
            self.plot.annotate(message="No response to show.")

    def show_result(self, result: dict[str, Any]) -> None:
        kick = self.kick = Kick.from_json(result)
        steps, curves, fit = np.arange(len(kick.real), dtype=float), Curves(self.plot), kick.r_squared
        keys = [("simulated", theme.BLUE, Qt.PenStyle.DashLine), ("real", theme.ORANGE, Qt.PenStyle.SolidLine)]
        curves.keep(keys[::-1])
        for key, values in zip(keys, (kick.simulated, kick.real), strict=True):
            curves[key].draw(steps, values, *key[1:])
        shown = np.r_[0, 1, kick.real, kick.simulated.clip(-2, 3)]  # a runaway model must not flatten the real curve
        self.plot.setYRange(np.nanmin(shown), np.nanmax(shown))
        self.plot.annotate(keys)
        fit_text = f"{fit:.3f}" if fit >= 0 else "below 0" if fit < 0 else ABSENT
        self.readouts.show_readouts(
            [
                Readout("R²", fit_text, "The share of the real curve's variance that is explained. Nothing is fitted."),
                Readout("Kicked", f"the {kick.player}", "The player that is nearest its limit."),
                Readout("At step", f"{kick.step:,}", "Where the plant was probed, but no sooner than step 50."),
                Readout("Linear margin", quantity(kick.margin, "×"), "As measured where the kick was given."),
            ]
        )
        self.verdict.setText(
            "The simulation matches your network here."
            if fit >= GOOD
            else "The simulation gives the shape of the response, but not its detail."
            if fit >= FAIR
            else "No reliable prediction here: the curvature changes too much from batch to batch, or as the weights "
            "move. The limit comes from trial runs, and does not rest on this."
        )
