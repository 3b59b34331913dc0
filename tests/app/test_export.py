"""Exports from the real window, through its menus and file dialogs."""

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMenu

import gestures as user
from diagrams import block, small_ring, with_optimizer
from exported import column, is_on_white, places_of, rows, texts
from loopwright.export import chart
from loopwright.export.tables import save_chart_data
from loopwright.project.project_file import save_project
from loopwright_app import theme
from loopwright_app.export import saving
from loopwright_app.export.plots import charts_of
from loopwright_app.plots.plot import Plot
from loopwright_app.plots.response import VIEWS
from loopwright_app.samples.plane import PhasePortrait
from made_runs import MARKUP, made_run

LOSSES = np.random.default_rng(0).uniform(1, 2, 3000)


@pytest.fixture
def window(open_window, tmp_path):
    save_project(small_ring(), tmp_path / "ring.loop")
    made_run(tmp_path / "ring.runs" / "001", LOSSES[:20], "short", sampled=(10,))
    made_run(tmp_path / "ring.runs" / "002", LOSSES, MARKUP, sampled=(10, 20), opt_g__lr=0.5)
    return open_window(tmp_path / "ring.loop")


def entry(menu, *path):
    for text in path:
        menu.aboutToShow.emit()
        action = next(one for one in menu.actions() if one.text().replace("&", "").startswith(text))
        menu = next((one for one in menu.findChildren(QMenu) if one.menuAction() is action), None)
    return action


@pytest.fixture
def export(window, tmp_path):
    def exported(name, *path):
        user.answer_file_dialog(tmp_path / name)
        entry(window.run_tools.exports.menu, *path).trigger()
        return tmp_path / name

    return exported


def test_paper_has_the_colours_of_the_light_theme():
    with theme.on_paper():
        assert theme.CURVES == chart.CURVES


def test_the_training_plot_is_as_on_screen_but_on_white(window, export):
    assert not theme.is_light
    picture = export("curves.png", "Plot", "Training curves")
    assert is_on_white(picture)
    assert len(places_of(picture, chart.ORANGE)[0]) > 1000
    window.training.plot.setXRange(1000, 1100)
    words = set(texts(export("curves.svg", "Plot", "Training curves")))
    assert {MARKUP, "short", "generator", "discriminator", "steps", "Losses", "1040"} <= words
    assert "2000" not in words
    table = export("curves.csv", "A plot's data", "Training curves")
    np.testing.assert_array_equal(column(table, "loss/generator"), np.r_[LOSSES[:20], LOSSES])


def test_every_control_plot_has_its_labels_and_its_data(qtbot, window, export):
    window.document.edit("SGD", with_optimizer(small_ring(), block("sgd", lr=1e-3)))  # whose map is quick
    tables = {}
    for number, view in enumerate(VIEWS):
        window.response.choose(view)
        qtbot.waitUntil(lambda: window.response.is_current, timeout=120_000)
        plots = [plot for plot in window.response.findChildren(Plot) if plot.isVisible()]
        if plots:
            name, words = plots[0].accessibleName(), {key[0] for key in plots[0].keys}
            words |= {axis for plot in plots for axis in (plot.x_name, plot.y_name) if axis}
            assert words <= set(texts(export(f"{number}.svg", "Plot", name)))
            tables[name] = export(f"{number}.csv", "A plot's data", name)
            assert rows(tables[name])
        if not number:
            on_screen = window.response.curves["response"].points[1]
    assert len(tables) >= 6
    np.testing.assert_array_equal(column(tables["Simulated response"], "response"), on_screen)
    assert list(rows(tables["Bode gain"])[0]) == ["rad/s", "open loop (gain, dB)", "open loop (phase, °)"]
    stable = [float(row["growth per step"]) for row in rows(tables["Stability map"]) if row["verdict"] == "stable"]
    assert np.nanmedian(stable) < 0


def test_a_right_click_exports_any_plot(window, tmp_path):
    plot = window.samples.viewer.scatter
    QApplication.sendEvent(plot.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(50, 50), QPoint()))
    menu = plot.findChild(QMenu)
    menu.hide()
    user.answer_file_dialog(tmp_path / "points")
    entry(menu, "Export its data").trigger()
    run, step = window.samples.showing
    real = [[float(row["x"]), float(row["y"])] for row in rows(tmp_path / "points.csv") if row["series"] == "real"]
    np.testing.assert_array_equal(real, run.samples(step)["real"])


def test_a_legend_that_the_window_does_without_is_on_paper(qtbot, styled, tmp_path):
    qtbot.addWidget(plot := PhasePortrait())
    plot.show_run(np.array([[-2.0, -2, 1, 1], [2, 2, 1, 1]]), LOSSES[:9], LOSSES[9:18])
    save_chart_data(charts_of(plot), path := tmp_path / "path.csv")
    assert [row["series"] for row in rows(path)] == ["weights"] * 10 + ["goal"]  # a gap ends the path
    np.testing.assert_allclose(column(path, "discriminator ψ")[:9], LOSSES[9:18])


def test_the_diagram_tables_samples_and_animation(window, export):
    assert is_on_white(export("diagram.png", "Diagram"))
    assert export("diagram.pdf", "Diagram").read_bytes().startswith(b"%PDF")
    table = rows(export("results.csv", "Parameters and results"))
    assert [(row["name"], row["opt_g.lr"]) for row in table] == [("short", "0.001"), (f"'{MARKUP}", "0.5")]
    assert len(rows(export("metrics.csv", "Metrics"))) == 3020
    run, step = window.samples.showing
    np.testing.assert_array_equal(np.load(export("samples.npy", "Samples")), run.samples(step)["points"])
    with Image.open(export("training.webp", "Animation")) as film:
        assert film.n_frames == 2


def test_the_weights_of_one_network(window, tmp_path):
    weights = {"model/generator.w": np.arange(3.0), "model/discriminator.w": np.ones(2), "controller/m": np.ones(1)}
    checkpoint = window.library.selected.folder.checkpoint_file(20)
    safetensors.numpy.save_file(weights, checkpoint, {"loopwright": '{"values": {}}'})

    def choose(form):
        form.network.setCurrentText("generator")
        user.click(form.go)
        user.answer_file_dialog(tmp_path / "g")

    user.answer_dialog(choose)
    entry(window.run_tools.exports.menu, "Weights").trigger()
    np.testing.assert_equal(safetensors.numpy.load_file(tmp_path / "g.safetensors"), {"w": np.arange(3.0)})


def test_a_failure_is_told_and_writes_nothing(window, export, monkeypatch):
    told = []
    monkeypatch.setattr(saving, "warn", lambda _, text: told.append(text))
    assert not export("diagram.jpg", "Diagram").exists()
    window.library.select(window.library.runs[0])
    assert not export("training.gif", "Animation").exists()
    entry(window.run_tools.exports.menu, "Weights").trigger()
    causes = "should end in .pdf or .svg or .png", "samples from two steps", "has no checkpoint"
    assert all(cause in text for cause, text in zip(causes, told, strict=True))
