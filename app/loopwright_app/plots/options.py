"""The controls for how runs' curves are shown."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QHBoxLayout, QWidget

from loopwright.project.traces import USUAL_SHARE, Viewing
from loopwright_app.widgets import Slider, Tabs, label, tooltip

TICKS_A_DECADE, DECADES, MOST_SHARE = 10, 4, 0.2


class ViewingOptions(QWidget):
    changed = Signal()

    def __init__(self, *, across: bool) -> None:
        super().__init__()
        self.smoothing, self.window_text = Slider("Smoothing", TICKS_A_DECADE * DECADES), label(style="small")
        self.smoothing.setValue(round(TICKS_A_DECADE * (DECADES + math.log10(USUAL_SHARE / MOST_SHARE))))
        self.smoothing.setToolTip(tooltip("The width of a centred moving mean. At the left, every step is shown."))
        self.smoothing.setFixedWidth(120)
        self.window_text.setMinimumWidth(76)
        self.axis = Tabs(["Steps", "Time"])
        self.axis.setToolTip(tooltip("Time is what the run spent training and measuring, without its pauses."))
        self.log_x, self.log_y, self.seeds = QCheckBox("Log x"), QCheckBox("Log y"), QCheckBox("Mean over seeds")
        self.seeds.setToolTip(tooltip("Runs that differ only in their seed become one line, with ± 1 s.d. shaded."))
        layout = QBoxLayout(QBoxLayout.Direction.LeftToRight if across else QBoxLayout.Direction.TopToBottom, self)
        layout.setContentsMargins(*[0 if across else 10] * 4)
        layout.setSpacing(10)
        for widgets in (
            (label("Smoothing", "muted"), self.smoothing, self.window_text),
            (self.axis, self.log_x, self.log_y),
            (self.seeds,),
        ):
            layout.addLayout(row := QHBoxLayout())
            for widget in widgets:
                row.addWidget(widget)
            row.addStretch()
        boxes = self.log_x, self.log_y, self.seeds
        for signal in (self.smoothing.valueChanged, self.axis.chosen, *(box.toggled for box in boxes)):
            signal.connect(self.changed)

    @property
    def viewing(self) -> Viewing:
        tick = self.smoothing.value()
        return Viewing(
            smoothing=float(f"{MOST_SHARE * 10 ** (tick / TICKS_A_DECADE - DECADES):.2g}") if tick else 0,
            log_x=self.log_x.isChecked(),
            log_y=self.log_y.isChecked(),
            by_time=self.axis.current() == "Time",
            over_seeds=self.seeds.isChecked(),
        )

    def show_window(self, steps: int) -> None:
        self.window_text.setText(f"{steps:,} steps" if steps > 1 else "none")
