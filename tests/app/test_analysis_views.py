"""The views of the response panel, with mouse and keyboard."""

import itertools
import threading

import control
import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import gestures as user
from diagrams import block, diagram, loop, measured
from loopwright_app import theme
from loopwright_app.analysis.background import Background
from loopwright_app.analysis.sketch import Sketch, round_range
from loopwright_app.document import Document
from loopwright_app.plots.response import VIEWS, ResponsePanel
from loopwright_app.simulator import Simulator

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
# SGD at ten times the reference rate, on the one-player plant: L = 2/(s² + 1.4s + 1).
OPEN = control.c2d(control.ss(control.tf([2], [1, 1.4, 1])), 0.01)
CLOSED = control.feedback(OPEN)
LIMIT = 1.4 / 0.005 / 2  # the hold lags by half a step


class Bench:
    def __init__(self, panel, document, simulator, qtbot):
        self.panel, self.document, self._qtbot = panel, document, qtbot
        self.set("simulation.reference_lr", 2e-4)
        self.wire(loop(block("one-player-plant"), block("sgd", lr=2e-3)))
        qtbot.waitUntil(lambda: simulator.is_current, timeout=120_000)

    def wire(self, wired):
        self.document.edit_diagram("Wire", wired)
        self.settle()

    def set(self, key, value):
        self.document.edit("Set", self.document.project.with_values({key: value}))
        self.settle()

    def probe(self, plant):
        self.document.plant = plant
        self.document.plant_changed.emit()
        self.settle()

    def show(self, name):
        user.choose(self.panel.chooser, name)
        self.settle()
        return self.panel.view

    def settle(self):
        self._qtbot.waitUntil(lambda: self.panel.is_current, timeout=60_000)
        QApplication.processEvents()

    def figure(self, label):
        return float(self.panel.view.readouts.texts()[label].split()[0].rstrip("×%°").replace("−", "-"))

    @property
    def rate(self):
        return self.document.diagram.block("model").lr


@pytest.fixture
def bench(qtbot, styled):
    """The panel alone, which is far quicker to make than a window."""
    document = Document()
    simulator = Simulator(document)
    panel = ResponsePanel(document, simulator)
    simulator.start()
    panel.resize(970, 700)
    with qtbot.waitExposed(panel):
        panel.show()
    yield Bench(panel, document, simulator, qtbot)
    panel.shut_down()
    simulator.close()
    panel.close()
    for owner in (panel, document):
        owner.deleteLater()


@pytest.fixture
def whole(open_window, qtbot):
    window = open_window("example:gan-ring")
    made = Bench(window.response, window.document, window.simulator, qtbot)
    made.window = window
    window.scene.select("model")
    return made


def spots(plot, key):
    item = plot.drawn[key]
    x, y = item.points if hasattr(item, "points") else item.getData()
    return np.sort_complex(x + 1j * y)


def test_the_step_is_marked_and_every_source_is_followed(bench):
    view, theirs = bench.show("Time"), control.step_info(CLOSED, T=np.arange(3000) / 100)
    drawn = view.plot.drawn
    assert spots(view.plot, "peak") == pytest.approx([theirs["PeakTime"] + 1j * theirs["Peak"]], abs=1e-3)
    assert np.ptp(spots(view.plot, "rise ends").real) == pytest.approx(theirs["RiseTime"], abs=0.011)
    assert spots(view.plot, "settled").real == pytest.approx([theirs["SettlingTime"]], abs=0.011)
    assert drawn["peak text"].text == f"overshoot {bench.figure('Overshoot')}%"
    assert bench.figure("Overshoot") == pytest.approx(theirs["Overshoot"], abs=0.06)
    references = []
    for source in ("Square", "Sine", "Noise"):
        user.click(view.sources.buttons[source])
        (times, reference), (_, response) = drawn["reference"].points, drawn["response"].points
        np.testing.assert_allclose(response, control.forced_response(CLOSED, times, reference).outputs, atol=1e-9)
        assert ("peak" in drawn, "error" in drawn) == (source == "Square", source != "Square")
        references.append(reference[250])
    assert len(set(references[1:])) == 2
    bench.document.history.undo()
    assert view.sources.current() == "Sine"


