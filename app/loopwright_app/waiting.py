"""Work that the user has to wait for, with progress and Cancel if it takes long."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QProgressDialog, QWidget

from loopwright.progress import Cancelled, Progress
from loopwright_app.widgets import label

PATIENCE_SECONDS, POLL_MS, TICKS = 0.3, 30, 1000

T = TypeVar("T")


def wait_for(parent: QWidget, task: str, work: Callable[[Progress], T]) -> T:
    """Do `work` in a thread, and return its result or raise its error.

    On Cancel this raises `Cancelled` at once, and the work ends at its next report of progress.
    """
    latest, is_cancelled = (task, 0.0), False

    def report(step: str, share: float) -> None:
        nonlocal latest
        if is_cancelled:
            raise Cancelled
        latest = step, share

    def show() -> None:
        caption.setText(f"{latest[0]}…")
        dialog.setMaximum(TICKS if latest[1] else 0)
        dialog.setValue(round(TICKS * latest[1]))
        if future.done():
            dialog.accept()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(work, report)
    pool.shutdown(wait=False)
    if not wait([future], PATIENCE_SECONDS).done:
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
        if is_cancelled := not future.done():
            raise Cancelled
    return future.result()
