"""Where this package joins the window: showing a study, running it, opening its cells and exporting it."""

import functools
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog

from loopwright.errors import LoopwrightError
from loopwright.progress import Progress
from loopwright.project.model_files import custom_of
from loopwright.project.run_folder import Status
from loopwright.study.exports import CURVE_FILES, KINDS, figure_of, save_figure, save_study
from loopwright.study.folder import study_at
from loopwright.study.grid import models_of
from loopwright.study.records import Cell
from loopwright.study.results import WAITING, StudyResults
from loopwright_app.custom.review import Review
from loopwright_app.export.saving import export, telling_failure
from loopwright_app.samples.panel import BY_STEP
from loopwright_app.studies.follower import Follower
from loopwright_app.studies.page import EMPTY, STARTING, StudyPage
from loopwright_app.waiting import show_share

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

_FILES = {"&Report (HTML)...": ".html", "Table as &CSV...": ".csv", "Table as &LaTeX...": ".tex"}


class StudyTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._library, self._session = window, window.library, window.study_session
        self._has_told_status = False
        self.follower = Follower(self)
        self.page = page = StudyPage(window.document, self.follower)
        commands, menus = window.commands, window.commands.menus
        self.toggle = commands.add(menus["Run"], "Stud&y", self._toggle, "Ctrl+T", "mdi6.table-large")
        self.toggle.setCheckable(True)
        self.toggle.setToolTip(self.toggle.toolTip().replace("Study", "Study: a grid of runs, compared"))
        menus["Run"].insertAction(window.run_tools.enqueue, self.toggle)
        commands.toolbar.insertAction(commands.train, self.toggle)
        self.open = commands.add(menus["File"], "Open a study's fol&der...", self._ask_folder)
        menus["File"].insertAction(commands.examples, self.open)
        self.exports = page.export.menu()
        self.exports.setTitle("St&udy")
        for text, suffix in _FILES.items():
            self.exports.addAction(text, functools.partial(self._export, suffix))
        self.exports.addAction("The &plot or samples on show...", self._export_view)
        menus["Export"].addSeparator()
        menus["Export"].addMenu(self.exports)
        menus["Export"].aboutToShow.connect(self._enable_exports)
        self._connect()

    def _connect(self) -> None:
        window, page, session = self._window, self.page, self._session
        page.run.clicked.connect(self._run)
        page.stop.clicked.connect(session.stop)
        page.own.clicked.connect(self._follow_own)
        page.back.clicked.connect(lambda: self.show(False))
        for part in (page.table, page.views.sheet):
            part.opened.connect(self.open_cell)
        for change in (page.form.checked, self.follower.progressed, session.state_changed):
            change.connect(self._show_state)
        for change in (page.visibility_changed, session.state_changed):
            change.connect(self._wake)
        session.moved.connect(self._follow_move)
        session.failed.connect(window.banner.tell)
        session.noticed.connect(window.filing.noticed, Qt.ConnectionType.QueuedConnection)  # saving drops notices
        window.document.opened.connect(self._greet_project)
        window.drops.study_dropped.connect(self.open_folder)
        for leaving in (window.commands.menus["Analyse"].triggered, window.commands.train.triggered):
            leaving.connect(self._leave)
        for leaving in (window.drops.runs_dropped, window.drops.log_dropped):
            leaving.connect(self._leave)
        window.commands.menus["Edit"].triggered.connect(self._leave_to_edit)

    def close(self) -> None:
        self._session.close()
        self.follower.set_active(False)

    def show(self, is_shown: bool = True) -> None:
        self.toggle.setChecked(is_shown)
        if is_shown == self.page.isHidden():
            self._window.banner.drop_notice()
            self._window.arrangement.show_study(is_shown)

    def _toggle(self) -> None:
        self.show(self.toggle.isChecked())

    def _leave(self) -> None:
        self.show(False)

    def _leave_to_edit(self, action: QAction) -> None:
        """An edit of the diagram should be seen."""
        if action not in (self._window.commands.undo, self._window.commands.redo):
            self._leave()

    def _greet_project(self) -> None:
        self._follow_own()
        self.show(self._window.document.project.study is not None)

    def _follow_own(self) -> None:
        self.follower.follow(self._library.study.path)
        self._wake()

    def _follow_move(self, source: Path) -> None:
        if self.follower.path == source:
            self._follow_own()

    def _wake(self) -> None:
        self.follower.set_active(self.page.isVisible() or self._session.is_busy)

    def _ask_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._window, "Open a study's folder"):
            self.open_folder(Path(chosen))

    def open_folder(self, path: Path) -> None:
        """Show a study from elsewhere. It stays where it is, and is not the project's."""
        if (study := study_at(path)) is None:
            self._window.banner.tell(f"{path} is not a study's folder: it has no study.json.")
            return
        is_own = study.resolve() == self._library.study.path.resolve()
        self.follower.follow(self._library.study.path if is_own else study.absolute())
        self.show()
        self._wake()

    def _run(self) -> None:
        window = self._window
        with window.banner.telling():
            for model in models_of(window.document.project).values():
                if (custom := custom_of(model)) and not (source := custom[1].source()).is_trusted:
                    if not Review(window, source).ask():
                        return
                    source.trust()
            window.document.edit("Add a study", window.document.project.changed(study=self.page.form.study))
            window.banner.hide()
            self._session.start(window.session.device, self.page.form.scheduler.text().strip())

    def _show_state(self) -> None:
        page, session, results = self.page, self._session, self.follower.results
        is_own, activity = self.follower.path == self._library.study.path, results and results.activity
        is_busy, is_reading = session.is_busy and is_own, bool(results and results.is_behind)
        counts = Counter(map(results.status_of, results.manifest.cells)) if results else Counter[str]()
        is_changed = is_own and bool(counts) and page.form.cells not in (0, counts.total())
        is_resting = not (is_busy or activity or is_reading)
        page.form.setVisible(is_own)  # it is not the form of that study
        page.own.setVisible(not is_own)
        page.run.setEnabled(bool(page.form.cells) and not (session.is_busy or activity))
        page.run.setText("Go on" if is_resting and counts[WAITING] and not is_changed else "Run study")
        page.stop.setEnabled(session.can_stop)
        page.export.setEnabled(results is not None)
        page.bar.setVisible(not is_resting)
        show_share(page.bar, share := activity.share if activity else 0)
        page.message.setText(self.follower.problem or (STARTING if is_busy else EMPTY))
        if is_resting:
            text = _describe(counts) + ". The form has changed since" * is_changed
        elif is_busy and session.is_stopping:
            text = "Stopping"
        elif activity:
            text = activity.summary + ", run by another program" * (is_own and not is_busy)
        else:
            text = "Starting the workers" if is_busy else "Reading"
        page.status.say(text if is_own else f"{text} · {self.follower.path}")
        if is_busy or self._has_told_status:
            self._has_told_status = is_busy
            self._window.status.show_side_job(f"Study: {text}" * is_busy, share)

    def open_cell(self, cell: Cell) -> None:
        """As a followed run, which the window never deletes, moves or resumes."""
        window, results = self._window, self.follower.results
        if results is None:
            return
        with window.banner.telling():
            path, name = results.folder.run(cell.run).path.resolve(), f"{results.labels[cell.row]}, seed {cell.seed}"
            if not results.folder.run(cell.run).info_file.exists():
                outcome = results.outcomes.get(cell.run)
                why = outcome.message or "Its folder is not in the study's." if outcome else "It has not begun."
                raise LoopwrightError(f"There is no run of {name}. {why}")
            self._library.follow_folder(path)
            if run := next((run for run in self._library.runs if run.folder.path == path), None):
                self.show(False)
                self._library.select(run)
                window.samples.mode.buttons[BY_STEP].click()  # the last samples, as in the study
                window.enlarger.enlarge(window.training, window.samples, window.runs)
                window.banner.tell(f"The run of {name}. Study, in the toolbar, goes back.", is_notice=True)

    def _enable_exports(self) -> None:
        self.exports.menuAction().setEnabled(study_at(self.follower.path) is not None)
        self.exports.actions()[-1].setEnabled(self.page.isVisible())

    def _export(self, suffix: str) -> None:
        folder = self.follower.path

        def write(path: Path, progress: Progress) -> None:
            save_study(StudyResults(folder), path, progress)  # read anew, since the window's may change meanwhile

        export(self._window, "the study", f"{self._window.document.name} study", (suffix,), write)

    def _export_view(self) -> None:
        with telling_failure(self._window):
            if results := self.follower.results:
                what, rows = self.page.views.what, self.page.views.rows()

                def write(path: Path, progress: Progress) -> None:
                    save_figure(figure_of(results, rows, what), path, progress)

                export(self._window, "the plot", what, KINDS.get(what, CURVE_FILES), write)


def _describe(counts: Counter[str]) -> str:
    parts = [f"{counts[one]:,} {one}" for one in (Status.DONE, Status.DIVERGED, Status.FAILED) if counts[one]]
    return "Stopped: " + ", ".join([*parts, f"{counts[WAITING]:,} to go"]) if counts[WAITING] else ", ".join(parts)
