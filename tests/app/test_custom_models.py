import sys

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import gestures as user
from loopwright.project.model_files import custom_of
from loopwright.project.project_file import open_project
from loopwright_app.custom.review import visible


def test_a_new_custom_model_runs_only_as_it_was_trusted_and_tells_its_faults(qtbot, open_window, tmp_path):
    window = open_window("example:dirac-gan")
    notice, file, mark, prober = window.model_file, tmp_path / "mine.py", tmp_path / "ran", window.prediction.prober
    assert not notice.isVisible()
    user.answer_file_dialog(tmp_path / "mine.loop")
    notice.menu.actions()[0].trigger()
    assert (window.document.name, notice.notice.text()) == ("mine", "mine.py is trusted.")
    assert custom_of(open_project(tmp_path / "mine.loop"))[1].file == str(file)

    file.write_text(f"import os\nopen({str(mark)!r}, 'w').write(str(os.getpid()))\nwrong <b>&\n")
    qtbot.waitUntil(notice.review.isVisible)
    with qtbot.waitSignal(prober.job.ended, timeout=120_000, check_params_cb=bool) as unasked:
        prober.work_unasked()
    assert "not trusted" in unasked.args[0]
    user.answer_dialog(lambda review: QTest.keyClick(review, Qt.Key.Key_Return))
    user.click(notice.review)
    assert notice.review.isVisible()

    def agree_while_it_changes(review):
        assert "3  wrong <b>&" in review.code.toPlainText()
        file.write_text(file.read_text().replace(" <b>&", ""))
        user.click(review.go)

    for answer, told in (
        (agree_while_it_changes, "not trusted"),
        (lambda review: user.click(review.go), "line 3: Name"),
    ):
        assert not mark.exists()
        user.answer_dialog(answer)
        with qtbot.waitSignal(prober.failed, timeout=120_000):
            user.click(notice.review)
        assert told in window.banner.message.text()
    assert int(mark.read_text()) == window.prediction.line.worker.process.pid
    assert all(getattr(module, "__dict__", {}).get("__file__") != str(file) for module in list(sys.modules.values()))

    window.document.edit("Clear", window.document.project.with_values({"model.file": ""}))
    user.answer_file_dialog(tmp_path / "fresh.py")
    user.click(notice.write)
    assert notice.notice.text() == "fresh.py is trusted."


def test_the_review_spells_out_what_could_hide_code():
    assert visible("a\u202e\tb\u2028\x0c增") == "a\\u202e\tb\\u2028\\x0c增"
