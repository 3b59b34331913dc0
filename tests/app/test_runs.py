"""Comparing, naming, deleting, queueing and branching runs, in the real window."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QMessageBox

import gestures as user
from diagrams import small_ring
from loopwright.project import run_log
from loopwright.project.project_file import save_project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status
from loopwright.project.run_writer import RunWriter
from loopwright_app import theme
from loopwright_app.runs.session import State
from made_runs import MARKUP, append, awkward_runs, contents, made_run

LONG = 240_000
LOSSES = np.random.default_rng(0).uniform(1, 2, (4, 200)) + np.arange(4)[:, None]


@pytest.fixture
def file(tmp_path):
    save_project(small_ring(), tmp_path / "ring.loop")
    return tmp_path / "ring.loop"


@pytest.fixture
def window(open_window, file):
    """Two learning rates at two seeds each. The last run has its samples at other steps."""
    for number, losses in enumerate(LOSSES):
        values = {"opt_g__lr": (0.01, 0.002)[number // 2], "training__seed": number % 2}
        steps = (50, 100, 200) if number < 3 else (80, 150)
        made_run(file.with_suffix(".runs") / f"00{number + 1}", losses, f"run {number}", sampled=steps, **values)
    return open_window(file)


@pytest.fixture
def comparison(window):
    window.run_tools.compare.trigger()
    assert QTest.qWaitForWindowExposed(window.run_tools.comparison)
    return window.run_tools.comparison


def row_of(window, run):
    runs = window.runs.list
    return runs.visualItemRect(runs.item(window.library.runs[::-1].index(run)))


def pick(window, run, modifier=user.PLAIN):
    QTest.mouseClick(window.runs.list.viewport(), user.LEFT, modifier, row_of(window, run).center())


def drawn(panel):
    return {key[0] for key in panel.plot.shown}


def tick(box):
    user.click(box, QPoint(6, box.height() // 2))


def hover(plot, x, y):
    plot.grab()
    point = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, y)))
    QTest.mouseMove(plot.window().windowHandle(), plot.mapTo(plot.window(), point))
    plot.grab()
    return {reading.name: reading for reading in plot.readings}


def cells(table, heading):
    column = [table.horizontalHeaderItem(place).text().rstrip(" ▴▾") for place in range(table.columnCount())]
    return [table.item(row, column.index(heading)).text() for row in range(table.rowCount())]


def test_names_colours_and_ticks_are_kept(window, open_window, file):
    first, second, third, fourth = runs = window.library.runs
    assert drawn(window.training) == set(runs)
    pick(window, second)
    user.keys(window.runs.list, "F2")
    user.type_into(window.runs.list.findChild(QLineEdit), "my best")
    QApplication.processEvents()
    window.run_tools.colours.actions()[5].trigger()
    assert window.training.plot[second, "loss/generator"].opts["pen"].color() == QColor(theme.RED)
    pick(window, first, Qt.KeyboardModifier.ControlModifier)
    window.run_tools.solo.trigger()
    assert drawn(window.training) == {first, second}
    window.run_tools.show_all.trigger()
    user.click(window.runs.list.viewport(), QPoint(11, row_of(window, third).center().y()))
    assert drawn(window.training) == {first, second, fourth}

    again = open_window(file).library
    assert [run.info.name for run in again.visible()] == ["run 0", "my best", "run 3"]
    assert again.colour(again.runs[1]) == theme.RED


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the trash is the user's own")
def test_a_deleted_run_lies_whole_in_the_trash(window, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    first, second, *others = window.library.runs
    before, colours = contents(second.folder.path), list(map(window.library.colour, others))
    pick(window, second)
    user.keys(window.runs.list, "Del")
    assert contents(tmp_path / "Trash" / "files" / "002") == before
    assert drawn(window.training) == {first, *others}
    assert list(map(window.library.colour, others)) == colours
    assert window.library.selected is first
    with RunWriter(first.folder.path):
        user.keys(window.runs.list, "Del")
    assert "while it trains" in window.banner.message.text()
    assert first.folder.info_file.exists()


def test_without_a_trash_nothing_is_erased_unasked(window, monkeypatch):
    monkeypatch.setattr("loopwright_app.runs.library.QFile", lambda _: SimpleNamespace(moveToTrash=lambda: False))
    run = window.library.selected
    for answer, is_kept in ((QMessageBox.StandardButton.Cancel, True), (QMessageBox.StandardButton.Yes, False)):
        user.answer_question(answer)
        window.run_tools.delete.trigger()
        assert run.folder.path.exists() == (run in window.library.runs) == is_kept


def test_the_table_shows_what_differs_and_sorts(window, comparison):
    table = comparison.table
    assert [table.horizontalHeaderItem(place).text() for place in (2, 3)] == ["opt_g.lr", "training.seed"]
    assert table.horizontalHeaderItem(4).text() == "hallucination"
    assert cells(table, "loss/generator") == [f"{mean:.4g}" for mean in LOSSES[:, -100:].mean(axis=1)]
    header = table.horizontalHeader()
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(2) + 9, 5))
    assert cells(table, "opt_g.lr") == ["0.002", "0.002", "0.01", "0.01"]
    user.click(table.viewport(), table.visualItemRect(table.item(0, 0)).center())
    assert window.library.selected.info.name == "run 2"
    tick(comparison.training.options.seeds)
    assert cells(table, "name") == ["run 2 (2 seeds)", "run 0 (2 seeds)"]


def test_smoothing_axes_seeds_and_the_crosshair(window, comparison):
    plot, options, first = comparison.training.plot, comparison.training.options, window.library.runs[0]
    curve, losses = plot[first, "loss/generator"], LOSSES[0]
    assert options.window_text.text() == "5 steps"
    reading = hover(plot, 100, 1.5)["run 0 generator"]
    assert (reading.step, reading.text) == (100, f"{losses[97:102].mean():.4g} (raw {losses[99]:.4g})")
    user.slide(options.smoothing, 0)
    np.testing.assert_array_equal(curve.getData(), [np.arange(1, 201), losses])
    user.click(options.axis.buttons["Time"])
    np.testing.assert_allclose(curve.xData, np.arange(1, 201) / 2)
    assert hover(plot, 30, 1.5)["run 0 generator"].step == 60
    for box in (options.log_x, options.log_y, options.seeds):
        tick(box)
    plot.grab()
    pair = LOSSES[:2, 9]
    reading = hover(plot, np.log10(5), 0.3)["run 0 (2 seeds) generator"]
    assert reading.text == f"{pair.mean():.4g} ± {pair.std(ddof=1):.2g}"
    assert (curve.xData[9], curve.yData[9]) == pytest.approx(np.log10([5, pair.mean()]))
    assert curve.band.points[2][9] == pytest.approx(pair.mean() + pair.std(ddof=1))


def test_samples_stand_side_by_side_at_one_step(window, comparison):
    user.click(comparison.tabs.buttons["Samples"])
    gallery = comparison.gallery
    assert [tile.step for tile in gallery.tiles.values()] == [100, 100, 100, 150]
    user.slide(gallery.slider, 0)
    assert [tile.step for tile in gallery.tiles.values()] == [50, 50, 50, None]
    for run, tile in list(gallery.tiles.items())[:3]:
        np.testing.assert_array_equal(tile.view.scatter.real.getData(), run.samples(50)["real"].T)


def test_whatever_a_run_logs_can_be_plotted(window):
    run, quantity = window.library.selected, window.training.quantity
    append(run, {"step": 200, "accuracy": 0.5, "accuracy_top5": 0.9})
    run.refresh()
    window.library.grew.emit()
    quantity.setCurrentText("accuracy")
    assert list(window.training.plot.shown) == [(run, "accuracy")]


def test_a_long_log_is_read_in_the_background_and_keeps_its_spike(qtbot, open_window, file, monkeypatch):
    losses = np.ones(20_000)
    losses[12_345] = 50
    window = open_window(file)
    made_run(file.with_suffix(".runs") / "001", losses)
    window.training.options.smoothing.setValue(0)
    monkeypatch.setattr(run_log, "SLICE_BYTES", 2**12)
    with qtbot.waitSignal(window.library.read_more):
        window.filing.open(str(file))
    assert window.runs.reading.isVisible()
    user.click(window.runs.stop_reading)
    assert not window.runs.reading.isVisible()
    assert "partly read" in window.runs.list.item(0).text()
    window.library.select(run := window.library.selected)
    qtbot.waitUntil(lambda: "done · 20,000" in window.runs.list.item(0).text(), timeout=LONG)
    x, y = window.training.plot[run, "loss/generator"].getData()
    assert len(x) < 5000
    assert (np.nanmax(y), x[np.nanargmax(y)]) == (50, pytest.approx(12_346, abs=100))


def test_names_stay_text(window, comparison):
    window.library.relabel(window.library.selected, name=MARKUP)
    tips = [window.runs.list.item(0).toolTip(), comparison.table.item(3, 0).toolTip()]
    user.click(comparison.tabs.buttons["Samples"])
    tips.append(comparison.gallery.tiles[window.library.selected].title.toolTip())
    assert all(QTextDocumentFragment.fromHtml(tip).toPlainText().startswith(MARKUP) for tip in tips)
    labels = [label for label in window.findChildren(QLabel) if MARKUP in label.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    assert MARKUP in [name for name, *_ in comparison.training.plot.keys]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_runs_leave_a_plot_that_can_be_used(open_window, file):
    awkward_runs(file.with_suffix(".runs"))
    window = open_window(file)
    window.run_tools.compare.trigger()
    panel, runs = window.run_tools.comparison.training, window.library.runs
    plot, options = panel.plot, panel.options
    for box in (options.log_y, options.log_x, options.log_y, options.seeds, options.log_y):
        box.toggle()
        for shown in [runs] if options.seeds.isChecked() else [*([run] for run in runs), runs]:
            window.library.show_only(shown)
            hover(plot, *np.mean(plot.viewRange(), axis=1))
            assert plot.readings or shown != runs[1:2]
            assert all(0 < high - low < np.inf for low, high in plot.viewRange())
            assert bool(plot.message) == (shown == runs[:1])


def test_queue_resume_and_branch(qtbot, open_window, file):
    save_project(small_ring(training__checkpoint_every=10), file)
    window = open_window(file)

    def ask_for_two_rates(form):
        QTest.keyClicks(values := form.choices[0][1], "0.001 -1")
        assert not form.go.isEnabled()
        assert "got '-1'" in form.problem.text()
        values.setText("0.001 0.003")
        form.seeds.setValue(2)
        assert form.outcome.text().startswith("4 runs")
        QTest.keyClick(values, Qt.Key.Key_Return)

    def finish():
        qtbot.waitUntil(lambda: window.session.state is State.IDLE, timeout=LONG)
        assert not window.banner.isVisible(), window.banner.message.text()

    user.answer_dialog(ask_for_two_rates)
    window.run_tools.enqueue.trigger()
    queue = window.run_tools.queue_list
    user.click(queue.hold)
    queue.list.setCurrentRow(1)
    user.keys(queue.list, "Del")
    queue.list.setCurrentRow(1)
    queue.advance.trigger()
    finish()
    assert len(window.library.runs) == 1
    window.filing.open(str(file))  # the queue is kept with the project
    assert queue.heading.text() == "2 held in the queue"
    user.click(queue.start)
    finish()
    runs = window.library.runs
    assert [(run.project.values()["opt_g.lr"], run.info.seed, run.step) for run in runs] == [
        (0.001, 0, 20),
        (0.003, 1, 20),
        (0.003, 0, 20),
    ]
    assert not queue.isVisible()

    pick(window, parent := runs[0])
    user.answer_dialog(lambda dialog: (dialog.setIntValue(30), dialog.accept()))
    window.run_tools.resume.trigger()
    finish()
    assert (parent.step, parent.info.status, len(runs)) == (30, Status.DONE, 3)

    def ask_for_a_branch(form):
        form.checkpoint.setCurrentText("Step 10")
        form.steps.setValue(30)
        user.type_into(form.editors["opt_g.lr"].field, "0.002")
        assert form.isVisible()  # Enter takes the value, and starts nothing
        assert form.outcome.text() == "20 steps with opt_g.lr 0.001 → 0.002."
        user.click(form.go)

    before = contents(parent.folder.path)
    user.answer_dialog(ask_for_a_branch)
    window.run_tools.branch.trigger()
    finish()
    child = Run(runs[3].folder.path)
    same = child.series("loss/generator")[1] == parent.series("loss/generator")[1]
    assert same[:10].all()
    assert not same[11:].any()
    assert child.changes[0][1]["opt_g.lr"] == 0.002
    assert contents(parent.folder.path) == before
