"""Starts the window."""

import signal
import sys
import traceback
from types import TracebackType
from typing import Any

from PySide6.QtWidgets import QApplication

from loopwright.errors import LoopwrightError, describe_failure
from loopwright_app import theme
from loopwright_app.about import app_icon
from loopwright_app.window import MainWindow


def launch(source: str | None, values: dict[str, Any]) -> int:
    application = QApplication(["loopwright"])
    application.setApplicationName("Loopwright")
    application.setWindowIcon(app_icon())
    theme.apply(application)
    window = MainWindow(source)
    window.document.edit("Set", window.document.project.with_values(values))

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not isinstance(error, LoopwrightError | OSError):
            traceback.print_exception(error)
        window.banner.tell(describe_failure(error))

    sys.excepthook = report  # a fault in one action must not cost the user the window
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    return application.exec()