def test_every_view_follows_the_slider(whole):
    def picture():
        whole.settle()
        return whole.panel.view.grab().toImage()

    for number, name in enumerate(VIEWS, 1):
        user.keys(whole.window, f"Ctrl+{number}")
        assert whole.panel.chooser.currentText() == name
        seen = [picture()]
        user.slide(whole.window.inspector.editors["model.lr"].slider, 0.4, lambda seen=seen: seen.append(picture()))
        assert all(before != after for before, after in itertools.pairwise(seen)), name
        whole.document.history.undo()
        assert whole.rate == 2e-3


def test_bode_marks_the_margins_and_its_gain_can_be_dragged(bench):
    view = bench.show("Bode")
    frequencies, gains = view.gain.drawn["own"].points
    theirs = OPEN(np.exp(0.01j * frequencies))
    np.testing.assert_allclose(gains, 20 * np.log10(np.abs(theirs)), atol=1e-4)
    np.testing.assert_allclose(view.phase.drawn["own"].points[1], np.degrees(np.unwrap(np.angle(theirs))), atol=1e-3)
    _, phase, _, crossover = control.margin(control.frd(OPEN, np.geomspace(0.1, 100, 300)))
    found = [bench.figure(name) for name in ("Gain margin", "Phase margin", "Gain crossover")]
    assert found == pytest.approx([LIMIT, phase, crossover], rel=0.01)
    assert spots(view.phase, "margin end") == pytest.approx([np.log10(crossover) + 1j * (phase - 180)], abs=0.1)

    level = np.interp(0.3, frequencies, gains)
    user.drag(view.gain.viewport(), *(user.place_on(view.gain, np.log10(0.3), level - drop) for drop in (0, 20)))
    assert bench.rate == pytest.approx(2e-4, rel=0.1)
    bench.document.history.undo()
    assert bench.rate == 2e-3
    user.choose(view.systems, "Closed loop")
    assert bench.figure("Gain at rest") == pytest.approx(2 / 3, abs=1e-3)


def test_nyquist(bench):
    plot = bench.show("Nyquist").plot
    assert spots(plot, "gain crossing") == pytest.approx([-1 / LIMIT], rel=0.01)
    assert abs(spots(plot, "phase crossing")) == pytest.approx([1])
    nearest = np.abs(1 + OPEN(np.exp(1j * np.geomspace(1e-3, 1, 2000)))).min()
    assert bench.figure("Nearest to −1") == pytest.approx(nearest, abs=2e-3)


def test_poles_and_zeros_in_s_and_in_z(bench):
    view, poles = bench.show("Poles, zeros"), np.sort_complex(CLOSED.poles())
    np.testing.assert_allclose(spots(view.plot, "poles"), 100 * np.log(poles))
    assert bench.figure("Least damping") == pytest.approx(0.7 / np.sqrt(3), abs=5e-3)
    user.click(view.planes.buttons["z"])
    np.testing.assert_allclose(spots(view.plot, "poles"), poles)
    np.testing.assert_allclose(spots(view.plot, "zeros"), CLOSED.zeros())
    assert view.plot.describe(CLOSED.zeros()[0].real, 0).startswith("Zero at z = −0.995")


def test_a_pole_is_dragged_along_the_root_locus(bench):
    plot = bench.show("Root locus").plot
    now, wanted = (100 * np.log(np.sort_complex(control.feedback(gain * OPEN).poles())[1]) for gain in (1, 0.25))
    user.drag(plot.viewport(), *(user.place_on(plot, pole.real, pole.imag) for pole in (now, wanted)))
    assert bench.rate == pytest.approx(5e-4, rel=0.15)
    path = np.dot([1, 1j], plot.drawn["locus"].points)
    path = path[np.isfinite(path)]
    np.testing.assert_array_equal(np.sort_complex(path), np.sort_complex(path.conj()))


