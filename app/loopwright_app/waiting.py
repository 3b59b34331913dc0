"""Slow work in a thread, with progress and Cancel: either waited for, or while the window stays in use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QProgressDialog, QWidget

from loopwright.errors import describe_failure
from loopwright.progress import Cancelled, Progress
from loopwright_app.widgets import label

PATIENCE_SECONDS, POLL_MS, TICKS = 0.3, 30, 1000

T = TypeVar("T")


class _Thread(Generic[T]):
    """Once it is cancelled, the work ends at its next report of progress."""

    def __init__(self, task: str, work: Callable[[Progress], T]) -> None:
        self.latest, self.is_cancelled = (task, 0.0), False
        pool = ThreadPoolExecutor(1)
        self.future = pool.submit(work, self._report)
        pool.shutdown(wait=False)

    def _report(self, step: str, share: float) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.latest = step, share


def show_share(bar: QProgressBar | QProgressDialog, share: float) -> None:
    """A share of 0 is not known yet, and gets a bar that only shows activity."""
    bar.setMaximum(TICKS if share else 0)
    bar.setValue(round(TICKS * share))


def wait_for(parent: QWidget, task: str, work: Callable[[Progress], T]) -> T:
    """Return the work's result, or raise its error. On Cancel this raises `Cancelled` at once."""
    thread = _Thread(task, work)

    def show() -> None:
        step, share = thread.latest
        caption.setText(f"{step}…")
        show_share(dialog, share)
        if thread.future.done():
            dialog.accept()

    if not wait([thread.future], PATIENCE_SECONDS).done:
        dialog = QProgressDialog(parent, autoClose=False, autoReset=False, minimumDuration=0)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(task)
        dialog.setMinimumWidth(360)
        dialog.setBar(QProgressBar(textVisible=False))  # the theme's bar is too thin for text
        dialog.setLabel(caption := label(f"{task}…"))
        dialog.canceled.connect(dialog.reject)
        timer = QTimer(dialog, interval=POLL_MS)
        timer.timeout.connect(show)
        timer.start()
        dialog.exec()
        if not thread.future.done():
            thread.is_cancelled = True
            raise Cancelled
    return thread.future.result()


class Task(QObject):
    """One piece of work at a time, which nobody waits for."""

    progressed = Signal(str, float)
    succeeded = Signal(object)
    failed = Signal(str)
    """With the cause, or none if it was cancelled."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread: _Thread[object] | None = None
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def is_busy(self) -> bool:
        return self._thread is not None

    def start(self, work: Callable[[Progress], object]) -> None:
        self.shut_down()
        self._thread = _Thread("Starting", work)
        self._timer.start()

    def cancel(self) -> None:
        if self._thread:
            self._thread.is_cancelled = True

    def shut_down(self) -> None:
        """Cancel, wait until it has tidied up, and say nothing of it."""
        self.cancel()
        self._timer.stop()
        if self._thread:
            wait([self._thread.future])
        self._thread = None

    def _poll(self) -> None:
        assert self._thread
        if not (future := self._thread.future).done():
            self.progressed.emit(*self._thread.latest)
            return
        self.shut_down()
        if error := future.exception():
            self.failed.emit("" if isinstance(error, Cancelled) else describe_failure(error))
        else:
            self.succeeded.emit(future.result())
