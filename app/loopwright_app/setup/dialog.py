"""Shows what is set up, and changes it. A download goes on when the dialog is closed."""

import functools
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QGridLayout, QLineEdit, QProgressBar, QVBoxLayout, QWidget

from loopwright.environment import changes, gpu, needs
from loopwright.environment.choice import Choice
from loopwright.progress import Progress
from loopwright_app.waiting import Task, show_share
from loopwright_app.widgets import OneLine, button, label, row

WIDTH = 600
UNCHANGED = "Nothing was changed."


class SetupDialog(QDialog):
    changed = Signal()
    failed_unseen = Signal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set up")
        self.task, self._survey = Task(self), Task(self)
        self._devices: list[str] = []
        self._missing: list[str] | None = None  # None until it is known
        self._success = ""
        self.gpu_state, self.extras_state = label(style="muted", wrap=True), label(style="muted", wrap=True)
        self.place = QLineEdit(placeholderText="Loopwright's own", clearButtonEnabled=True)
        self.place.setAccessibleName("The worker's Python")
        self.browse = button("Browse...", self._browse)
        self.gpu = button("Enable GPU", lambda: self._begin(changes.enable_gpu, "The GPU is enabled."))
        self.extras = button("Install extras", lambda: self._begin(changes.install_extras, "The extras are installed."))
        self.python = button("Use", self._choose_python)
        self.caption, self.problem = OneLine("muted"), label(style="problem", wrap=True)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar(textVisible=False)
        self.cancel, self._close = button("Cancel", self.task.cancel), button("Close", self.reject)
        self._lay_out()
        self.place.returnPressed.connect(self.python.click)
        self.place.textChanged.connect(self._show_state)
        self.task.progressed.connect(self._show_progress)
        self.task.succeeded.connect(self._succeed)
        self.task.failed.connect(self._fail)
        self._survey.succeeded.connect(self._take_missing)
        self._survey.failed.connect(self._tell)
        self._tell("")

    def _lay_out(self) -> None:
        about = "Training can run in an environment of yours, with your own torch and packages. It is never changed."
        parts = ("GPU", self.gpu_state), ("Extras", self.extras_state), ("The worker's Python", label(about, "muted"))
        whole, grid = QVBoxLayout(self), QGridLayout()
        whole.setContentsMargins(18, 16, 18, 14)
        grid.setHorizontalSpacing(16)
        grid.setColumnStretch(0, 1)
        for number, (heading, text) in enumerate(parts):
            text.setWordWrap(True)
            grid.addWidget(label(heading, "heading"), 3 * number, 0)
            grid.addWidget(text, 3 * number + 1, 0, Qt.AlignmentFlag.AlignTop)
            grid.setRowMinimumHeight(3 * number + 2, 8)
        grid.addWidget(self.gpu, 1, 1, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(self.extras, 4, 1, Qt.AlignmentFlag.AlignTop)
        grid.addLayout(row(self.place, self.browse, stretch=self.place), 8, 0)
        grid.addWidget(self.python, 8, 1)
        whole.addLayout(grid)
        whole.addSpacing(8)
        whole.addWidget(self.problem)
        whole.addStretch()
        whole.addWidget(self.bar)
        whole.addLayout(row(self.caption, self.cancel, self._close, stretch=self.caption))
        for one in (self.gpu, self.extras, self.python, self.browse, self.cancel, self._close):
            one.setAutoDefault(False)  # Enter in the field must not start a download
        self.setMinimumWidth(WIDTH)

    def offer(self, part: str) -> None:
        if not self.task.is_busy:
            self._look()
        self.show()
        self.raise_()
        self.activateWindow()
        {"gpu": self.gpu, "extras": self.extras, "python": self.place}[part].setFocus()

    def show_devices(self, devices: list[str]) -> None:
        self._devices = devices
        self._show_state()

    def shut_down(self) -> None:
        self.task.shut_down()
        self._survey.shut_down()
        self.reject()

    def _look(self) -> None:
        self.place.setText(Choice.load().python)
        self._survey.start(changes.missing_extras)
        self._show_state()

    def _take_missing(self, missing: list[str]) -> None:
        self._missing = missing
        self._show_state()

    def _show_state(self) -> None:
        choice, is_idle = Choice.load(), not self.task.is_busy
        in_use, obstacle = [name for name in self._devices if name != "cpu"], gpu.gpu_obstacle()
        offer = f"Downloads the CUDA build of torch, which takes a while. It needs {gpu.NEEDED_GB} GB of free disk."
        offer = "The CUDA build of torch is here already, and not in use." if choice.gpu_python else offer
        self.gpu_state.setText(f"In use: {', '.join(in_use)}." if in_use else obstacle or offer)
        purposes = ", ".join(needs.PURPOSES.get(name, name) for name in self._missing or needs.extras())
        has_all = self._missing == []
        self.extras_state.setText(f"{'Installed, for' if has_all else 'Downloads the packages for'} {purposes}.")
        self.gpu.setEnabled(is_idle and not in_use and not obstacle)
        self.extras.setEnabled(is_idle and not has_all)
        self.python.setEnabled(is_idle and self.place.text().strip() != choice.python)
        for widget in (self.place, self.browse):
            widget.setEnabled(is_idle)
        for shown in (self.bar, self.cancel):
            shown.setVisible(not is_idle)
        self._fit()

    def _fit(self) -> None:
        """Qt gives a window no more height when its wrapped text grows."""
        if layout := self.layout():
            layout.activate()
        self.setMinimumHeight(self.heightForWidth(max(self.width(), WIDTH)))

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder of a Python environment"):
            self.place.setText(folder)

    def _choose_python(self) -> None:
        choose = functools.partial(changes.choose_python, self.place.text().strip())
        self._begin(choose, "The next job runs in this Python.")

    def _begin(self, work: Callable[[Progress], None], success: str) -> None:
        self._success = success
        self.task.start(work)
        self._tell("")

    def _show_progress(self, step: str, share: float) -> None:
        self.caption.say(f"{step}…")
        show_share(self.bar, share)

    def _succeed(self) -> None:
        self.caption.say(self._success)
        self._look()
        self.changed.emit()

    def _fail(self, cause: str) -> None:
        self.caption.say(UNCHANGED)
        self._tell(cause)
        if cause and not self.isVisible():
            self.failed_unseen.emit(f"{cause} {UNCHANGED}")

    def _tell(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self._show_state()
