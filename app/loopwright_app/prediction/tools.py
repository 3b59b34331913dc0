"""Where this package joins the window."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from loopwright.diagram.graph import Diagram
from loopwright.plant.measured import Outlook
from loopwright.simulation.analysis import Analysis
from loopwright_app.jobs import Job, Line
from loopwright_app.prediction.forecasts import ForecastLayer
from loopwright_app.prediction.kick import KickDialog
from loopwright_app.prediction.prober import Prober
from loopwright_app.prediction.ranges import show_ranges
from loopwright_app.prediction.tuning import TuneDialog

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

MOST_CHECKPOINTS = 30


class PredictionTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self.line = window, Line(self)
        self.prober = Prober(window.document, window.session, self.line)
        self.outlook: Outlook | None = None
        self._judged = Diagram()  # the one whose learning rates the outlook's factors apply to
        commands, menu = window.commands, window.commands.menus["Analyse"]
        menu.addSeparator()
        self.probe = commands.add(menu, "&Probe", self._probe_or_cancel, "Ctrl+Shift+P", "mdi6.radar")
        self.checkpoints = menu.addMenu("Probe at a &checkpoint")
        self.checkpoints.aboutToShow.connect(self._list_checkpoints)
        self.kick = commands.add(menu, "&Kick test", self._open_kick, "Ctrl+J", "mdi6.pulse")
        self.kick.setIconText("Kick")
        self.tune = commands.add(menu, "&Tune...", self._open_tuner, "Ctrl+U", "mdi6.auto-fix")
        for action in (self.probe, self.kick, self.tune):
            commands.toolbar.insertAction(commands.train, action)
        self.kick_job, self.tune_job = Job("kick", self.line), Job("tune", self.line)
        self.dialog: KickDialog | TuneDialog | None = None
        self.forecasts = ForecastLayer(window.training, window.library)
        self.prober.job.progressed.connect(window.status.show_side_job)
        self.prober.job.began.connect(self._show_state)
        self.prober.job.ended.connect(self._show_state)
        window.simulator.analysed.connect(self._judge)
        window.document.plant_changed.connect(self._drop_outlook)
        window.inspector.built.connect(self._show_ranges)

    def close(self) -> None:
        """End the work in the background."""
        if self.dialog:
            self.dialog.reject()
        self.prober.close()
        self.line.close()

    def _open_kick(self) -> None:
        self._open(lambda: KickDialog(self._window, self.kick_job, self.prober.request()))

    def _open_tuner(self) -> None:
        self._open(lambda: TuneDialog(self._window, self.tune_job, self._window.document, self._window.session.device))

    def _open(self, make: Callable[[], KickDialog | TuneDialog]) -> None:
        self.prober.give_way()
        self.dialog = make()
        self.dialog.finished.connect(self._take_closing)
        self.dialog.open()

    def _take_closing(self) -> None:
        self.dialog = None
        self.prober.work_on()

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
        if not (run and (steps := run.folder.checkpoint_steps())):
            self.checkpoints.addAction("Select a run first").setEnabled(False)
            return
        for step in steps[::-1][:: len(steps) // MOST_CHECKPOINTS + 1]:
            probe = functools.partial(self.prober.probe, (run, step))
            self._window.commands.add(self.checkpoints, f"Step {step:,}", probe)

    def _drop_outlook(self) -> None:
        self.outlook = None
        self._show_ranges()

    def _judge(self, analysis: Analysis) -> None:
        window, self.outlook = self._window, None
        if prospect := window.simulator.prospect:
            self.outlook, self._judged = prospect.outlook, prospect.diagram
        if self.outlook and window.simulator.prefers_measured is not False:
            window.status.show_outlook(self.outlook, self.prober.where)
            window.block_states.show_verdict(self.outlook.stability, measured=True)
        else:
            window.status.show_analysis(analysis)
        self._show_ranges()

    def _show_ranges(self) -> None:
        show_ranges(self._window.inspector, self._judged, self.outlook)
