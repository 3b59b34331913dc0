"""Slow work off the window's thread, of which only the newest matters."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.errors import LoopwrightError

PAUSE_MS = 50
PATIENCE_SECONDS = 0.5

Work = Callable[[], Iterable[object]]
"""Gives ever better results, and None wherever it may be given up."""


class Background(QObject):
    """Work that is overtaken still gives its first result, so that a plot moves while a slider does."""

    found = Signal(object)
    failed = Signal(LoopwrightError)
    _found = Signal(int, object)
    _ended = Signal(int, Future)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1)
        self._waiting: Work | None = None
        self._running, self._round = False, 0
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._start)
        self._found.connect(self._pass_on)
        self._ended.connect(self._end)

    @property
    def is_busy(self) -> bool:
        return self._running or self._waiting is not None

    def request(self, work: Work) -> None:
        self._waiting = work
        if not self._pause.isActive():
            self._pause.start(0)  # once the edit that asked for it is on the screen

    def cancel(self) -> None:
        """Nothing more comes of what was asked for so far."""
        self._waiting, self._round = None, self._round + 1

    def close(self) -> None:
        self.cancel()
        self.blockSignals(True)
        self._pause.stop()
        self._thread.shutdown()

    def _start(self) -> None:
        if self._waiting and not (self._running or self.signalsBlocked()):
            work, self._waiting, self._running, number = self._waiting, None, True, self._round
            self._thread.submit(self._run, work, number).add_done_callback(lambda done: self._ended.emit(number, done))

    def _run(self, work: Work, number: int) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        for result in work():
            if result is not None:
                self._found.emit(number, result)
                deadline = 0
            if number != self._round or (self._waiting and time.monotonic() > deadline):
                return

    def _pass_on(self, number: int, result: object) -> None:
        if number == self._round:
            self.found.emit(result)

    def _end(self, number: int, done: Future[None]) -> None:
        self._running = False
        self._pause.start(PAUSE_MS)
        try:
            done.result()
        except LoopwrightError as error:
            if number == self._round:
                self.failed.emit(error)
