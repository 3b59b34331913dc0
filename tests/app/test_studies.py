import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

import gestures as user
from exported import rows, texts
from loopwright.project.followed import FollowedRun
from loopwright.project.model_files import custom_of, with_file
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run
from loopwright.project.study_settings import StudySettings
from loopwright.study.folder import StudyFolder
from loopwright.study.records import Activity
from loopwright.study.results import StudyResults
from loopwright.study.table import RUNS
from loopwright_app import filing
from loopwright_app.export.reading import read_plot
from loopwright_app.preferences import preferences
from loopwright_app.recovery import Draft
from loopwright_app.studies.entries import read_values, write_values
from loopwright_app.studies.views import AGREEMENT, CURVES, FRONTIER
from made_runs import MARKUP, contents, made_run
from made_studies import end, five_rows, run_key
from studies import on_own_points, small_study


@pytest.fixture
def window(open_window):
    return open_window("example:study-ring")


@pytest.fixture
def settle(qtbot):
    def settled(window):
        window.studies.follower.poll()
        page = window.studies.page
        qtbot.waitUntil(lambda: page.is_current and page.form.is_current, timeout=30_000)
        return page

    return settled


@pytest.fixture
def fill(tmp_path):
    def filled(path):
        like = tmp_path / "like"
        if not like.exists():
            made_run(like, [1, 2, 3], sampled=(3,))
        return five_rows(path, MARKUP, like)

    return filled


def shown(table, name):
    place = [column.name for column in table.shown.columns].index(name)
    return [table.shown.index(row, place).data() for row in range(table.shown.rowCount())]


def mark(table, row, seed):
    place = table.visualRect(table.shown.index(row, table.shown.columns.index(RUNS)))
    return QPoint(place.left() + 11 + 16 * seed, place.center().y())


def save_as(window, monkeypatch, path):
    monkeypatch.setattr(filing, "ask_save_path", lambda *_: path)
    assert window.filing.save_as(), window.banner.message.text()


NUMBERS = st.integers(-9, 999) | st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(NUMBERS | st.booleans() | st.none() | st.sampled_from(["hinge", "a b", "0.1, 2"]), min_size=1))
def test_values_read_back_as_they_are_written(values):
    assert read_values(write_values({"a.b": values})) == {"a.b": values}


