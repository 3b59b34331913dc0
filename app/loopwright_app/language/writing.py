"""A prompt, and the text that streams in. α rewrites it from the same random draws."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from loopwright.language.passage import Token, sentences
from loopwright_app import theme
from loopwright_app.jobs import Event, Job, Line
from loopwright_app.language.controls import Activity
from loopwright_app.language.passage_view import PassageView, whole_sentences
from loopwright_app.language.subject import Subject
from loopwright_app.widgets import Dropdown, Page, button, row, tooltip

LENGTHS = (32, 64, 128, 256, 512)


class WritingPage(Page):
    def __init__(self, subject: Subject, line: Line) -> None:
        super().__init__()
        self._subject, self.job = subject, Job("generate", line)
        self._seed, self._is_stale = 0, True
        self._prompt = ""  # as last entered: α must not pick up a word that is half typed
        self.written: list[Token] = []
        self._before: list[Token] = []
        self.prompt = QLineEdit(placeholderText="A prompt, or none", clearButtonEnabled=True)
        self.prompt.setAccessibleName("Prompt")
        self.prompt.returnPressed.connect(self._take_prompt)
        self.write = button("Write", self._take_prompt, "Continue the prompt.")
        self.redraw = button("", self._draw_anew, "Write with new random draws. Moving α keeps them.")
        self.redraw.setIcon(theme.icon("mdi6.dice-5-outline"))
        self.redraw.setAccessibleName("New draw")
        self.length = Dropdown("Tokens to write", [f"{count} tokens" for count in LENGTHS])
        self.length.setCurrentIndex(1)
        self.length.setToolTip(tooltip("How many tokens to write."))
        self.length.activated.connect(self._rewrite)
        self.view, self.activity = PassageView(), Activity.of(self.job)
        self.body.addLayout(row(self.prompt, self.write, self.redraw, stretch=self.prompt))
        self.body.addWidget(self.view, 1)
        self.activity.line.addWidget(self.length)
        self.body.addWidget(self.activity)
        self.job.began.connect(self._begin)
        self.job.answered.connect(self._take)
        self.job.ended.connect(self._end)
        subject.replaced.connect(self._start_over)
        subject.advanced.connect(self._rewrite)
        subject.alpha_moved.connect(self._follow_alpha)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._rewrite()

    def _take_prompt(self) -> None:
        if self.prompt.text() != self._prompt:
            self._prompt = self.prompt.text()
            self._start_over()
        else:
            self._rewrite()

    def _draw_anew(self) -> None:
        self._seed += 1
        self._prompt = self.prompt.text()
        self._start_over()

    def _start_over(self) -> None:
        self.job.cancel()
        self.view.say("")
        self._rewrite()

    def _follow_alpha(self) -> None:
        if not self._subject.trains_on_alpha:
            self._rewrite()

    def _rewrite(self) -> None:
        subject = self._subject
        self._is_stale = not (self.isVisible() and subject.is_language)
        if not self._is_stale:
            count = LENGTHS[self.length.currentIndex()]
            self.job.ask(**subject.request(), prompt=self._prompt, alpha=subject.tilt, count=count, seed=self._seed)

    def _begin(self) -> None:
        self.written, self._before = [], self.view.tokens + self.view.stale

    def _take(self, events: list[Event]) -> None:
        """The new text overwrites the old as it comes, so that the page is never blank."""
        self.written += [Token.from_dict(event["token"]) for event in events]
        new, old = self.written, self._before
        if any(token.verdict for token in old):  # each sentence has draws of its own, and is replaced whole
            done = [run for run, verdict in sentences(new) if verdict]
            runs = done + [run for run, _ in sentences(old)[len(done) :]]
            self.view.show_tokens([token for run in runs for token in run])
        elif all(one.text == other.text for one, other in zip(new, old, strict=False)):
            self.view.show_tokens(new + old[len(new) :])
        else:
            self.view.show_tokens(new, stale=old[len(new) :])

    def _end(self, error: str) -> None:
        self.view.show_tokens(whole_sentences(self.written))
        if self.written and self._subject.is_language:
            subject = self._subject
            tilt = "untilted" if subject.trains_on_alpha else f"α {subject.tilt:g}"
            self.activity.caption.say(f"From {subject.describe()}, {tilt}, draw {self._seed + 1}")
