"""The passages that a run stored as it trained."""

from loopwright.errors import LoopwrightError
from loopwright.project.language_run import known_truth, stored_passage
from loopwright.project.run import Run
from loopwright_app.language.passage_view import PassageView, whole_sentences
from loopwright_app.readouts import SCORES, measures_of
from loopwright_app.samples.scrubber import DiagnosisLabel, Scrubber
from loopwright_app.widgets import OneLine, Page, Readouts


class HistoryPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self._run: Run | None = None
        self.showing: tuple[Run, int] | None = None
        self.diagnosis, self.view, self.scrubber = DiagnosisLabel(), PassageView(), Scrubber()
        self.scrubber.valueChanged.connect(self._draw)
        self.caption, self.scores = OneLine("muted"), Readouts()
        for widget in (self.diagnosis, self.view, self.scrubber, self.caption, self.scores):
            self.body.addWidget(widget, int(widget is self.view))

    def follow(self, run: Run | None) -> None:
        self._run = run
        self.scrubber.follow(run)
        self.diagnosis.follow(run)
        self._draw()

    def _draw(self) -> None:
        run = self._run
        if run is None or not run.sample_steps:
            self._say("This run has no text yet." if run else "Press Train, and what the model writes appears here.")
            return
        step = run.sample_steps[self.scrubber.value()]
        measures = measures_of(known_truth(run))
        self.scores.show_readouts([measures[name].readout(run.latest(name, step)) for name in SCORES])
        if (run, step) != self.showing:
            try:
                self.view.show_tokens(whole_sentences(stored_passage(run, step)))
            except LoopwrightError as error:
                self._say(str(error))
                return
        self.showing = run, step
        self.caption.say(f"Step {step:,} of {run.info.name}, untilted")
        self.scores.show()

    def _say(self, message: str) -> None:
        self.showing = None
        self.view.say(message)
        self.caption.clear()
        self.scores.hide()
