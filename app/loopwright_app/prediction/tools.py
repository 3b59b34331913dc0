"""Where this package joins the window."""

import contextlib
import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from loopwright.errors import LoopwrightError
from loopwright.plant.measured import Outlook
from loopwright.project.project import Project
from loopwright.simulation.analysis import Analysis
from loopwright_app.language.jobs import Line
from loopwright_app.prediction.prober import Prober
from loopwright_app.prediction.ranges import show_ranges

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

MOST_CHECKPOINTS = 30


class PredictionTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self.line = window, Line(self)
        self.prober = Prober(window.document, window.session, self.line)
        self.outlook: Outlook | None = None
        self._judged = Project()  # the project whose learning rates the outlook's factors apply to
        commands, menu = window.commands, window.commands.menus["Analyse"]
        menu.addSeparator()
        self.probe = commands.add(menu, "&Probe", self._probe_or_cancel, "Ctrl+Shift+P", "mdi6.radar")
        self.checkpoints = menu.addMenu("Probe at a &checkpoint")
        self.checkpoints.aboutToShow.connect(self._list_checkpoints)
        self._put_before_train(self.probe)
        self.prober.job.progressed.connect(window.status.show_side_job)
        self.prober.job.began.connect(self._show_state)
        self.prober.job.ended.connect(self._show_state)
        window.simulator.analysed.connect(self._judge)
        window.document.plant_changed.connect(self._drop_outlook)
        window.inspector.built.connect(self._show_ranges)

    def close(self) -> None:
        """End the work in the background."""
        self.prober.close()
        self.line.close()

    def _put_before_train(self, action: QAction) -> None:
        self._window.commands.toolbar.insertAction(self._window.commands.train, action)

    def _probe_or_cancel(self) -> None:
        self.prober.job.cancel() if self.prober.job.is_busy else self.prober.probe()

    def _show_state(self) -> None:
        is_busy = self.prober.job.is_busy
        self.probe.setText("Cancel the &probe" if is_busy else "&Probe")
        self.probe.setIconText("Cancel" if is_busy else "Probe")
        self._window.status.show_side_job("Probing" if is_busy else "")

    def _list_checkpoints(self) -> None:
        self.checkpoints.clear()
        run = self._window.library.selected
        steps = run.folder.checkpoint_steps() if run else []
        for step in steps[::-1][:: len(steps) // MOST_CHECKPOINTS + 1] if run else ():
            assert run
            self._window.commands.add(
                self.checkpoints, f"Step {step:,}", functools.partial(self.prober.probe, (run, step))
            )
        if not steps:
            self.checkpoints.addAction("Select a run first").setEnabled(False)

    def _drop_outlook(self) -> None:
        self.outlook = None
        self._show_ranges()

    def _judge(self, analysis: Analysis) -> None:
        window, self.outlook = self._window, None
        if plant := window.document.plant:
            with contextlib.suppress(LoopwrightError):  # the simulator reports a fault in the diagram
                self.outlook, self._judged = plant.outlook(window.document.diagram), window.document.project
        if self.outlook and window.simulator.design and window.simulator.design.plant:
            window.status.show_outlook(self.outlook, self.prober.where)
            window.block_states.show_verdict(self.outlook.limits.stability, measured=True)
        else:
            window.status.show_analysis(analysis)
        self._show_ranges()

    def _show_ranges(self) -> None:
        show_ranges(self._window.inspector, self._judged, self.outlook)
