"""What stands around a run's samples, be they pictures or text: the step scrubber and the diagnosis."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QLabel

from loopwright.project.diagnosis import diagnose
from loopwright.project.run import Run
from loopwright_app.widgets import Slider, tooltip


class Scrubber(Slider):
    """Its value is an index into `run.sample_steps`. Left at the end, it keeps up with a live run."""

    def __init__(self) -> None:
        super().__init__("Step of the samples", 0)
        self.setToolTip(tooltip("Go back through the sampled steps, all on the same random draws."))

    def follow(self, run: Run | None) -> None:
        at_end = self.value() == self.maximum()
        with QSignalBlocker(self):
            self.setMaximum(max(len(run.sample_steps) - 1, 0) if run else 0)
            if at_end and not self.isSliderDown():
                self.setValue(self.maximum())
        self.setEnabled(self.maximum() > 0)


class DiagnosisLabel(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setObjectName("diagnosis")

    def follow(self, run: Run | None) -> None:
        found = diagnose(run) if run else []
        self.setText("\n".join(f"{one.name}. {one.advice}" for one in found))
        self.setVisible(bool(found))
