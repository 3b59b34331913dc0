"""One piece of slow work in a thread, with progress and Cancel, while the window stays in use."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.errors import describe_failure
from loopwright.progress import Cancelled, Progress

POLL_MS = 50


class Task(QObject):
    progressed = Signal(str, float)
    succeeded = Signal(object)
    failed = Signal(str)
    """With the cause, or none if it was cancelled."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._future: Future[object] | None = None
        self._latest, self._is_cancelled = ("", 0.0), False
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def is_busy(self) -> bool:
        return self._future is not None

    def start(self, work: Callable[[Progress], object]) -> None:
        self.shut_down()
        self._latest, self._is_cancelled = ("Starting", 0), False
        pool = ThreadPoolExecutor(1)
        self._future = pool.submit(work, self._report)
        pool.shutdown(wait=False)
        self._timer.start()

    def cancel(self) -> None:
        self._is_cancelled = True

    def shut_down(self) -> None:
        """Cancel, wait until it has tidied up, and say nothing of it."""
        self.cancel()
        self._timer.stop()
        if self._future:
            wait([self._future])
        self._future = None

    def _report(self, step: str, share: float) -> None:
        if self._is_cancelled:
            raise Cancelled
        self._latest = step, share

    def _poll(self) -> None:
        if not (future := self._future) or not future.done():
            self.progressed.emit(*self._latest)
            return
        self.shut_down()
        if error := future.exception():
            self.failed.emit("" if isinstance(error, Cancelled) else describe_failure(error))
        else:
            self.succeeded.emit(future.result())