def test_a_click_on_the_map_sets_both_parameters(whole, qtbot):
    whole.window.analysis.large.trigger()
    whole.wire(loop(block("one-player-plant"), block("sgdm")))
    view = whole.show("Stability map")
    found = view.map
    assert ([axis.keys for axis in view.axes], found.verdicts.shape) == (
        [("model.lr",), ("model.momentum",)],
        (100, 100),
    )
    for place, verdict in (((-1, 0.8), "Unstable"), ((-3, 0.3), "Stable")):
        user.click(view.plot.viewport(), user.place_on(view.plot, *place))
        assert (np.log10(whole.rate), whole.document.diagram.block("model").momentum) == pytest.approx(place, abs=0.02)
        assert view.plot.describe(*place).splitlines()[-1].startswith(verdict)
        qtbot.waitUntil(lambda verdict=verdict: whole.window.status.verdict.text().startswith(verdict))
    assert view.map is found

    user.keys(view.plot, "+")
    whole.settle()
    assert found.x.low < view.map.x.low < view.map.x.high < found.x.high
    user.choose(view.boxes[1], view.boxes[0].currentText())
    assert view.plot.message == "Choose two different parameters."
    user.choose(view.boxes[1], "Damping (plant)")
    whole.settle()
    assert view.map.y.keys == ("plant.damping",)


def test_a_slow_map_shows_its_progress_and_can_be_stopped(bench, qtbot):
    bench.wire(loop(block("one-player-plant"), block("adam")))
    user.choose(bench.panel.chooser, "Stability map")
    view = bench.panel.view
    qtbot.waitUntil(lambda: view.map is not None, timeout=60_000)
    assert view.stop.isVisible()
    user.click(view.stop)
    bench.settle()
    assert (view.map.done < 1, view.stop.isVisible(), "picture" in view.plot.drawn) == (True, False, True)


def test_formulas_are_copied(bench):
    view, names = bench.show("Formulas"), {}
    assert list(view.formulas) == ["Closed loop", "Controller", "Open loop"]
    user.click(view.formulas["Closed loop"].buttons["Python"])
    exec(QApplication.clipboard().text(), names)
    assert names["T"](np.exp(0.02j)) == pytest.approx(CLOSED(np.exp(0.02j)))
    user.click(view.planes.buttons["s"])
    user.click(view.formulas["Open loop"].buttons["LaTeX"])
    assert QApplication.clipboard().text() == r"L(s) = \frac{2}{s^{2} + 1.4s + 1}"


def test_only_a_linearised_view_is_labelled_so(bench):
    bench.show("Bode")
    assert bench.panel.caveat.text() == "textbook plant, not your network"
    bench.wire(loop(block("one-player-plant"), block("adam")))
    for name in ("Bode", "Nyquist", "Poles, zeros", "Root locus", "Formulas", "Time"):
        bench.show(name)
        assert bench.panel.caveat.text().startswith("linearised") == (name != "Time")
        assert ("Linearised: model." in bench.panel.caveat.toolTip()) == (name != "Time")


