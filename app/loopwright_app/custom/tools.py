"""Where this package joins the window: New custom model, and a notice of how the model's file stands."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMenu

from loopwright.errors import LoopwrightError
from loopwright.models.custom.block import CustomGame, CustomModel
from loopwright.models.custom.source import Source
from loopwright.project.model_files import copy_bundled, custom_of, with_file, with_own_copy
from loopwright.project.project_file import EXAMPLE_PREFIX, open_project, save_project
from loopwright_app.custom.review import Review
from loopwright_app.dialogs import ask_save_path
from loopwright_app.filing import PROJECT_FILES
from loopwright_app.widgets import Page, button, label

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

POLL_MS = 700  # the file is edited in another program


class ModelFileNotice(Page):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window, self._document = window, window.document
        self._source: Source | None = None
        self._shown: object = None
        self.notice = label(wrap=True)
        self.notice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.review = button("Review...", self._review, "Read the file, and decide whether it may run.")
        self.write = button("New file from the template...", self._write)
        self.copy = button("Make a copy to edit...", self._write)
        self.unpin = button("Use the file as it is now", self._unpin)
        # Not the file itself: a system may open a .py file by running it.
        self.folder = button("Show its folder", self._show_folder, "Edit the file in your own editor.")
        for widget in (self.notice, self.review, self.write, self.copy, self.unpin, self.folder):
            self.body.addWidget(widget)
        window.inspector.body.insertWidget(1, self)

        self.menu, file_menu = QMenu("New custom &model", window), window.commands.menus["File"]
        for text, kind in (("&One network and its loss...", CustomModel), ("A &game of two networks...", CustomGame)):
            window.commands.add(self.menu, text, functools.partial(self._new_project, kind.template))
        file_menu.insertMenu(window.commands.open, self.menu)

        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._notice_edit)
        self._document.changed.connect(self._look)
        self.hide()

    def _look(self) -> None:
        found, self._source, problem = custom_of(self._document.project), None, ""
        self.setVisible(found is not None)
        if found is None:
            self._timer.stop()
            return
        self._timer.start()
        block = found[1]
        try:
            self._source = block.source()
        except LoopwrightError as error:
            problem = str(error) if block.file else "This model has no Python file yet."
        source = self._source
        is_trusted, is_bundled = bool(source and source.is_trusted), bool(source and source.is_bundled)
        if (state := (source, problem, is_trusted, block.digest)) == self._shown:
            return
        self._shown = state
        if source and not is_trusted:
            problem = f"{source.path.name} is new or has changed. It will not run until you trust it."
        standing = (
            "is held at a run's version" if block.digest else "comes with Loopwright" if is_bundled else "is trusted"
        )
        self.notice.setText(problem or f"{Path(block.file).name} {standing}.")
        self.notice.setObjectName("diagnosis" if problem else "small")
        self.notice.style().polish(self.notice)
        self.review.setVisible(bool(source) and not is_trusted)
        self.write.setVisible(not block.file)
        self.copy.setVisible(is_bundled and not block.digest)
        self.unpin.setVisible(bool(block.digest))
        self.folder.setVisible(is_trusted and not (is_bundled or block.digest))

    def _notice_edit(self) -> None:
        before = self._source
        self._look()
        if self._source != before:
            self._document.become(self._document.project)  # what was probed is another model now

    def _review(self) -> None:
        self._notice_edit()
        if (source := self._source) and Review(self, source).ask():
            with self._window.banner.telling():
                source.trust()
                self._window.banner.hide()
                self._window.scene.mark_problem(None)
                self._notice_edit()
                self._window.prediction.prober.probe()  # which shows a fault in the file at once

    def _new_project(self, template: str) -> None:
        proposal = self._home() / "my_model.loop"
        if path := ask_save_path(self, "Save the project and its Python file", proposal, PROJECT_FILES):
            with self._window.banner.telling():
                save_project(with_own_copy(open_project(EXAMPLE_PREFIX + template), path).changed(notes=""), path)
                self._window.filing.open(str(path))

    def _write(self) -> None:
        found = custom_of(self._document.project)
        template = found and custom_of(open_project(EXAMPLE_PREFIX + found[1].template))
        assert template
        if path := ask_save_path(self, "Save the model's file", self._home() / "my_model.py", "Python files (*.py)"):
            with self._window.banner.telling():
                self._use(copy_bundled(self._source or template[1].source(), path))

    def _unpin(self) -> None:
        if found := custom_of(self._document.project):
            self._use(found[1].file)

    def _use(self, file: Path | str) -> None:
        self._document.edit("Set the model's file", with_file(self._document.project, file))

    def _show_folder(self) -> None:
        if self._source:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self._source.path.parent))

    def _home(self) -> Path:
        return self._document.path.parent if self._document.path else Path.home()
