"""The window's ways to and from a user's own script."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

from loopwright.project.followed import runs_at
from loopwright.project.loops import programs_of, python_lines
from loopwright.project.project_file import EXAMPLE_PREFIX, example_names, open_project
from loopwright.study.folder import study_at
from loopwright_app.dialogs import Answer, ask

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

COPIED, COPIED_MS = "Copied the lines for your script", 4000


class ScriptTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, commands = window, window.commands
        self.copy = commands.add(commands.menus["Edit"], "Copy as P&ython", self._copy, "Ctrl+Shift+Y")
        commands.menus["Edit"].insertAction(commands.editing.paste, self.copy)
        self.follow = commands.add(commands.menus["File"], "&Follow a run folder...", self._ask_folder)
        commands.menus["File"].insertAction(commands.examples, self.follow)
        commands.train.triggered.connect(self._show_canvas)

    def _copy(self) -> None:
        window = self._window
        with window.banner.telling():
            programs_of(window.document.diagram)  # a fault in the wiring comes before the question of saving
            if source := self._source():
                QApplication.clipboard().setText(python_lines(window.document.project, source))
                window.status.task.setText(COPIED)
                QTimer.singleShot(COPIED_MS, self, self._drop_remark)

    def _drop_remark(self) -> None:
        if self._window.status.task.text() == COPIED:
            self._window.status.task.clear()

    def _source(self) -> str | None:
        """Where a script finds the diagram that is on the canvas. None if the user would rather not save it."""
        document = self._window.document
        example = EXAMPLE_PREFIX + document.name
        if not document.path and document.name in example_names() and open_project(example).diagram == document.diagram:
            return example
        if document.is_modified or not document.path:
            question = "A script reads the loop from the project's file. Save the project now?"
            if ask(self._window, question, Answer.Save | Answer.Cancel) != Answer.Save:
                return None
            if not self._window.filing.save():
                return None
        return document.path.as_posix() if document.path else None

    def show_only(self, folder: Path) -> None:
        """Follow it with the canvas and its verdict out of sight, since they are of another network."""
        window = self._window
        if not runs_at(folder) and study_at(folder):
            window.studies.open_folder(folder)
            return
        window.library.follow_folder(folder)
        window.enlarger.enlarge(window.training, window.samples, window.runs, hiding=window.status)

    def _show_canvas(self) -> None:
        if self._window.status.isHidden():
            self._window.enlarger.restore()

    def _ask_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._window, "Follow a run, or a folder of runs"):
            self._window.library.follow_folder(Path(chosen))
