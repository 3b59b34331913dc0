"""Long work on the window's own thread, a little at a time."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer

SLICE_SECONDS = 0.01


class Slices(QObject):
    """Python in another thread would hold the interpreter's lock, and every call of a painter would wait for it."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._work: Iterator[object] = iter(())
        self._timer = QTimer(self, interval=1)
        self._timer.timeout.connect(self._go_on)

    @property
    def is_busy(self) -> bool:
        return self._timer.isActive()

    def start(self, work: Iterator[object]) -> None:
        """In the place of any other. The work yields wherever the window may answer."""
        self._work = work
        self._timer.start()

    def stop(self) -> None:
        self._work = iter(())
        self._timer.stop()

    def _go_on(self) -> None:
        work, end = self._work, time.monotonic() + SLICE_SECONDS
        for _ in work:
            if time.monotonic() > end or work is not self._work:
                return
        if work is self._work:
            self.stop()
