"""Where this package joins the window."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QMenu

from loopwright_app.waiting import wait_for

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

_FILTER = "Loss logs (*.csv *.tsv *.txt *tfevents*);;All files (*)"


class LogTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._library, commands = window, window.library, window.commands
        self.menu = QMenu("Open a &log", window)
        self.file = commands.add(self.menu, "A &table or TensorBoard file...", self._ask_file, "Ctrl+Shift+L")
        self.folder = commands.add(self.menu, "A TensorBoard &folder...", self._ask_folder)
        commands.menus["File"].insertMenu(commands.examples, self.menu)
        self.figures = commands.add(window.run_tools.menu, "Response fi&gures...", self._show_figures)
        for holder in (window.run_tools.menu, window.runs.list):
            holder.insertAction(window.run_tools.resume, self.figures)
        window.drops.log_dropped.connect(self.open)

    def open(self, path: Path) -> None:
        from loopwright.logs.opening import save_as_run  # SciPy is slow to import
        from loopwright_app.logs.report import LogReport

        report = LogReport(self._window, path)
        if not (report.ask() and (log := report.log)):
            return
        with self._window.banner.telling(), self._library.promising() as target:
            wait_for(self._window, "Adding the log", lambda progress: save_as_run(log, target, None, progress))
            self._library.follow(target)

    def _ask_file(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self._window, "Open a log", self._start(), _FILTER)[0]:
            self.open(Path(chosen))

    def _ask_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._window, "Open a folder of event files", self._start()):
            self.open(Path(chosen))

    def _start(self) -> str:
        path = self._window.document.path
        return str(path.parent if path else Path.home())

    def _show_figures(self) -> None:
        from loopwright_app.logs.report import RunReport

        with self._window.banner.telling():
            if self._library.selected:
                RunReport(self._window, self._library.selected).ask()