def test_all_ten_optimizers_with_one_click(whole):
    panel, table = whole.panel, whole.panel.table

    def overlays():
        whole.settle()
        return {key[1]: item for key, item in panel.view.plots[0].drawn.items() if key[0] == "overlay"}

    def column(index):
        whole.settle()
        return {table.topLevelItem(row).text(index) for row in range(10)}

    whole.show("Formulas")
    user.click(panel.buttons[panel.all_ten])
    assert len(overlays()) == 10
    assert table.isVisible()
    np.testing.assert_array_equal(overlays()["SGD"].points, panel.curves["response"].points)
    assert column(1) == {"0.002"}
    user.click(panel.fairness.buttons["Equal margin"])
    assert len(column(1)) > 5
    assert [float(text[:-1]) for text in column(2)] == pytest.approx([LIMIT] * len(column(2)), rel=0.05)

    table.topLevelItem(1).setCheckState(0, Qt.CheckState.Unchecked)
    for name in ("Bode", "Nyquist", "Poles, zeros"):
        whole.show(name)
        assert (len(overlays()), "SGDM" in overlays()) == (9, False)
    user.double_click(table.viewport(), table.visualItemRect(table.topLevelItem(2)).center())
    assert whole.document.diagram.block("model").kind == "pid"
    user.click(panel.buttons[panel.all_ten])
    assert (overlays(), whole.window.canvas.isVisible()) == ({}, True)


def test_a_pin_stays_while_the_design_moves(bench):
    panel, key = bench.panel, ("overlay", "#1 SGD 0.002")
    before = panel.curves["response"].points[1][:300]
    user.click(panel.buttons[panel.pin])
    bench.set("model.lr", 1e-3)
    np.testing.assert_array_equal(panel.curves[key].points[1][:300], before)
    assert panel.curves["response"].points[1][100] < 0.7 * before[100]
    panel.table.setCurrentItem(panel.table.topLevelItem(0))
    QTest.keyClick(panel.table, Qt.Key.Key_Delete)
    assert (key in panel.curves, panel.table.isVisible()) == (False, False)


def test_a_zoom_outlasts_an_edit_until_a_double_click(bench):
    plot = bench.show("Time").plot
    user.keys(plot, "+")
    zoomed = plot.viewRange()
    bench.set("model.lr", 2e-2)
    assert plot.viewRange() == zoomed
    user.double_click(plot.viewport(), QPoint(200, 200))
    assert (plot.viewRange()[0][0], plot.viewRange()[1][1] > 1.5) == (0, True)


def test_labels_stay_inside_a_small_plot(bench):
    bench.panel.resize(450, 240)
    bench.wire(loop(block("gan-plant"), block("pid", lr=2e-3)))
    for plot in bench.show("Bode").plots:
        plot.grab()
        note = plot.drawn["margin text"]
        label, area = note.box(note.sceneTransform()), plot.getViewBox().sceneBoundingRect()
        assert area.left() - 2 <= label.left() < label.right() <= area.right() + 2


def test_every_view_on_a_measured_plant(bench):
    """With curvature 100, SGD at 0.002 closes a fifth of the distance in a step, and its limit is 0.02."""
    panel = bench.panel
    assert not panel.plants.isEnabled()
    bench.probe(measured(np.diag([1, 100])))
    assert (panel.plants.currentText(), panel.caveat.text()) == ("Measured", "your network, as probed")
    steps, response = panel.curves["response"].points
    np.testing.assert_allclose(response, 1 - 0.8**steps)
    assert panel.figures.texts()["Settling"] == f"{np.log(0.02) / np.log(0.8):.0f} steps"
    assert bench.show("Bode").readouts.texts()["Phase crossover"] == "3.14 rad/step"
    assert spots(bench.show("Nyquist").plot, "gain crossing") == pytest.approx([-0.1])
    for name in ("Poles, zeros", "Root locus"):
        assert spots(bench.show(name).plot, "poles") == pytest.approx([np.log(0.8)])
    view = bench.show("Formulas")
    user.click(view.formulas["Closed loop"].buttons["Python"])
    assert QApplication.clipboard().text().endswith("dt=1.0)\n")
    user.click(view.planes.buttons["s"])
    user.click(view.formulas["Closed loop"].buttons["LaTeX"])
    assert QApplication.clipboard().text() == r"T(s) = \frac{0.2231}{s + 0.2231}"

    bench.show("Time")
    panel.all_ten.trigger()
    bench.settle()
    assert [panel.table.topLevelItem(row).text(2) for row in (0, 1)] == ["10×", "19×"]
    panel.all_ten.trigger()
    bench.set("model.lr", 0.03)
    assert panel.plot.message.startswith("No reliable prediction")
    user.choose(panel.plants, "Textbook")
    assert (panel.plot.message, panel.plot.x_name[:7]) == ("", "seconds")


