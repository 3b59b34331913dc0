"""What stands in place of the samples for a language model."""

from PySide6.QtCore import QSignalBlocker

from loopwright.project.language_run import gpt_of, known_truth
from loopwright.project.run import Run
from loopwright_app.document import Document
from loopwright_app.jobs import Line
from loopwright_app.language.finding import FindingPage
from loopwright_app.language.history import HistoryPage
from loopwright_app.language.scoring import ScoringPage
from loopwright_app.language.subject import Subject
from loopwright_app.language.writing import WritingPage
from loopwright_app.runs.library import RunLibrary
from loopwright_app.widgets import Dropdown, Panel, Tabs, tooltip

BY_STEP, WRITE, SCORE, FIND = "By step", "Write", "Score", "Find α*"


class TextPanel(Panel):
    def __init__(self, document: Document, library: RunLibrary, subject: Subject) -> None:
        super().__init__("Text")
        self._document, self._library, self._subject = document, library, subject
        self._models: list[tuple[str, Run | None]] = []
        self._was_live = False
        self.lines = reading, sweeping = Line(self), Line(self)  # a sweep can take hours, and must not hold up α
        self.history, self.writing = HistoryPage(), WritingPage(subject, reading)
        self.scoring, self.finding = ScoringPage(subject, reading), FindingPage(document, subject, sweeping)
        self._pages = {BY_STEP: self.history, WRITE: self.writing, SCORE: self.scoring, FIND: self.finding}
        self.tabs = Tabs(list(self._pages))
        self.tabs.chosen.connect(self.turn_to)
        self.model = Dropdown("Model")
        self.model.setToolTip(tooltip("A run at its latest checkpoint, or the project's model before any training."))
        self.model.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
        self.model.activated.connect(lambda index: library.select(self._models[index][1]))
        self.header.addWidget(self.model)
        self.header.addStretch()
        self.header.addWidget(self.tabs)
        for page in self._pages.values():
            self.body.addWidget(page, 1)
        self.turn_to(BY_STEP)
        for change in (library.changed, library.grew):
            change.connect(self._follow_runs)
        document.changed.connect(self._offer_models)
        document.opened.connect(self._forget_results)
        subject.replaced.connect(self._greet_model)
        subject.alpha_moved.connect(self._follow_alpha)

    def shut_down(self) -> None:
        self._subject.blockSignals(True)
        for line in self.lines:
            line.close()
        self.scoring.remove_files()

    def turn_to(self, name: str) -> None:
        self.tabs.choose(name)
        for page in self._pages.values():
            if page is not self._pages[name]:
                page.hide()
        self._pages[name].show()

    def _forget_results(self) -> None:
        self.scoring.clear()
        self.finding.clear()

    def _greet_model(self) -> None:
        subject = self._subject
        run = subject.run
        if run and run.info.status.is_live:
            self.turn_to(BY_STEP)
        elif self.tabs.current() in (BY_STEP, WRITE):
            self.turn_to(WRITE if (run.choices if run else subject.is_pretrained) else BY_STEP)

    def _follow_runs(self) -> None:
        run = self._subject.run
        self.history.follow(run)
        is_live = bool(run and run.info.status.is_live)
        scrubber = self.history.scrubber
        if self._was_live and not is_live and scrubber.value() == scrubber.maximum():
            self._greet_model()
        self._was_live = is_live
        self._offer_models()

    def _follow_alpha(self) -> None:
        subject = self._subject
        if self.tabs.current() == BY_STEP and subject.run and not subject.trains_on_alpha:
            self.turn_to(WRITE)

    def _offer_models(self) -> None:
        if not self._subject.is_language:
            return
        runs = [run for run in reversed(self._library.runs) if known_truth(run)]
        models: list[tuple[str, Run | None]] = [(f"Run {run.folder.path.name}", run) for run in runs]
        if gpt := gpt_of(self._document.project):
            models.append(("Pretrained" if gpt.network == "pretrained" else "Untrained", None))
        with QSignalBlocker(self.model):
            if models != self._models:
                self._models = models
                self.model.clear()
                self.model.addItems([name for name, _ in models])
            places = [index for index, (_, run) in enumerate(models) if run is self._subject.run]
            self.model.setCurrentIndex(places[0] if places else -1)
