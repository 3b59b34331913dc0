"""Small widgets that the language panels share."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLabel, QProgressBar, QToolButton

from loopwright.errors import describe_failure
from loopwright_app import theme
from loopwright_app.dialogs import ask_save_path
from loopwright_app.jobs import Job
from loopwright_app.widgets import OneLine, Page, label, row, tooltip

BAR_DELAY_MS = 400  # a bar that came with every move of α would flicker


class KeyLabel(QLabel):
    def __init__(self, text: str, colour: str) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setObjectName("small")
        self._colour = colour
        self._take_theme()
        theme.changed.connect(self._take_theme)

    def _take_theme(self) -> None:
        self.setStyleSheet(f"color: {theme.current(self._colour)}")


class Activity(Page):
    """A line that tells what is shown or what is being done, with progress, Cancel and any failure."""

    def __init__(self, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.caption, self.problem = OneLine("muted"), label(style="problem", wrap=True)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedWidth(80)
        self.cancel = QToolButton()
        self.cancel.setIcon(theme.icon("mdi6.close-circle-outline"))
        self.cancel.setAccessibleName("Cancel")
        self.cancel.setToolTip(tooltip("Cancel"))
        self.cancel.setStyleSheet("padding: 1px")
        self.cancel.clicked.connect(lambda: cancel())
        self.caption.setFixedHeight(self.cancel.sizeHint().height())
        self._task = ""
        self._delay = QTimer(self, singleShot=True, interval=BAR_DELAY_MS)
        self._delay.timeout.connect(self._show_bar)
        self.body.addWidget(self.problem)
        self.line = row(self.caption, self.bar, self.cancel, stretch=self.caption)
        self.body.addLayout(self.line)
        self.end()

    @classmethod
    def of(cls, job: Job) -> "Activity":
        activity = cls(job.cancel)
        job.began.connect(activity.begin)
        job.progressed.connect(activity.show_progress)
        job.ended.connect(activity.end)
        return activity

    def begin(self) -> None:
        self.problem.hide()
        self.show_progress("Waiting for the worker", 0)
        self._delay.start()

    def show_progress(self, task: str, share: float) -> None:
        self._task = task
        self.bar.setValue(round(1000 * share))
        if not self.bar.isHidden():
            self.caption.say(f"{task}…")

    def end(self, error: str = "") -> None:
        self._delay.stop()
        self.bar.hide()
        self.cancel.hide()
        self.caption.say("")
        self.tell(error)

    def tell(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))

    def save_csv(self, name: str, write: Callable[[Path], None]) -> None:
        """Ask where, and tell how it went."""
        if path := ask_save_path(self, "Save as CSV", Path.home() / name, "CSV files (*.csv)"):
            try:
                write(path)
            except OSError as error:
                self.tell(f"Could not save. {describe_failure(error)}")
            else:
                self.tell("")
                self.caption.say(f"Saved {path.name}")

    def _show_bar(self) -> None:
        self.bar.show()
        self.cancel.show()
        self.caption.say(f"{self._task}…")
