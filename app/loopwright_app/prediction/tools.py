"""Where this package joins the window."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow


class PredictionTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)

    def close(self) -> None:
        """End the work in the background."""
