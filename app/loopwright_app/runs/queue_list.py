"""Shows the queue under the runs."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from loopwright_app import theme
from loopwright_app.runs.queue import RunQueue, Turn
from loopwright_app.widgets import OneLine, icon_button, tooltip

ROWS = 3


class QueueList(QWidget):
    def __init__(self, queue: RunQueue) -> None:
        super().__init__()
        self._queue = queue
        self.heading, self.list = OneLine("small"), QListWidget()
        self.start = icon_button("mdi6.play", "Start the queue", lambda: queue.hold(False))
        self.hold = icon_button("mdi6.pause", "Hold the queue after this run", lambda: queue.hold(True))
        self.clear = icon_button("mdi6.playlist-remove", "Empty the queue", lambda: queue.arrange([]))
        self.list.setAccessibleName("Queue")
        self.list.setFont(theme.small_font())
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.advance, self.remove = QAction("Run &next", self), QAction("&Remove", self)
        self.advance.triggered.connect(lambda: queue.arrange(self._turns(picked=True) + self._turns(picked=False)))
        self.remove.triggered.connect(lambda: queue.arrange(self._turns(picked=False)))
        self.remove.setShortcut(QKeySequence.StandardKey.Delete)
        self.remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.list.addActions([self.advance, self.remove])
        row, column = QHBoxLayout(), QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for widget in (self.heading, self.start, self.hold, self.clear):
            row.addWidget(widget)
        column.addLayout(row)
        column.addWidget(self.list)
        queue.changed.connect(self._refresh)
        self.hide()

    def _turns(self, *, picked: bool) -> list[Turn]:
        return [turn for row, turn in enumerate(self._queue.waiting) if self.list.item(row).isSelected() == picked]

    def _refresh(self) -> None:
        queue = self._queue
        self.heading.setText(f"{len(queue.waiting)} {'held in the queue' if queue.is_held else 'in the queue'}")
        self.start.setVisible(queue.is_held)
        self.hold.setVisible(not queue.is_held)
        self.list.clear()
        for turn in queue.waiting:
            QListWidgetItem(" ".join(turn.name.split()), self.list).setToolTip(tooltip(turn.name))
        self.list.setFixedHeight(max(self.list.sizeHintForRow(0), 0) * min(len(queue.waiting), ROWS) + 2)
        self.setVisible(bool(queue.waiting))
