from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import gestures as user
from loopwright.logs.opening import open_log
from loopwright_app.logs.report import Report
from made_runs import made_run


def answer_report(fill):
    """A dialog of progress may come first."""
    if isinstance(QApplication.activeModalWidget(), Report):
        user.answer_dialog(fill)
    else:
        QTimer.singleShot(10, lambda: answer_report(fill))


def test_a_dropped_table_is_judged_overlaid_and_written_for_tensorboard(qtbot, open_window, tmp_path):
    window = open_window("example:dirac-gan")
    own = window.library.follow(made_run(window.library.promise_path(), [3, 2, 1]).folder.path)
    rows = (f"{10 * step};{1 + 0.5**step:.3f}".replace(".", ",") for step in range(30))
    (table := tmp_path / "theirs.csv").write_text("\n".join(["step;<b>g_loss", *rows]))

    def settle_and_add(report):
        assert ("may be 2000 or 2" in report.problem.text(), report.go.isEnabled()) == (True, False)
        user.choose(report.choices["decimal"], "comma")
        assert report.readouts["<b>g_loss"].texts()["Settling"] == "step 57"  # 0.5^n falls through 2% at n = 5.7
        user.click(report.go)

    answer_report(settle_and_add)
    user.drop_file(window, table)
    qtbot.waitUntil(lambda: len(window.library.runs) == 2)
    theirs = window.library.selected
    assert (theirs.info.name, window.library.visible()) == ("theirs", [own, theirs])
    assert theirs.series("loss/generator")[1][:2].tolist() == [2, 1.5]
    assert not window.document.is_modified
    assert not window.run_tools.resume.isEnabled()

    seen = {}
    answer_report(lambda report: (seen.update(report.readouts["loss/generator"].texts()), report.reject()))
    window.logs.figures.trigger()
    assert seen["Settling"] == "step 57"

    user.answer_file_dialog(tmp_path / "out.tfevents")
    next(action for action in window.run_tools.exports.menu.actions() if "TensorBoard" in action.text()).trigger()
    assert open_log(tmp_path / "out.tfevents").curves["loss/generator"].steps[-1] == 290
