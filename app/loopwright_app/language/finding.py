"""Find α*: a sweep, its verdict, and a button that applies it."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker

from loopwright.language.frontier import Truth
from loopwright.language.scores import csv_rows
from loopwright.language.sweep import TRAINED_ALPHAS, Method, Sweep
from loopwright.project.language_run import gpt_of, known_truth, with_objective
from loopwright_app.document import Document
from loopwright_app.jobs import Event, Job, Line
from loopwright_app.language.controls import Activity
from loopwright_app.language.subject import Subject
from loopwright_app.language.sweep_plot import SweepPlot
from loopwright_app.widgets import Dropdown, Page, button, label, row, tooltip

SEEDS = (1, 2, 3, 5, 10)


class Way(NamedTuple):
    method: Method
    trainings: int
    """For each seed."""
    meaning: str


WAYS = {
    "Tilt this run": Way("tilting", 0, "Tilts the run's latest checkpoint, with no training."),
    "Tilt new models": Way("tilting", 1, "Trains the project once for each seed, and tilts each model."),
    "Train on J": Way("training", len(TRAINED_ALPHAS), "Trains the project on J, once for each α and seed."),
}


class FindingPage(Page):
    def __init__(self, document: Document, subject: Subject, line: Line) -> None:
        super().__init__()
        self._document, self._subject, self.job = document, subject, Job("sweep", line)
        self.sweep: Sweep | None = None
        self._swept = ""
        self.way = Dropdown("How to sweep α")
        self.way.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
        self.seeds = Dropdown("Seeds", [f"{count} seed{'s' * (count > 1)}" for count in SEEDS])
        self.seeds.setCurrentIndex(SEEDS.index(3))
        self.seeds.setToolTip(tooltip("A seed fixes the first weights, the batches and the passages of a long task."))
        self.start = button("Find α*", self._ask, "Sweep α, and find where the model is closest to its task.")
        self.meaning, self.verdict = label(style="small", wrap=True), label(wrap=True)
        self.plot, self.activity = SweepPlot(), Activity.of(self.job)
        self.apply = button("", self._apply, "Set α, and the objective with which it was found.")
        self.save = button("Save CSV…", lambda: self.activity.save_csv("alpha.csv", self._write))
        self.body.addLayout(row(self.way, self.seeds, None, self.start))
        for widget in (self.meaning, self.plot, self.verdict):
            self.body.addWidget(widget, int(widget is self.plot))
        self.body.addLayout(row(self.apply, None, self.save))
        self.body.addWidget(self.activity)
        for change in (self.way.activated, self.seeds.activated, document.changed):
            change.connect(self._explain)
        subject.replaced.connect(self._offer_ways)
        self.job.answered.connect(self._take)
        self.job.ended.connect(self._end)
        self._offer_ways()
        self.clear()

    def clear(self) -> None:
        self.job.cancel()
        self.activity.end()
        self._show(None)

    def _offer_ways(self) -> None:
        can_tilt_run = self._subject.run is not None and not self._subject.trains_on_alpha
        with QSignalBlocker(self.way):
            self.way.clear()
            self.way.addItems([name for name, way in WAYS.items() if way.trainings or can_tilt_run])
        self._explain()

    def _explain(self) -> None:
        way = WAYS[self.way.currentText()]
        count, steps = way.trainings * SEEDS[self.seeds.currentIndex()], self._document.project.training.steps
        self.seeds.setEnabled(bool(way.trainings) or known_truth(self._subject.run) is not Truth.EXACT)
        self.meaning.setText(way.meaning + f" That is {count} × {steps:,} steps." * bool(count))

    def _ask(self) -> None:
        way, subject, project = WAYS[self.way.currentText()], self._subject, self._document.project
        self.clear()
        self._swept = f"By {way.method} {'the project' if way.trainings else subject.describe()}"
        source = subject.request((project if gpt_of(project) else subject.project) if way.trainings else None)
        self.job.ask(**source, method=way.method, seeds=SEEDS[self.seeds.currentIndex()])
        self.start.setEnabled(False)

    def _take(self, events: list[Event]) -> None:
        self._show(Sweep.from_dict(events[-1]["sweep"]))

    def _end(self, error: str) -> None:
        self.start.setEnabled(True)
        self.activity.caption.say(self._swept if self.sweep else "" if error else "Cancelled")

    def _show(self, sweep: Sweep | None) -> None:
        self.sweep = sweep
        self.verdict.setText(sweep.verdict() if sweep else "")
        self.apply.setText(f"Use α = {sweep.best_alpha:g}" if sweep else "Use α*")
        for action in (self.apply, self.save):
            action.setEnabled(sweep is not None)
        if sweep:
            self.plot.show_sweep(sweep)
        else:
            self.plot.annotate(
                message="α* is the α at which the model is closest to its task: the text on the GPT's task port, or "
                "else held-out text. It leaves 0 when the model is too sure of itself."
            )

    def _apply(self) -> None:
        assert self.sweep
        project = with_objective(self._document.project, "J" if self.sweep.method == "training" else "likelihood")
        self._document.edit("Use α*", project.changed(alpha=self.sweep.best_alpha))
        advice = " The objective is J: press Train." * (self.sweep.method == "training")
        self.activity.caption.say(f"α is now {self.sweep.best_alpha:g}.{advice}")

    def _write(self, path: Path) -> None:
        assert self.sweep
        with csv_rows(path) as write:
            for values in self.sweep.rows():
                write(values)
