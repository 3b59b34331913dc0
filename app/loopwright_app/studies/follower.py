"""Follows a study's folder, whoever is writing it."""

import gc
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.study.folder import StudyFolder
from loopwright.study.results import Row, StudyResults

POLL_MS, CATCH_UP_MS = 500, 5
FILES_AT_ONCE = 25


class Follower(QObject):
    changed = Signal()
    """`rows` has news."""
    progressed = Signal()
    """`results.activity` may have too."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.path = Path()
        self.results: StudyResults | None = None
        self.rows: list[Row] = []
        self.problem = ""
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.poll)
        self._news = QTimer(self, singleShot=True)  # so that reading and drawing do not add up to one stall
        self._news.timeout.connect(self._announce)

    @property
    def is_current(self) -> bool:
        return not (self._news.isActive() or (self.results and self.results.is_behind))

    def follow(self, path: Path) -> None:
        self.path, self.results, self.rows, self.problem = path, None, [], ""
        self.changed.emit()
        self.progressed.emit()

    def set_active(self, is_active: bool) -> None:
        self._timer.start(0) if is_active else self._timer.stop()

    def poll(self) -> None:
        before, has_news = self._source(), False
        try:
            self.problem = ""
            if not StudyFolder(self.path).is_begun:
                self.results = None
            elif self.results:
                has_news = self.results.refresh(most=FILES_AT_ONCE)
            else:
                self.results = StudyResults(self.path, most=0)
        except (LoopwrightError, OSError) as error:
            self.results, self.problem = None, describe_failure(error)
        is_behind, is_other = bool(self.results and self.results.is_behind), before != self._source()
        if is_behind:
            gc.freeze()  # reading makes many objects that stay, and a collection over them would stall the window
        if is_other or (has_news and not (is_behind and self._news.isActive())):
            self._news.start(POLL_MS if is_behind and not is_other else CATCH_UP_MS)
        self._timer.start(CATCH_UP_MS if is_behind else POLL_MS)

    def _source(self) -> tuple[object, ...]:
        return self.results, self.results and self.results.labels, self.problem

    def _announce(self) -> None:
        before, self.rows = self.rows, self.results.rows() if self.results else []
        if not self.rows or list(map(id, before)) != list(map(id, self.rows)):
            self.changed.emit()
        self.progressed.emit()
