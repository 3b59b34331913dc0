"""Crashes, two windows on one project, and projects that move."""

import shutil
import subprocess
import sys

import pytest
from PySide6.QtWidgets import QMessageBox

import gestures as user
from diagrams import block, small_ring
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run_folder import Status
from loopwright_app.document import Document
from loopwright_app.recovery import Recovery
from loopwright_app.runs.queue import Turn
from made_runs import contents, made_run

Button = QMessageBox.StandardButton

EDITING = """
import sys
from pathlib import Path
from PySide6.QtCore import QCoreApplication, QTimer
from loopwright.files import fingerprint
from loopwright.project.project_file import open_project
from loopwright_app.document import Document
from loopwright_app.recovery import Recovery

application, document, file = QCoreApplication([]), Document(), Path(sys.argv[1])
recovery = Recovery(document)
document.open(open_project(file), file.stem, file, fingerprint(file))
document.edit("Set", document.project.with_values({"opt_g.lr": 0.0123}))
timer = QTimer(interval=50)
timer.timeout.connect(lambda: print("alive", flush=True))
timer.start()
application.exec()
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "work").mkdir()
    save_project(small_ring(), tmp_path / "work" / "ring.loop")
    return tmp_path / "work" / "ring.loop"


def set_rate(window, rate):
    window.document.edit("Set", window.document.project.with_values({"opt_g.lr": rate}))


def test_edits_come_back_after_their_process_is_killed(open_window, file, private_home):
    before, drafts = file.read_bytes(), private_home / "drafts"
    with subprocess.Popen([sys.executable, "-c", EDITING, file], stdout=subprocess.PIPE) as process:
        try:
            for _ in range(1000):
                assert process.stdout.readline()
                if any(b"0.0123" in draft.read_bytes() for draft in drafts.glob("*.json")):
                    break
        finally:
            process.kill()
    window = open_window(file)
    assert window.document.project == small_ring(opt_g__lr=0.0123)
    assert "is back after a crash" in window.banner.message.text()
    assert (window.isWindowModified(), file.read_bytes()) == (True, before)
    user.press(window, "undo")
    assert (window.document.project, window.isWindowModified()) == (small_ring(), False)
    user.press(window, "redo")
    user.answer_question(Button.Discard)
    assert window.close()
    assert not list(drafts.iterdir())


def test_a_project_without_a_file_comes_back_with_its_runs(open_window, tmp_path):
    document = Document()
    recovery = Recovery(document)
    document.open(small_ring(), "mine", None)
    made_run(document.scratch / "001", [3, 2, 1])
    assert recovery.write().result()
    recovery._lock.release()  # as the system does for a process that has died

    window = open_window("example:gan-ring")
    assert "File → Recover unsaved work" in window.banner.message.text()
    window.commands.recover.trigger()
    assert (window.document.name, window.library.selected.step, window.isWindowModified()) == ("mine", 3, True)
    assert not window.filing.recovery.left_over()
    user.answer_file_dialog(tmp_path / "mine.loop")
    assert window.filing.save()
    assert window.library.selected.folder.path == tmp_path / "mine.runs" / "001"
    assert not (document.scratch.exists())
    assert not (window.banner.isVisible())


def test_two_windows_on_one_project_save_over_nothing_unasked(open_window, file):
    first, second = open_window(file), open_window(file)
    assert "ring.loop is open in another window" in second.banner.message.text()
    set_rate(first, 0.1)
    set_rate(second, 0.2)
    first.run_tools.queue.arrange([Turn(name="waiting", project=small_ring())])
    assert first.filing.save()
    before = contents(file.parent)
    user.answer_question(Button.Cancel)
    assert not second.filing.save()
    assert contents(file.parent) == before
    user.answer_question(Button.Discard)  # which reads Replace
    assert second.filing.save()
    assert open_project(file).values()["opt_g.lr"] == 0.2
    assert (file.parent / "ring.runs" / "queue.json").exists()


def test_a_project_moves_with_its_runs_its_queue_and_its_data(open_window, file):
    project = small_ring()
    project = project.changed(diagram=project.diagram.add("own", block("mnist", folder=str(file.parent / "digits"))))
    save_project(project, file)
    save_project(project, made_run(file.with_suffix(".runs") / "001", [1]).folder.project_file)
    window = open_window(file)
    window.run_tools.queue.arrange([Turn(name="waiting", project=project)])
    user.answer_file_dialog(file.with_name("copy.loop"))
    assert window.filing.save_as()
    moved = shutil.move(file.parent, file.parent.with_name("déplacé"))
    for name in ("ring", "copy"):
        assert window.filing.open(str(moved / f"{name}.loop"))
        (run,), (turn,) = window.library.runs, window.run_tools.queue.waiting
        assert (run.info.status, run.folder.path) == (Status.DONE, moved / f"{name}.runs" / "001")
        folders = {one.values()["own.folder"] for one in (window.document.project, run.project, turn.project)}
        assert folders == {str(moved / "digits")}

    queue = moved / "copy.runs" / "queue.json"
    queue.write_text('{"format": 2}')
    assert window.filing.open(str(moved / "copy.loop"))
    assert "has format 2" in window.banner.message.text()
    assert window.filing.save()
    assert queue.read_text() == '{"format": 2}'
