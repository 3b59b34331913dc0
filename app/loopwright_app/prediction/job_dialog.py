"""A dialog that shows a worker's job, and cancels it when it closes."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from loopwright_app.jobs import Event, Job
from loopwright_app.widgets import label


class JobDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, about: str, job: Job) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.job = job
        self.task, self.problem = label(style="muted"), label(style="problem", wrap=True)
        self._bar = QProgressBar(maximum=1000, textVisible=False)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.buttons.rejected.connect(self.reject)
        self.body, whole, foot = QVBoxLayout(), QVBoxLayout(self), QHBoxLayout()
        whole.setSpacing(10)
        whole.addWidget(label(about, "muted", wrap=True))
        whole.addLayout(self.body, 1)
        whole.addWidget(self.problem)
        whole.addLayout(foot)
        for widget, stretch in ((self.task, 0), (self._bar, 1), (self.buttons, 1)):
            foot.addWidget(widget, stretch)
        job.progressed.connect(self._show_progress)
        job.answered.connect(self._take)
        job.ended.connect(self.end)
        self.finished.connect(job.cancel)
        self.problem.hide()
        self._bar.hide()

    def ask(self, **request: Any) -> None:
        self.problem.hide()
        self._bar.show()
        self._show_progress("Starting", 0)
        self.job.ask(**request)

    def show_result(self, result: dict[str, Any]) -> None:
        raise NotImplementedError

    def end(self, error: str) -> None:
        self._bar.hide()
        self.task.clear()
        self.problem.setText(error)
        self.problem.setVisible(bool(error))

    def _show_progress(self, task: str, share: float) -> None:
        self.task.setText(task)
        self._bar.setValue(round(1000 * share))

    def _take(self, events: list[Event]) -> None:
        self.show_result(events[-1]["result"])
