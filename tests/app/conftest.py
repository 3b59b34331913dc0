import pytest
from PySide6.QtWidgets import QMessageBox

from loopwright_app import theme
from loopwright_app.filing import Filing
from loopwright_app.preferences import preferences
from loopwright_app.window import MainWindow


@pytest.fixture(scope="session")
def styled(qapp):
    theme.apply(qapp)


@pytest.fixture
def open_window(qtbot, styled, monkeypatch):
    """Opens real windows, and checks that none leaves a worker behind."""
    windows = []

    def opened(source=None, *, warm_worker=False):
        window = MainWindow(None if source is None else str(source))
        windows.append(window)
        if not warm_worker:
            window._warm_worker.timeout.disconnect()
        window.resize(1280, 800)
        with qtbot.waitExposed(window):
            window.show()
        window.activateWindow()
        qtbot.waitUntil(lambda: window.simulator.is_current, timeout=120_000)
        return window

    preferences().clear()
    yield opened
    buttons = QMessageBox.StandardButton
    monkeypatch.setattr(
        Filing, "_ask", lambda _, __, offered: buttons.Yes if offered & buttons.Yes else buttons.Discard
    )
    for window in windows:
        workers = [
            owner.worker
            for owner in (window.session, window.study_session, window.prediction.line, *window.text.lines)
            if owner.worker
        ]
        assert window.close()
        assert all(worker.process.poll() is not None for worker in workers)
        window.deleteLater()


@pytest.fixture
def window(open_window):
    return open_window()
