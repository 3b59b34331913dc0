"""The live margin under the training plot, and the governor's actions on both."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from loopwright.project.run import Run
from loopwright_app import theme
from loopwright_app.plots.marker import Rule
from loopwright_app.plots.plot import Curve, Plot
from loopwright_app.plots.training import TrainingPanel
from loopwright_app.readouts import ABSENT, quantity
from loopwright_app.widgets import tooltip

LOWEST, HIGHEST = 0.1, 100
MOST_MARKS = 400
_METHOD = (
    "The factor by which the learning rate could rise before the linearised loop turns unstable, from a quick probe "
    "of one batch. Healthy runs often hover at 1, the edge of stability."
)


class MarginStrip(Plot):
    def __init__(self, panel: TrainingPanel) -> None:
        super().__init__("Live margin", "")
        self._panel = panel
        self.setFixedHeight(32)
        self.setToolTip(tooltip(_METHOD))
        self.hideAxis("bottom")
        self.setMouseEnabled(x=True, y=False)
        self.hideButtons()
        self.setXLink(panel.plot)
        self.getViewBox().disableAutoRange()
        self.plotItem.layout.setContentsMargins(0, 0, 12, 0)
        self.getAxis("left").setTicks([[(0, "1×"), (1, "10×")]])
        self.margins, self.marks = Curve(), pg.ScatterPlotItem(pen=None, size=8, symbol="t", hoverable=True)
        self.marks.opts["tip"] = lambda data, **_: tooltip(data)
        for item in (Rule(0, theme.RED, upright=False), self.margins, self.marks):
            self.addItem(item)
        self.rollbacks: list[Rule] = []
        self.latest = ABSENT

    def _wrap_legend(self) -> None:
        """It has no legend, and no room to spare for one."""

    def show_run(self, run: Run | None) -> None:
        probes, actions = (run.events[kind] if run else [] for kind in ("probe", "governor"))
        self.setVisible(bool(probes or actions))
        while self.rollbacks:
            self._panel.plot.removeItem(self.rollbacks.pop())
        if run is None:
            return
        is_log = self._panel.viewing.log_x
        self.setLogMode(x=is_log)
        # The log holds null for a margin without end.
        margins = [min(math.inf if one is None else one for one in probe["margins"].values()) for _, probe in probes]
        heights = np.log10(np.clip(margins, LOWEST, HIGHEST))
        self.margins.draw(self._panel.x_of(run, np.array([step for step, _ in probes], float)), heights, theme.GREEN)
        top = max(heights.max(initial=0), 1) + 0.6
        self.setYRange(min(heights.min(initial=0), 0) - 0.5, top, padding=0)
        self.latest = quantity(float(f"{margins[-1]:.2g}"), "×") if probes and margins[-1] < math.inf else ABSENT
        spots = []
        for step, action in actions[-MOST_MARKS:]:
            x, text = float(self._panel.x_of(run, np.array(float(step)))), _describe(step, action)
            colour = theme.RED if action["action"] == "back" else theme.ORANGE
            spots.append({"pos": (math.log10(x) if is_log else x, top - 0.25), "brush": colour, "data": text})
            if action["action"] == "back":
                self.rollbacks.append(rule := Rule(x, theme.RED))
                rule.setPen(theme.RED, style=Qt.PenStyle.DotLine)
                rule.setToolTip(tooltip(text))
                self._panel.plot.addItem(rule)
        self.marks.setData(spots)


def _describe(step: int, action: dict[str, Any]) -> str:
    gains = ", ".join(f"the {player}'s gain to {gain:.2g}×" for player, gain in action["gains"].items())
    back = f"went back to the weights of step {action['to']:,} and " if action["action"] == "back" else ""
    damping = f", with {action['damping']:.2g} of extra damping" if action["damping"] else ""
    return f"Step {step:,}: the governor {back}set {gains}{damping}."
