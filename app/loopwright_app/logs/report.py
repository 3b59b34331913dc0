"""The response figures and diagnoses of a log's losses, before it joins the runs, or of a run's."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialogButtonBox, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from loopwright.diagram.parameters import describe
from loopwright.errors import LoopwrightError
from loopwright.logs.findings import Findings, examine
from loopwright.logs.log import Log, Reading, is_event_file
from loopwright.logs.opening import log_of, open_log
from loopwright.progress import Cancelled, Progress
from loopwright.project.run import Run
from loopwright_app.dialogs import Form
from loopwright_app.readouts import log_readouts
from loopwright_app.waiting import wait_for
from loopwright_app.widgets import Dropdown, Readouts, label, tooltip

MOST_SHOWN = 40


class Report(Form):
    def __init__(self, parent: QWidget, title: str, about: str) -> None:
        super().__init__(parent, title, about, "Add to the runs")
        self.log: Log | None = None
        self.readouts: dict[str, Readouts] = {}
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setAccessibleName("Figures and diagnoses")
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.body.insertWidget(2, self._scroll, 1)
        self._room = parent.size()

    def read(self, progress: Progress) -> Log:
        raise NotImplementedError

    def plan(self) -> str:
        def work(progress: Progress) -> tuple[Log, dict[str, Findings]]:
            log = self.read(progress)
            return log, {name: examine(name, log.curves[name]) for name in log.losses()[:MOST_SHOWN]}

        if self.log is None:
            self._show({})
            try:
                self.log, found = wait_for(self.parentWidget() or self, "Reading the log", work)
            except Cancelled:
                raise LoopwrightError("The reading was cancelled.") from None
            self._show(found)
        others = [name for name in self.log.curves if name not in self.readouts]
        listed = ", ".join(others[:8]) + f" and {len(others) - 8:,} more" * (len(others) > 8)
        return " ".join([*self.log.notes[:6], *[f"Also logged: {listed}."] * bool(others)])

    def _show(self, found: dict[str, Findings]) -> None:
        page, self.readouts = QWidget(), {}
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 4, 0)
        for name, findings in found.items():
            readouts = self.readouts[name] = Readouts()
            readouts.show_readouts(log_readouts(findings))
            column.addWidget(label(name, "title", wrap=True))
            column.addWidget(readouts)
            for one in findings.diagnoses:
                column.addWidget(label(f"{one.name}. {one.advice}", wrap=True))
            column.addSpacing(10)
        column.addStretch()
        self._scroll.setWidget(page)
        self.resize(QSize(780, column.heightForWidth(740) + 170).boundedTo(self._room))


class RunReport(Report):
    def __init__(self, parent: QWidget, run: Run) -> None:
        super().__init__(parent, "Response figures", f"{run.info.name}, up to step {run.step:,}")
        self._log = log_of(run)
        self.go.hide()
        self.buttons.setStandardButtons(QDialogButtonBox.StandardButton.Close)

    def read(self, progress: Progress) -> Log:
        return self._log


class LogReport(Report):
    def __init__(self, parent: QWidget, path: Path) -> None:
        super().__init__(parent, "Open a log", str(path))
        self._path, row = path, QHBoxLayout()
        self.choices: dict[str, Dropdown] = {}
        is_table = not (path.is_dir() or is_event_file(path))
        for parameter in describe(Reading):
            if is_table or parameter.name == "restarts":
                box = self.choices[parameter.name] = Dropdown(parameter.label, parameter.choices)
                box.setToolTip(tooltip(parameter.meaning))
                box.currentIndexChanged.connect(self._read_again)
                row.addWidget(label(parameter.label, "muted"))
                row.addWidget(box)
                row.addSpacing(12)
        row.addStretch()
        self.rows.addRow(row)

    def read(self, progress: Progress) -> Log:
        return open_log(self._path, self._reading, progress)

    def check(self) -> bool:
        self._reading = Reading.checked({name: box.currentText() for name, box in self.choices.items()})
        return super().check()

    def _read_again(self) -> None:
        self.log = None
        self.check()
