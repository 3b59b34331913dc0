"""Starts the window."""

import contextlib
import gc
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from loopwright.environment.choice import use_extras
from loopwright.errors import LoopwrightError, describe_failure


class FinderFiles(QObject):
    """macOS names a double-clicked file in an event, where other systems give an argument."""

    opened = Signal(str)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.opened.emit(event.file())
            return True
        return False


@contextlib.contextmanager
def _hurrying() -> Iterator[None]:
    """Spares the start some work that does nothing for the window."""
    gc.disable()  # nearly all that is made now is there to stay
    sys.modules["cuda"] = None  # type: ignore[assignment]  # pyqtgraph would load it for a video widget, if it could
    # PySide reads the source of every module that is imported after it, for the sake of `__feature__`, unused here.
    if feature := sys.modules.get("shibokensupport.feature"):
        vars(feature)["_mod_uses_pyside"] = lambda module: False
    try:
        yield
    finally:
        del sys.modules["cuda"]
        gc.freeze()  # later collections are short too, and do not stall a plot
        gc.enable()


def launch(source: str | None, values: dict[str, Any], followed: Path | None = None) -> int:
    with _hurrying():
        from loopwright_app import theme
        from loopwright_app.about import app_icon
        from loopwright_app.window import MainWindow

        application = QApplication(["loopwright"])
        application.setApplicationName("Loopwright")
        application.setDesktopFileName("loopwright")
        application.setWindowIcon(app_icon())
        theme.apply(application)
        window = MainWindow(source)
    window.document.edit("Set", window.document.project.with_values(values))
    if followed:
        window.scripts.show_only(followed)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not isinstance(error, LoopwrightError | OSError):
            traceback.print_exception(error)
        window.banner.tell(describe_failure(error))

    sys.excepthook = report  # a fault in one action must not cost the user the window
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if sys.platform == "darwin":
        application.installEventFilter(finder := FinderFiles(application))
        finder.opened.connect(window.filing.open)
    window.show()
    return application.exec()


if __name__ == "__main__":  # from the desktop, which has no terminal: the window itself tells of a bad file
    use_extras()
    sys.exit(launch(next(iter(sys.argv[1:]), None), {}))
