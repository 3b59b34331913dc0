"""The status bar: the verdict on the loop, and the worker's progress."""

from PySide6.QtWidgets import QLabel, QProgressBar, QStatusBar

from loopwright.errors import LoopwrightError
from loopwright.plant.measured import Outlook
from loopwright.simulation.analysis import Analysis, Stability
from loopwright_app import theme
from loopwright_app.readouts import margin_readouts, outlook_readouts
from loopwright_app.runs.session import Session, State
from loopwright_app.widgets import OneLine, label, tooltip

_SIGNS = {
    Stability.STABLE: ("mdi6.check-circle", theme.GREEN),
    Stability.MARGINAL: ("mdi6.alert-circle", theme.ORANGE),
    Stability.UNSTABLE: ("mdi6.close-circle", theme.RED),
}


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session = session
        self._sign, self.verdict, self.task = QLabel(), OneLine(), label(style="muted")
        self.verdict.setAccessibleName("Verdict")
        self._bar = QProgressBar(maximum=1000, textVisible=False)
        self._bar.setFixedWidth(160)
        self.setContentsMargins(8, 3, 10, 3)
        for widget, stretch in ((self._sign, 0), (self.verdict, 1), (self.task, 0), (self._bar, 0)):
            self.addPermanentWidget(widget, stretch)
        session.progressed.connect(self._show_progress)
        session.state_changed.connect(self._show_state)
        self._show("mdi6.timer-sand", theme.MUTED, "Working out poles and margins…", "")
        self._show_state()

    def show_analysis(self, analysis: Analysis) -> None:
        details = "\n".join(f"{one.label}: {one.text}. {one.method}" for one in margin_readouts(analysis))
        caveat = f"   ({analysis.caveat})" if analysis.caveat else ""
        self._show(*_SIGNS[analysis.stability], analysis.verdict + caveat, details)

    def show_outlook(self, outlook: Outlook, where: str) -> None:
        details = "\n".join(f"{one.label}: {one.text}. {one.method}" for one in outlook_readouts(outlook))
        self._show(*_SIGNS[outlook.stability], f"{outlook.verdict}   (your network, {where})", details)

    def show_side_job(self, task: str, share: float = 0) -> None:
        """The progress of a probe, which gives way to that of a run. No task means that it has ended."""
        if self._session.state is State.IDLE:
            self._bar.setVisible(bool(task))
            self._bar.setValue(round(1000 * share))
            self.task.setText(task)

    def show_problem(self, error: LoopwrightError) -> None:
        self._show("mdi6.alert", theme.RED, str(error), str(error))

    def _show(self, icon: str, colour: str, text: str, details: str) -> None:
        self._sign.setPixmap(theme.icon(icon, colour).pixmap(16))
        self.verdict.setText(text)
        self.verdict.setToolTip(tooltip(details))

    def _show_state(self) -> None:
        state = self._session.state
        self._bar.setVisible(state is not State.IDLE)
        self.task.setText({State.PAUSED: "Paused", State.STOPPING: "Stopping"}.get(state, ""))

    def _show_progress(self, task: str, share: float) -> None:
        self._bar.setValue(round(1000 * share))
        session = self._session
        if session.state is State.TRAINING and session.run and session.run.step and share:
            left = (session.run.latest("seconds") or 0) * (1 - share) / share
            task = f"Step {session.run.step:,} on {session.run.info.device}, {_duration(left)} left"
        if session.state not in (State.PAUSED, State.STOPPING):
            self.task.setText(task)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