def test_the_form_edits_the_study_counts_its_cells_and_names_faults(window, settle, monkeypatch, tmp_path):
    form, before = settle(window).form, window.document.project
    assert form.isVisible()
    assert not window.canvas.isVisible()
    assert form.count.text() == "16 cells: 8 rows × 2 seeds"
    user.click(form.optimizers["sgd"], QPoint(5, form.optimizers["sgd"].height() // 2))
    for name, text in {"factors": "0.5 1 2", "seeds": "5", "steps": "2,000", "alphas": "0, 1"}.items():
        user.type_into(form.lines[name], text)
    QTest.keyClicks(form.values, "pid.kd = 10, 100")
    user.type_into(form.scheduler, "typed, never called")
    settle(window)
    assert form.cells == (2 + 2) * 2 * 3 * 2 * 5
    study = window.document.project.study
    assert study.values == {"pid.kd": (10, 100), "training.steps": (2000,)}

    for name, text, cause in [
        ("factors", "0,5", "Rate factors: Write decimals with a point"),
        ("alphas", "0, 7", "α values: should be less than or equal to 1"),
        ("seeds", "9999", "the limit is 10,000"),
        ("steps", "-4", "steps: should be greater than or equal to 0"),
        ("models", "example:gan-rng", "Did you mean 'gan-ring'?"),
        ("values", "pid.kf = 1", "No cell of the study has 'pid.kf'"),
        ("values", "pid.kd = 1, <b>", "kd: should be a valid number"),
        ("values", "pid.kd 1", "should have the form"),
    ]:
        field = form.lines.get(name)
        write, good = (field.setText, field.text()) if field else (form.values.setPlainText, form.values.toPlainText())
        write(text)
        assert not settle(window).run.isEnabled()
        assert cause in form.problem.text()
        write(good)
    assert settle(window).run.isEnabled()

    save_as(window, monkeypatch, tmp_path / "mine.loop")
    assert open_project(tmp_path / "mine.loop").study == study
    assert "never called" not in (tmp_path / "mine.loop").read_text("utf-8")
    assert preferences().value("scheduler") == "typed, never called"
    window.document.history.setIndex(0)
    assert window.document.project.study == before.study
    assert (settle(window).form.cells, form.values.toPlainText(), form.optimizers["sgd"].isChecked()) == (16, "", True)
    assert window.filing.save()
    window.filing.open("example:gan-ring")
    assert window.canvas.isVisible()
    assert not form.isVisible()


def test_results_fill_in_sort_and_export(window, settle, fill, tmp_path):
    folder = fill(window.library.study.path)
    folder.file("outcomes", run_key(0, 1)).unlink()
    with folder.held():
        activity = Activity(doing="9 of 10 runs", running={run_key(0, 1): 0.5}, share=0.9, seconds_left=600)
        folder.activity_file.write_text(activity.model_dump_json())
        page = settle(window)
        table, views = page.table, page.views
        assert page.status.text().startswith("9 of 10 runs, about 10 min left")
        assert not page.run.isEnabled()
        assert table.mark_of(table.cell_at(mark(table, 0, 1)))[0].endswith("slice-4")
    assert settle(window).status.text() == "Stopped: 6 done, 2 diverged, 1 failed, 1 to go. The form has changed since"
    window.document.edit("Set", window.document.project.changed(study=StudySettings(seeds=10)))
    assert settle(window).run.text() == "Go on"
    assert shown(table, "frechet_distance") == ["0.333", "–", "2", "10 ± 1.4", "3.5 ± 0.71"]
    assert table.describe(table.cell_at(mark(table, 2, 1))) == f"Seed 1: Failed. {MARKUP}"

    table.selectRow(0)
    header, place = table.horizontalHeader(), [one.name for one in table.shown.columns].index("frechet_distance")
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(place) + 20, 8))
    assert shown(table, "optimizer") == ["Adam", "PID", MARKUP, "HPF-SGD", "SGD"]
    end(folder, 0, 1, 9)
    settle(window)
    assert shown(table, "optimizer") == ["PID", MARKUP, "Adam", "HPF-SGD", "SGD"]
    assert [row.label for row in table.picked_rows()] == [row.label for row in views.sheet.shown.rows] == ["Adam"]

    for view, name in ((CURVES, "Loss of the model"), (FRONTIER, "Creativity")):
        user.click(views.tabs.buttons[view])
        settle(window)
        chart = read_plot(views.charts.plots[0])
        assert (chart.y.name, [key.name for key in chart.legend]) == (name, ["Adam"])
    user.click(views.tabs.buttons[AGREEMENT])
    settle(window)
    assert [title.text().partition(":")[0] for title in views.charts.titles] == ["Measured plant", "Textbook plant"]
    assert "&lt;b&gt;" in views.charts.legend.text()

    _, as_csv, _, on_show = window.studies.exports.actions()
    for action, name in ((as_csv, "t.csv"), (on_show, "a.svg")):
        user.answer_file_dialog(tmp_path / name)
        action.trigger()
    assert len(rows(tmp_path / "t.csv")) == 5
    assert "runs away" in texts(tmp_path / "a.svg")


def test_a_cell_of_a_dropped_study_opens_its_run_and_leaves_it_alone(window, settle, fill, monkeypatch, tmp_path):
    folder = fill(tmp_path / "theirs")
    window.studies.show(False)
    user.drop_file(window, folder.path)
    page = settle(window)
    assert page.table.isVisible()
    assert not page.form.isVisible()
    user.click(page.table.viewport(), mark(page.table, 2, 1))
    assert window.banner.message.text() == f"There is no run of PID, seed 1. {MARKUP}"
    QApplication.processEvents()
    user.click(page.table.viewport(), mark(page.table, 3, 1))
    run, before = window.library.selected, contents(folder.path)
    assert run.folder.path == folder.run(run_key(3, 1)).path
    assert window.samples.isVisible()
    assert window.samples.showing == (run, 3)
    assert window.training.isVisible()
    assert not window.run_tools.resume.isEnabled()
    save_as(window, monkeypatch, tmp_path / "mine.loop")
    window.run_tools.delete.trigger()
    assert window.library.runs == []
    assert contents(folder.path) == before
    assert not (tmp_path / "mine.runs").exists()

    user.click(window.commands.button(window.studies.toggle))
    page.table.selectRow(4)
    QTest.keyClick(page.table, Qt.Key.Key_Return)
    assert window.library.selected.folder.path.name == run_key(4, 0)
    window.studies.show()
    folder.manifest_file.write_text("[]")
    assert "study.json is not a Loopwright study" in settle(window).message.text()
    user.click(page.own)
    assert page.form.isVisible()


