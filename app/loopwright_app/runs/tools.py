"""Where this package joins the window: what can be done with a run."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QUrl
from PySide6.QtGui import QAction, QColor, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QColorDialog, QInputDialog

from loopwright.errors import LoopwrightError
from loopwright.logs.log import ELSEWHERE
from loopwright.project.followed import FollowedRun
from loopwright.project.run import Run
from loopwright.training.branching import branch
from loopwright_app import theme
from loopwright_app.dialogs import Answer, warn
from loopwright_app.export.tools import ExportTools
from loopwright_app.runs.branch_form import BranchForm
from loopwright_app.runs.comparison import ComparisonWindow
from loopwright_app.runs.queue import RunQueue, Turn
from loopwright_app.runs.queue_form import QueueForm
from loopwright_app.runs.queue_list import QueueList
from loopwright_app.runs.session import State
from loopwright_app.waiting import wait_for
from loopwright_app.widgets import icon_button

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

_COLOURS = "Blue", "Orange", "Green", "Pink", "Yellow", "Red", "Violet", "Grey"


class RunTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._library, self._session = window, window.library, window.session
        self.queue = RunQueue(window.document, window.library, window.session)
        self.queue_list = QueueList(self.queue)
        self.comparison: ComparisonWindow | None = None
        self.exports = ExportTools(window)
        self.queue.failed.connect(window.banner.tell)
        window.filing.saved.connect(self.queue.store)

        menu, panel = window.commands.menus["Run"], window.runs
        menu.addSeparator()
        self.enqueue = window.commands.add(menu, "&Queue runs...", self._enqueue, "Ctrl+Shift+R")
        self.compare = window.commands.add(menu, "&Compare runs", self._compare, "Ctrl+Shift+C")
        panel.header.addStretch()
        panel.header.addWidget(icon_button("mdi6.playlist-plus", "Queue runs with other gains or seeds", self._enqueue))
        panel.header.addWidget(icon_button("mdi6.compare-horizontal", "Compare the ticked runs", self._compare))
        panel.body.addWidget(self.queue_list)

        self.menu = menu.addMenu("Selected r&un")
        self.resume = self._add("Re&sume", self._resume)
        self.branch = self._add("&Branch from a checkpoint...", self._branch)
        self.menu.addSeparator()
        self.rename = self._add("Re&name", lambda _: panel.rename(), "F2")
        self.colours = self.menu.addMenu("&Colour")
        for index, (name, colour) in enumerate(zip(_COLOURS, theme.CURVES, strict=True)):
            self.colours.addAction(theme.icon("mdi6.circle", colour), name, functools.partial(self._recolour, index))
        self.colours.addAction("&Other...", self._pick_colour)
        self.solo = self._add("Show &only this", lambda _: self._library.show_only(panel.picked()))
        self.show_all = self._add("Show &all", lambda _: self._library.show_only(self._library.runs))
        self.menu.addSeparator()
        self.exports.add_run_exports(self.menu.addMenu("E&xport"))
        self._add("Show its &folder", lambda run: QDesktopServices.openUrl(QUrl.fromLocalFile(run.folder.path)))
        self.delete = self._add("Move to the &trash", lambda _: self._delete(), QKeySequence.StandardKey.Delete)
        panel.list.addActions(self.menu.actions())
        for change in (self._library.changed, self._library.grew):
            change.connect(self._enable)

    def close(self) -> None:
        if self.comparison:
            self.comparison.close()

    def _add(self, text: str, call: Callable[[Run], object], keys: QKeySequence.StandardKey | str = "") -> QAction:
        action = self.menu.addAction(text, lambda: self._on_selected(call))
        action.setShortcut(QKeySequence(keys))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        return action

    def _on_selected(self, call: Callable[[Run], object]) -> None:
        with self._window.banner.telling():
            if self._library.selected:
                call(self._library.selected)

    def _enable(self) -> None:
        run = self._library.selected
        for action in self.menu.actions():
            action.setEnabled(run is not None)
        is_own = run is not None and not isinstance(run, FollowedRun) and run.info.device != ELSEWHERE
        self.resume.setEnabled(run is not None and is_own and not (run.info.status.is_live or run.log.bytes_left))
        self.branch.setEnabled(is_own)
        self.delete.setText("S&top following" if isinstance(run, FollowedRun) else "Move to the &trash")

    def _compare(self) -> None:
        self.comparison = self.comparison or ComparisonWindow(self._window, self._library)
        self.comparison.show()
        self.comparison.raise_()
        self.comparison.activateWindow()

    def _enqueue(self) -> None:
        if (form := QueueForm(self._window, self._window.document.project)).ask():
            self.queue.add([Turn(name=name, project=project) for name, project in form.variations])

    def _resume(self, run: Run) -> None:
        steps = self._session.steps_for(run)
        if steps <= run.step:
            question = f"This run has taken all its {run.step:,} steps. Go on up to step:"
            steps, is_wanted = QInputDialog.getInt(self._window, "Resume", question, 2 * run.step, run.step + 1, 10**9)
            if not is_wanted:
                return
        self._go_on(run, steps)

    def _go_on(self, run: Run, steps: int) -> None:
        if self._session.state is State.IDLE:
            self._session.resume_run(run, steps)
        else:
            self.queue.add([Turn(name=f"Resume {run.info.name}", run=run.folder.path.name, steps=steps)])

    def _branch(self, run: Run) -> None:
        if not (form := BranchForm(self._window, run, self._window.document.project)).ask():
            return
        step, values = form.checkpoint.currentData(), form.values
        with self._library.promising() as path:
            wait_for(self._window, "Branching", lambda progress: branch(run, step, values, path, progress))
            self._go_on(self._library.follow(path), values["training.steps"])

    def _recolour(self, colour: int | str) -> None:
        for run in self._window.runs.picked():
            self._library.relabel(run, colour=colour)

    def _pick_colour(self) -> None:
        if run := self._library.selected:
            colour = QColorDialog.getColor(QColor(self._library.colour(run)), self._window, "Colour of the run")
            if colour.isValid():
                self._recolour(colour.name())

    def _delete(self) -> None:
        runs = self._window.runs.picked()
        if isinstance(self._library.selected, FollowedRun):
            for run in runs:
                if isinstance(run, FollowedRun):
                    self._library.unfollow(run)
            return
        runs = [run for run in runs if not isinstance(run, FollowedRun)]  # their files are not the project's
        if any(run.folder.is_being_written() or self._session.is_opening(run) for run in runs):
            raise LoopwrightError("A run cannot be deleted while it trains. Stop it first.")
        if stuck := [run for run in runs if not self._library.trash(run)]:
            names = ", ".join(f"{run.info.name} ({run.folder.path.name})" for run in stuck)
            question = (
                f"There is no trash for {self._library.folder}, so nothing was deleted.\n\nErase {names} for good?"
            )
            if warn(self._window, question, Answer.Yes | Answer.Cancel) == Answer.Yes:
                for run in stuck:
                    self._library.erase(run)
