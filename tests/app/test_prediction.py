import numpy as np
import pytest

from diagrams import block, governed, measured, small_ring, with_optimizer
from loopwright.project.project_file import open_project, save_project
from loopwright_app.prediction.ranges import RangeStrip
from loopwright_app.runs.session import State

PATIENCE = 120_000


@pytest.fixture
def ring(open_window, tmp_path):
    save_project(small_ring(80), tmp_path / "ring.loop")
    return open_window(tmp_path / "ring.loop")


def edit(window, **values):
    changes = {key.replace("__", "."): value for key, value in values.items()}
    window.document.edit("Set", window.document.project.with_values(changes))


def test_probe_kick_and_tune(ring, qtbot):
    tools, document = ring.prediction, ring.document
    tools.prober.work_unasked()
    qtbot.waitUntil(lambda: tools.outlook is not None, timeout=PATIENCE)
    assert "below the limit" in ring.status.verdict.text()
    assert "your network, untrained" in ring.status.verdict.text()
    ring.scene.select("opt_g")
    stable, fatal = ring.inspector.editors["opt_g.lr"].slider.findChild(RangeStrip).edges
    assert stable < fatal

    plant = document.plant
    edit(ring, opt_g__lr=3 * fatal)
    qtbot.waitUntil(lambda: ring.status.verdict.text().startswith("Unstable, 3.0× above the limit"))
    assert (document.plant, tools.prober.job.is_busy) == (plant, False)
    document.history.undo()
    edit(ring, gan__width=3)
    assert (document.plant, tools.outlook) == (None, None)
    qtbot.waitUntil(lambda: tools.outlook is not None, timeout=PATIENCE)

    tools.kick.trigger()
    qtbot.waitUntil(lambda: not tools.kick_job.is_busy, timeout=PATIENCE)
    assert len(tools.dialog.kick.real) == len(tools.dialog.kick.simulated) == 61
    assert tools.dialog.readouts.texts()["At step"] == "50"
    tools.dialog.reject()

    before = document.project
    tools.tune.trigger()
    dialog = tools.dialog
    dialog.start.click()
    dialog.start.click()
    assert (tools.tune_job.is_busy, dialog.apply.isEnabled()) == (False, False)
    dialog.start.click()
    qtbot.waitUntil(lambda: not tools.tune_job.is_busy, timeout=PATIENCE)
    as_wired_last = sorted(dialog.pilots, key=lambda pilot: not pilot.choice)
    dialog.show_result({"pilots": [pilot.model_dump(mode="json") for pilot in as_wired_last], "runs": 2})
    assert (dialog.pilots[-1].label, dialog.plot.y_name) == ("As wired", "generator's loss")
    row = next(row for row, pilot in enumerate(dialog.pilots) if pilot.choice)
    dialog.table.setCurrentItem(dialog.table.topLevelItem(row))
    chosen = dialog.chosen.blocks
    dialog.apply.click()
    assert [document.diagram.block(name).lr for name in ("opt_d", "opt_g")] == [one.lr for one in chosen.values()]
    document.history.undo()
    assert document.project == before


def test_a_governed_run_is_marked_and_can_be_probed_at_a_checkpoint(ring, qtbot):
    tools, layer = ring.prediction, ring.prediction.forecasts
    assert not layer.strip.isVisible()
    ring.document.edit("Govern", governed(with_optimizer(small_ring(200), block("sgdm", lr=3.0))))
    ring.commands.train.trigger()
    qtbot.waitUntil(lambda: ring.session.state is State.IDLE, timeout=PATIENCE)
    run = ring.library.selected
    actions = [action["action"] for _, action in run.events["governor"]]
    assert (len(layer.strip.marks.points()), len(layer.strip.rollbacks)) == (len(actions), actions.count("back"))
    assert "back" in actions
    assert len(layer.strip.margins.points[0]) == len(run.events["probe"]) > 0
    made = [one for _, probe in run.events["probe"] for one in probe["forecasts"].values()]
    assert np.isnan(layer.middles.points[1]).sum() == len(made) > 0  # a gap after each
    assert "overshoot" in layer.figures.text()

    tools.checkpoints.aboutToShow.emit()
    tools.checkpoints.actions()[0].trigger()
    qtbot.waitUntil(lambda: tools.outlook is not None, timeout=PATIENCE)
    assert "the governor will lower the gain   (your network, at step 200)" in ring.status.verdict.text()
    edit(ring, gan__width=3)
    tools.checkpoints.actions()[0].trigger()
    assert "another model" in ring.banner.message.text()


def test_a_gain_shows_the_ranges_only_where_it_scales_the_whole_update(open_window, qtbot):
    window = open_window("example:ddpm-grid")
    wired = window.document.diagram.remove(["optimizer"])
    parts = {"inner": block("gain"), "sum": block("sum"), "rate": block("gain", gain=0.01), "lag": block("delay")}
    for name, one in parts.items():
        wired = wired.add(name, one)
    ends = "ddpm.gradient inner.in ddpm.gradient sum.in1 inner.out sum.in2 sum.out rate.in rate.out lag.in lag.out"
    for source, target in np.reshape([*ends.split(), "ddpm.update"], (-1, 2)).tolist():
        wired = wired.connect(source, target)
    window.document.edit_diagram("Wire", wired)
    window.document.plant = measured([[5.0]])
    window.document.plant_changed.emit()
    qtbot.waitUntil(lambda: window.simulator.is_current and window.prediction.outlook is not None)

    def edges(name):
        window.scene.select(name)
        return window.inspector.editors[f"{name}.gain"].slider.findChild(RangeStrip).edges

    assert edges("rate")[1] == pytest.approx(1 / (2 * 5), rel=0.02)  # with a step of delay, rate·curvature < 1
    assert edges("inner") is None


def test_no_response_is_drawn_where_the_linear_model_fails(open_window, qtbot):
    window = open_window("example:ddpm-grid")
    window.document.edit("Swap", with_optimizer(open_project("example:ddpm-grid"), block("sgd", lr=1.0)))
    for curvature, is_shown in ((5.0, False), (0.5, True)):
        window.document.plant = measured([[curvature]])
        window.document.plant_changed.emit()
        assert bool(window.simulator.design.plant) == is_shown
    assert not window.response.view.plot.message
    edit(window, optimizer__lr=10.0)
    assert window.response.view.plot.message.startswith("No reliable prediction")
