"""Score my text: pasted or from files, by document and by token."""

import functools
import shutil
import tempfile
from pathlib import Path
from typing import Any, get_args

from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QMenu, QPlainTextEdit, QPushButton

from loopwright.files import replacing
from loopwright.language.documents import SUFFIXES, Split
from loopwright.language.passage import Token
from loopwright.language.scores import Row
from loopwright_app.jobs import Event, Job, Line
from loopwright_app.language.controls import Activity
from loopwright_app.language.passage_view import PassageView
from loopwright_app.language.score_table import COLUMNS, ScoreTable
from loopwright_app.language.subject import Subject
from loopwright_app.widgets import Dropdown, Page, Readouts, button, label, row, tooltip

LISTED_DOCUMENTS, SHOWN_TOKENS = 1000, 5000  # the CSV files have them all
_FILTER = f"Text and JSON Lines ({' '.join(f'*{suffix}' for suffix in SUFFIXES)});;All files (*)"


class ScoringPage(Page):
    def __init__(self, subject: Subject, line: Line) -> None:
        super().__init__()
        self._subject, self.job = subject, Job("score", line)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None  # so that saving need not score again
        self._passages: list[list[Token]] = [[]]
        self._scored_by, self._documents = "", 0
        self.total: Row | None = None
        self.text = QPlainTextEdit(placeholderText="Paste text here, or choose files", tabChangesFocus=True)
        self.text.setAccessibleName("Text to score")
        self.text.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 14)
        self.split = Dropdown("What one document is", [f"By {split}" for split in get_args(Split)])
        self.split.setToolTip(tooltip("What one document of plain text is."))
        self.field = QLineEdit("text")
        self.field.setAccessibleName("JSON field")
        self.field.setToolTip(tooltip("The field of each line of a JSON Lines file that holds its text."))
        self.tilted = QCheckBox("Tilt by α")
        self.tilted.setToolTip(tooltip("Score with the model as α tilts it, not as it was trained."))
        self.score = button("Score", lambda: self._ask(text=self.text.toPlainText()), "Score the text above.")
        self.choose = button("Score files…", self._choose_files, "UTF-8 text or JSON Lines files, of any length.")
        self.save = QPushButton("Save CSV")
        menu = QMenu(self.save)
        for kind in ("documents", "tokens"):
            menu.addAction(f"A row for each {kind[:-1]}…", functools.partial(self._save, kind))
        self.save.setMenu(menu)
        self.table, self.view, self.totals = ScoreTable(), PassageView(), Readouts()
        self.table.currentItemChanged.connect(self._show_passage)
        self.activity = Activity.of(self.job)
        self.body.addWidget(self.text)
        self.body.addLayout(row(self.split, label("JSON field", "muted"), self.field, self.tilted, stretch=self.field))
        self.body.addLayout(row(self.score, self.choose, None, self.save))
        for widget, stretch in ((self.table, 2), (self.view, 3), (self.totals, 0), (self.activity, 0)):
            self.body.addWidget(widget, stretch)
        self.job.answered.connect(self._take)
        self.job.ended.connect(self._end)
        self.clear()

    def clear(self) -> None:
        self.job.cancel()
        self.activity.end()
        self._passages, self._documents, self.total = [[]], 0, None
        self.table.empty()
        self.view.say("The tokens of the selected document appear here.")
        self._show_total()

    def remove_files(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def _choose_files(self) -> None:
        files, _ = QFileDialog.getOpenFileNames(self, "Choose files to score", str(Path.home()), _FILTER)
        if files:
            self._ask(files=files, field=self.field.text())

    def _ask(self, **source: Any) -> None:
        self.clear()
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="loopwright-", ignore_cleanup_errors=True)
        alpha = self._subject.alpha if self.tilted.isChecked() else 0
        self._scored_by = f"{self._subject.describe()}, {f'α {alpha:g}' if alpha else 'untilted'}"
        self.job.ask(
            **self._subject.request(),
            **source,
            split=get_args(Split)[self.split.currentIndex()],
            alpha=alpha,
            shown_tokens=SHOWN_TOKENS,
            documents_csv=str(self._file("documents")),
            tokens_csv=str(self._file("tokens")),
        )

    def _file(self, kind: str) -> Path:
        assert self._scratch
        return Path(self._scratch.name) / f"{kind}.csv"

    def _take(self, events: list[Event]) -> None:
        for event in events:
            match event["event"]:
                case "token" if self._documents < LISTED_DOCUMENTS:
                    self._passages[-1].append(Token.from_dict(event["token"]))
                case "document":
                    self._documents += 1
                    if self._documents <= LISTED_DOCUMENTS:
                        self._passages.append([])
                        self.table.add(event["score"])
                case "scored":
                    self.total = event["score"]
        self._show_passage()

    def _show_passage(self) -> None:
        if passage := self._passages[max(self.table.currentIndex().row(), 0)]:
            if passage != self.view.tokens:
                self.view.show_tokens(passage)
        elif self._documents:
            self.view.say(f"Only the first {SHOWN_TOKENS:,} tokens are shown. The CSV file has them all.")

    def _end(self, error: str) -> None:
        self._show_total()
        if self.total:
            count, is_cut = self._documents, self._documents > LISTED_DOCUMENTS or self.total["tokens"] > SHOWN_TOKENS
            rest = ". Not all is shown, but the CSV files have it" * is_cut
            self.activity.caption.say(f"{count:,} document{'s' * (count != 1)}, by {self._scored_by}{rest}")
        elif not error:
            self.activity.caption.say("Cancelled")

    def _show_total(self) -> None:
        total = self.total or {}
        self.totals.show_readouts([measure.readout(total.get(name)) for name, measure in list(COLUMNS.items())[:4]])
        self.save.setEnabled(bool(total))

    def _save(self, kind: str) -> None:
        def copy(path: Path) -> None:
            with replacing(path) as draft:
                shutil.copyfile(self._file(kind), draft)

        self.activity.save_csv(f"{kind}.csv", copy)
