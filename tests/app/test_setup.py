"""The dialog, over stand-ins for the slow work. tests/environment tries that work itself."""

import sys
import threading
import time

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QFileOpenEvent

from loopwright.environment import changes, gpu
from loopwright.errors import LoopwrightError
from loopwright_app.launch import FinderFiles
from loopwright_app.runs.session import State


@pytest.fixture
def extras(monkeypatch):
    """Installing goes on until `done` is set."""

    class Extras:
        done, error, missing = threading.Event(), None, ("lm",)

    def install(progress):
        while not Extras.done.is_set():
            progress("Fetching <b>it", 0.5)
            time.sleep(0.005)
        if Extras.error:
            raise LoopwrightError(Extras.error)
        Extras.missing = ()

    monkeypatch.setattr(changes, "install_extras", install)
    monkeypatch.setattr(changes, "missing_extras", lambda _: list(Extras.missing))
    return Extras


def test_extras_show_progress_and_can_be_cancelled_fail_and_succeed(qtbot, window, extras, monkeypatch):
    window.setup.actions["extras"].trigger()
    dialog = window.setup.dialog
    dialog.extras.click()
    qtbot.waitUntil(lambda: dialog.bar.value() == 500)
    assert (dialog.extras.isEnabled(), dialog.place.isEnabled()) == (False, False)
    dialog.cancel.click()
    qtbot.waitUntil(dialog.extras.isEnabled)
    assert (dialog.problem.isVisible(), dialog.bar.isVisible()) == (False, False)

    dialog.extras.click()
    dialog.reject()
    extras.error = "There is no network."
    with qtbot.waitSignal(dialog.failed_unseen):
        extras.done.set()
    assert (window.banner.isVisible(), dialog.problem.text()) == (True, "There is no network.")

    # A worker that is busy goes on, and is replaced when it has finished.
    monkeypatch.setattr(
        "loopwright.training.client.module_command", lambda _: [sys.executable, "-c", "input(); input()"]
    )
    window.session.prepare()
    old, window.session.state, extras.error = window.session.worker, State.TRAINING, None
    window.setup.actions["extras"].trigger()
    dialog.extras.click()
    qtbot.waitUntil(lambda: dialog.extras_state.text().startswith("Installed"))
    assert (window.session.worker, dialog.extras.isEnabled()) == (old, False)
    window.session.state = State.IDLE
    qtbot.waitUntil(lambda: window.session.worker not in (old, None))
    assert old.process.poll() is not None


def test_the_gpu_is_offered_only_where_it_helps_and_a_bad_python_is_refused(qtbot, window, extras, monkeypatch):
    monkeypatch.setattr(gpu, "gpu_obstacle", lambda: "No NVIDIA driver was found.")
    window.setup.actions["gpu"].trigger()
    dialog = window.setup.dialog
    assert (dialog.gpu.isEnabled(), dialog.gpu_state.text()) == (False, "No NVIDIA driver was found.")
    monkeypatch.setattr(gpu, "gpu_obstacle", str)
    window.session.devices_found.emit(["cuda:0", "cpu"])
    assert (dialog.gpu.isEnabled(), dialog.gpu_state.text()) == (False, "In use: cuda:0.")
    window.session.device = "cuda:0"
    window.session.devices_found.emit(["cpu"])
    assert (dialog.gpu.isEnabled(), window.session.device) == (True, "auto")

    qtbot.waitUntil(dialog.isActiveWindow)
    qtbot.keyClicks(dialog.place, "nowhere")
    qtbot.keyClick(dialog.place, Qt.Key.Key_Return)
    qtbot.waitUntil(dialog.problem.isVisible)
    assert "nowhere is neither a Python" in dialog.problem.text()

    dialog.extras.click()
    assert window.close()
    assert not dialog.task.is_busy


def test_a_file_from_the_finder_is_announced(qtbot, qapp):
    finder = FinderFiles()
    with qtbot.waitSignal(finder.opened) as opened:
        finder.eventFilter(qapp, QFileOpenEvent(QUrl.fromLocalFile("/projects/été.loop")))
    assert opened.args == ["/projects/été.loop"]