def test_the_study_goes_where_the_project_is_saved_and_nothing_is_lost(window, settle, fill, monkeypatch, tmp_path):
    scratch, points = fill(window.library.study.path), tmp_path / "points.csv"
    save_project(on_own_points(small_study(), points), scratch.run(run_key(0, 0)).project_file)
    assert window.filing.has_unsaved_work
    document = window.document
    assert Draft(
        name="", path=None, fingerprint="", scratch=document.scratch, saved=document.saved, edited=None
    ).has_work
    outcomes = StudyResults(scratch.path).outcomes

    with scratch.held():  # it is running, so it stays
        save_as(window, monkeypatch, tmp_path / "a.loop")
        assert window.library.study == scratch
    document.open(document.project, "a", document.path, document.fingerprint, document.scratch)  # as after a crash
    settle(window)
    window.studies.open_cell(window.studies.follower.rows[0].cells[0])
    assert window.filing.has_unsaved_work
    assert window.filing.save()
    first = StudyFolder(tmp_path / "a.runs" / "study")
    assert not scratch.path.parent.exists()
    assert not window.filing.has_unsaved_work
    assert isinstance(run := window.library.selected, FollowedRun)
    assert run.folder == first.run(run_key(0, 0))
    assert run.project.values()["data.file"] == str(points)

    (tmp_path / "deep").mkdir()
    other = fill(tmp_path / "deep" / "b.runs" / "study")
    shutil.rmtree(other.path / "predictions")
    theirs = contents(other.path)
    save_as(window, monkeypatch, tmp_path / "deep" / "b.loop")
    assert StudyResults(first.path).outcomes == StudyResults(other.path).outcomes == outcomes
    assert Run(other.run(run_key(0, 0)).path).project.values()["data.file"] == str(points)
    assert theirs.items() <= contents(other.path.with_name("study-replaced-1")).items()
    QApplication.processEvents()
    assert "study-replaced-1" in window.banner.message.text()
    assert window.studies.follower.path == other.path


def test_a_study_runs_after_consent_and_stops_with_a_checkpoint_when_the_window_closes(
    open_window, settle, qtbot, tmp_path
):
    example = open_project("example:custom-flow")
    (tmp_path / "mine.py").write_text(custom_of(example)[1].source().text + f"# {tmp_path}\n", "utf-8")
    study = StudySettings(seeds=1, predict=False, values={"training.steps": (10**6,)})
    save_project(with_file(example, tmp_path / "mine.py").changed(study=study), tmp_path / "mine.loop")
    window = open_window(tmp_path / "mine.loop")
    page, session = settle(window), window.study_session
    user.answer_dialog(lambda dialog: dialog.reject())
    user.click(page.run)
    assert not session.is_busy
    user.answer_dialog(lambda dialog: dialog.accept())
    user.click(page.run)
    process, follower = session.worker.process, window.studies.follower
    qtbot.waitUntil(
        lambda: bool(follower.results and follower.results.activity and follower.results.activity.share),
        timeout=120_000,
    )
    assert page.stop.isEnabled()
    assert window.commands.stop.isEnabled()
    assert not page.run.isEnabled()

    user.answer_question(QMessageBox.StandardButton.Cancel)
    assert not window.close()
    assert process.poll() is None
    user.answer_question(QMessageBox.StandardButton.Yes)
    assert window.close()
    assert process.poll() == 0
    results = StudyResults(tmp_path / "mine.runs" / "study")
    assert results.status == "stopped"
    assert results.folder.run(results.manifest.cells[0].run).checkpoint_steps()[-1] > 0
