"""The strip at the top of a window that tells of a failure."""

import contextlib
from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QToolButton

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.progress import Cancelled
from loopwright_app import theme
from loopwright_app.widgets import label


class Banner(QFrame):
    """Tells of a failure without stopping the user's work."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close = QToolButton()
        close.setIcon(theme.icon("mdi6.close"))
        close.setAccessibleName("Dismiss")
        close.clicked.connect(self.hide)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 4, 4, 4)
        row.addWidget(self.message, 1)
        row.addWidget(close)
        self.hide()

    @contextlib.contextmanager
    def telling(self) -> Iterator[None]:
        """Tells of a failure within. Cancelling is none."""
        try:
            with contextlib.suppress(Cancelled):
                yield
        except (LoopwrightError, OSError) as error:
            self.tell(describe_failure(error))

    def drop_notice(self) -> None:
        if self.property("notice"):
            self.hide()

    def tell(self, message: str, *, is_notice: bool = False) -> None:
        """A notice is news that is no failure."""
        self.setProperty("notice", is_notice)
        self.style().polish(self)
        self.message.setText(message)
        self.show()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, message))