@pytest.mark.parametrize("jacobian", [[[0, 50], [-50, 10]], [[0, 0], [0, 0]]])
def test_a_measured_game_survives_any_rate(bench, jacobian):
    plant = measured(jacobian, ("generator", "discriminator"))
    for lr in (2e-3, 0, 1e-310, 1e25, 1e300):
        bench.wire(loop(block("gan-plant"), block("sgdm", lr=lr)))
        bench.probe(plant)
        for name in VIEWS.keys() - {"Stability map"}:
            assert all(np.isfinite(plot.viewRange()).all() for plot in bench.show(name).plots)


def test_every_view_survives_any_loop_and_recovers(bench):
    for name in VIEWS:
        survives(bench, name)


def survives(bench, name):
    sound = bench.document.diagram
    view = bench.show(name)
    before = view.readouts.texts()
    awkward = [loop(block("cyclegan-plant"), block("sgdm", lr=lr)) for lr in (0, 1e-310, 1e90, 1e300)]
    awkward += [diagram({"in": block("step"), "it": block("scope")}, "in.out>it.in"), diagram({}, "")]
    for wired in awkward:
        bench.wire(wired)
        view.grab()
        for plot in view.plots:
            assert np.isfinite(plot.viewRange()).all()
            assert plot.message or isinstance(plot.describe(0.1, 0.1), str)
        assert not any(word in text for text in view.readouts.texts().values() for word in ("nan", "inf"))
    assert "nothing to simulate" in (view.plots[0].message if view.plots else view.message.text())
    bench.wire(sound)
    assert view.readouts.texts() == before
    assert not any(plot.message for plot in view.plots)


@pytest.mark.parametrize(
    "values", [[], [3], [np.nan] * 3, [1, np.inf, -np.inf], [1e-310, 3e-310], [1e300, -1e300, 1.7e308]], ids=str
)
def test_a_sketch_draws_any_numbers(qtbot, styled, values):
    plot, values = Sketch("A plot", "x"), np.array(values, float)
    qtbot.addWidget(plot)
    plot.show()
    plot.fit(round_range(values), round_range(values))
    with plot.drawing():
        for draw in (plot.curve, plot.line, plot.dots):
            draw(draw.__name__, values, values[::-1], theme.BLUE)
        for index, value in enumerate(values):
            plot.note(("note", index), value, value, "<b>")
            plot.rule(index, value, theme.BLUE, upright=True)
        plot.picture(np.outer([1, 1], [*values, 0]), QRectF(0, 0, 1, 1), np.zeros((2, 4), np.uint8), (0, 1))
    plot.grab()
    assert all(np.isfinite(high - low) and high > low for low, high in plot.viewRange())
    plot.fit((0, 2), (0, 2))
    with plot.drawing():
        plot.dots("dot", [1], [1], "#ff0000", size=12)
    assert plot.grab().toImage().pixelColor(user.place_on(plot, 1, 1)) == QColor("#ff0000")


def test_background_work_that_is_overtaken_gives_way_to_the_newest(qtbot):
    background, found, release = Background(QApplication.instance()), [], threading.Event()
    background.found.connect(found.append)

    def slow():
        yield "rough"
        release.wait(30)
        yield None
        yield "fine"

    background.request(slow)
    qtbot.waitUntil(lambda: bool(found))
    background.request(lambda: ["skipped"])
    background.request(lambda: ["newest"])
    release.set()
    qtbot.waitUntil(lambda: not background.is_busy)
    background.close()
    assert found == ["rough", "newest"]
