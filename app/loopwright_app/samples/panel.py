"""The selected run's samples: at any step, or as α picks them."""

from PySide6.QtWidgets import QCheckBox, QHBoxLayout

from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import Choice, best_choice
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright_app.document import Document
from loopwright_app.readouts import MEASURES, Readout, share
from loopwright_app.runs.library import RunLibrary
from loopwright_app.samples.scrubber import DiagnosisLabel, Scrubber
from loopwright_app.samples.viewer import SampleViewer
from loopwright_app.widgets import OneLine, Panel, Readouts, Tabs, tooltip

BY_STEP, BY_ALPHA = "By step", "By α"


class SamplesPanel(Panel):
    def __init__(self, document: Document, library: RunLibrary) -> None:
        super().__init__("Samples")
        self._document, self._library = document, library
        self._run: Run | None = None
        self.showing: tuple[Run, int | Choice] | None = None
        self.mode = Tabs([BY_STEP, BY_ALPHA])
        self.mode.chosen.connect(self._draw)
        self.viewer = SampleViewer()
        self.path = QCheckBox("Path")
        self.path.setToolTip(tooltip("Show the denoising path, from noise to sample."))
        self.path.toggled.connect(self._redraw)
        self.diagnosis = DiagnosisLabel()
        self.scrubber = Scrubber()
        self.scrubber.valueChanged.connect(self._scrub)
        self.caption = OneLine("muted")
        self.scores = Readouts()
        self.header.addStretch()
        self.header.addWidget(self.mode)
        controls = QHBoxLayout()
        controls.addWidget(self.scrubber, 1)
        controls.addWidget(self.path)
        self.body.addWidget(self.diagnosis)
        self.body.addWidget(self.viewer, 1)
        self.body.addLayout(controls)
        self.body.addWidget(self.caption)
        self.body.addWidget(self.scores)
        library.changed.connect(self._follow_runs)
        library.grew.connect(self._follow_runs)
        document.changed.connect(self._follow_alpha)
        self._follow_runs()

    def _follow_runs(self) -> None:
        run = None if self._library.truth else self._library.selected
        is_new = run is not self._run
        if is_new and run and (run.info.status.is_live or self._run is None):
            self.mode.choose(BY_STEP if run.info.status.is_live else BY_ALPHA)
        self._run = run
        for widget in (self.mode, self.scores):
            widget.setVisible(run is None or run.info.hallucination_floor is not None)
        self.scrubber.follow(run)
        self._draw()
        self.diagnosis.follow(run)

    def _redraw(self) -> None:
        self.showing = None
        self._draw()

    def _follow_alpha(self, before: Project, after: Project) -> None:
        if before.alpha != after.alpha:
            self.mode.choose(BY_ALPHA)
            self._draw()

    def _scrub(self) -> None:
        self.mode.choose(BY_STEP)
        self._draw()

    def _draw(self) -> None:
        run = self._run
        if run is None or not run.sample_steps:
            self._say("This run has no samples." if run else "Samples appear here once a run begins.")
            return
        if self.mode.current() == BY_ALPHA and run.choices:
            alpha = self._document.project.alpha
            wanted: int | Choice = best_choice(run.choices, alpha)
        else:
            wanted = run.sample_steps[self.scrubber.value()]
        if isinstance(wanted, Choice):
            self.caption.say(f"α {alpha:g}: {wanted.describe()}")
            self._score(wanted.hallucination, wanted.creativity, run)
        else:
            self.caption.say(f"Step {wanted:,} of {run.info.name}")
            self._score(run.latest("hallucination", wanted), run.latest("creativity", wanted), run)
        if (run, wanted) == self.showing:
            return
        try:
            arrays = run.chosen_samples(wanted) if isinstance(wanted, Choice) else run.samples(wanted)
        except LoopwrightError as error:
            self._say(str(error))
            return
        self.path.setVisible("path" in arrays)
        step = wanted.step if isinstance(wanted, Choice) else wanted
        self.viewer.show_samples(run, step, arrays, with_path="path" in arrays and self.path.isChecked())
        self.showing = run, wanted

    def _score(self, hallucination: float | None, creativity: float | None, run: Run | None) -> None:
        floor = share(run.info.hallucination_floor if run else None)
        self.scores.show_readouts(
            [
                MEASURES["hallucination"].readout(hallucination),
                Readout("Real data", floor, "The hallucination that real held-out data scores: the floor."),
                MEASURES["creativity"].readout(creativity),
            ]
        )

    def _say(self, text: str) -> None:
        self.showing = None
        self.viewer.say(text)
        self.path.hide()
        self.caption.clear()
        self._score(None, None, None)
