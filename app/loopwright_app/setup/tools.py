"""Where this package joins the window."""

import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from loopwright.training.client import Worker
from loopwright_app.runs.session import State

if TYPE_CHECKING:
    from loopwright_app.setup.dialog import SetupDialog
    from loopwright_app.window import MainWindow

RETRY_MS = 200


class SetupTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self.dialog: SetupDialog | None = None
        self._devices: list[str] = []
        self._lines = window.prediction.line, *window.text.lines
        self._outdated: list[Worker] = []
        self._retry = QTimer(self, interval=RETRY_MS)
        self._retry.timeout.connect(self._replace_idle_workers)
        menu = window.commands.menus["Run"]
        menu.addSeparator()
        entries = {"gpu": "Enable &GPU...", "extras": "Install &extras...", "python": "The worker's P&ython..."}
        self.actions = {
            part: window.commands.add(menu, text, functools.partial(self.open, part)) for part, text in entries.items()
        }
        window.session.devices_found.connect(self._take_devices)

    def open(self, part: str) -> None:
        from loopwright_app.setup.dialog import SetupDialog  # kept off the start-up path

        if not self.dialog:
            self.dialog = SetupDialog(self._window)
            self.dialog.changed.connect(self._renew_workers)
            self.dialog.failed_unseen.connect(self._window.banner.tell)
        self.dialog.show_devices(self._devices)
        self.dialog.offer(part)

    def close(self) -> None:
        self._retry.stop()
        if self.dialog:
            self.dialog.shut_down()

    def _take_devices(self, devices: list[str]) -> None:
        self._devices, session = devices, self._window.session
        if session.device not in devices:
            session.device = "auto"
        if self.dialog:
            self.dialog.show_devices(devices)

    def _renew_workers(self) -> None:
        session = self._window.session
        self._outdated = [worker for worker in (session.worker, *(line.worker for line in self._lines)) if worker]
        self._retry.start()
        self._replace_idle_workers()
        session.downloaded.emit()

    def _replace_idle_workers(self) -> None:
        """Work that is under way finishes in the Python that began it."""
        session = self._window.session
        for line in self._lines:
            if line.worker in self._outdated and not any(job.is_busy for job in line.jobs):
                line.close()
        if session.worker and session.worker in self._outdated and session.state is State.IDLE:
            session.worker.close(at_once=True)
            session.worker = None
        if not session.worker:
            session.prepare()
        if not any(worker.process.poll() is None for worker in self._outdated):
            self._retry.stop()
