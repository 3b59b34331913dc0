"""The selected run's samples: at any step, or as α picks them."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QStackedWidget

from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import Choice, best_choice
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright_app.document import Document
from loopwright_app.readouts import MEASURES, Readout, share
from loopwright_app.runs.library import RunLibrary
from loopwright_app.samples.views import ImageGrid, PointScatter
from loopwright_app.widgets import OneLine, Panel, Readouts, Slider, Tabs, label, tooltip

BY_STEP, BY_ALPHA = "By step", "By α"


class SamplesPanel(Panel):
    def __init__(self, document: Document, library: RunLibrary) -> None:
        super().__init__("Samples")
        self._document, self._library = document, library
        self._run: Run | None = None
        self.showing: tuple[Run, int | Choice] | None = None
        self.mode = Tabs([BY_STEP, BY_ALPHA])
        self.mode.chosen.connect(self._draw)
        self.grid, self.scatter = ImageGrid(), PointScatter()
        self.grid.setToolTip(tooltip("The same random draws at every step. Hallucinated samples are outlined."))
        self.message = label(style="small", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._views = QStackedWidget()
        for view in (self.message, self.grid, self.scatter):
            self._views.addWidget(view)
        self.scrubber = Slider("Step of the samples", 0)
        self.scrubber.valueChanged.connect(self._scrub)
        self.caption = OneLine("muted")
        self.scores = Readouts()
        self.header.addStretch()
        self.header.addWidget(self.mode)
        self.body.addWidget(self._views, 1)
        for widget in (self.scrubber, self.caption, self.scores):
            self.body.addWidget(widget)
        library.changed.connect(self._follow_runs)
        library.grew.connect(self._follow_runs)
        document.changed.connect(self._follow_alpha)
        self._follow_runs()

    def _follow_runs(self) -> None:
        run, scrubber = self._library.selected, self.scrubber
        is_new = run is not self._run
        if is_new and run and (run.info.status.is_live or self._run is None):
            self.mode.choose(BY_STEP if run.info.status.is_live else BY_ALPHA)
        self._run = run
        at_end = scrubber.value() == scrubber.maximum()
        with QSignalBlocker(scrubber):
            scrubber.setMaximum(max(len(run.sample_steps) - 1, 0) if run else 0)
            if at_end and not scrubber.isSliderDown():
                scrubber.setValue(scrubber.maximum())
        scrubber.setEnabled(scrubber.maximum() > 0)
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
            self.caption.setText(f"α {alpha:g}: {wanted.describe()}")
            self._score(wanted.hallucination, wanted.creativity, run)
        else:
            self.caption.setText(f"Step {wanted:,} of {run.info.name}")
            self._score(run.latest("hallucination", wanted), run.latest("creativity", wanted), run)
        if (run, wanted) == self.showing:
            return
        try:
            arrays = run.chosen_samples(wanted) if isinstance(wanted, Choice) else run.samples(wanted)
        except LoopwrightError as error:
            self._say(str(error))
            return
        view = self.scatter if "points" in arrays else self.grid
        view.show_samples(arrays)
        self._views.setCurrentWidget(view)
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
        self.message.setText(text)
        self._views.setCurrentWidget(self.message)
        self.caption.clear()
        self._score(None, None, None)
