"""The main job from start to end, with mouse events, real digits and a real worker."""

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox

import gestures as user
from diagrams import small_ring
from loopwright.project.project_file import save_project
from loopwright.project.run_folder import Status
from loopwright_app.runs.session import State

LONG = 240_000


def response(window):
    return window.response.curves["response"].points[1]


def pictures(window):
    return [bytes(image.constBits()) for image in window.samples.viewer.grid.images]


def start(qtbot, window, steps):
    user.press(window, "train")
    qtbot.waitUntil(lambda: bool(window.session.run and window.session.run.step >= steps), timeout=LONG)
    return window.session.run


def stop(qtbot, window):
    user.press(window, "stop")
    qtbot.waitUntil(lambda: window.session.state is State.IDLE, timeout=LONG)


def test_wire_simulate_train_compare_save_and_reopen(qtbot, open_window, tmp_path):
    window = open_window(warm_worker=True)
    assert window.document.name == "gan-mnist"
    assert (set(window.scene.blocks), len(window.scene.wires)) == ({"data", "gan", "opt_g", "opt_d"}, 5)
    assert window.status.verdict.text().startswith("Stable")
    assert "textbook plant, not your network" in window.status.verdict.text()

    # The response follows every move of the hand, and the whole drag is one step to undo.
    seen = [response(window)]
    user.slide(window.inspector.editors["opt_g.lr"].slider, 0.2, lambda: seen.append(response(window)))
    assert len({curve[50] for curve in seen}) == 5
    user.press(window, "undo")
    np.testing.assert_array_equal(response(window), seen[0])

    adam = start(qtbot, window, 60)
    early = pictures(window)
    assert len(early) == 64
    assert {(adam, "loss/generator"), (adam, "loss/discriminator")} <= window.training.curves.shown.keys()
    qtbot.waitUntil(lambda: adam.step >= 700, timeout=LONG)
    user.press(window, "pause")
    qtbot.waitUntil(lambda: adam.info.status is Status.PAUSED, timeout=LONG)
    paused_at = adam.step
    user.type_into(window.inspector.editors["opt_g.lr"].field, "5e-4")
    user.press(window, "pause")
    qtbot.waitUntil(lambda: adam.step > paused_at + 5, timeout=LONG)
    stop(qtbot, window)
    assert adam.changes == [(paused_at, {"opt_g.lr": 5e-4})]
    assert pictures(window) != early
    assert adam.samples(0)["hallucinated"].all()
    assert adam.latest("hallucination") < 0.9
    assert adam.latest("creativity") > 0.7

    for old, player in (("opt_g", "generator"), ("opt_d", "discriminator")):
        place = user.title_of(window, old) + QPoint(20, 20)
        user.delete(window, old)
        assert "is not connected" in window.scene.blocks["gan"].problem
        new = user.drop(window, "fuzzy-pid", place)
        user.wire(window, f"gan.{player}_gradient", f"{new}.gradient")
        user.wire(window, f"{new}.update", f"gan.{player}_update")
    assert not window.scene.blocks["gan"].problem
    assert response(window).max() > seen[0].max()  # it overshoots, which Adam did not

    fuzzy = start(qtbot, window, 30)
    stop(qtbot, window)
    assert [run.info.name for run in window.library.runs] == ["Adam 0.002", "FuzzyPID 0.0002"]
    colours = [window.training.curves[run, "loss/generator"].opts["pen"].color() for run in (adam, fuzzy)]
    assert colours[0] != colours[1]
    assert fuzzy.series("loss/generator")[1][29] != adam.series("loss/generator")[1][29]

    runs = window.runs.list
    user.click(runs.viewport(), runs.visualItemRect(runs.item(1)).center())
    user.slide(window.alpha.editor.slider, 0)
    (shown, safe), safe_pictures = window.samples.showing, pictures(window)
    user.slide(window.alpha.editor.slider, 1)
    _, varied = window.samples.showing
    assert shown is adam
    assert safe.hallucination < varied.hallucination
    assert safe.creativity < varied.creativity
    assert pictures(window) != safe_pictures

    user.answer_file_dialog(tmp_path / "my digits")
    user.press(window, "save")
    project, varied_pictures = window.document.project, pictures(window)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my digits.loop", "my digits.runs"]
    assert not window.banner.isVisible()
    assert window.close()

    again = open_window()
    assert (again.document.project, again.document.project.alpha) == (project, 1)
    assert not again.isWindowModified()
    for before, after in zip((adam, fuzzy), again.library.runs, strict=True):
        np.testing.assert_array_equal(before.series("loss/generator"), after.series("loss/generator"))
        assert (after, "loss/generator") in again.training.curves.shown
    runs = again.runs.list
    user.click(runs.viewport(), runs.visualItemRect(runs.item(1)).center())
    assert pictures(again) == varied_pictures


def test_failures_of_a_run_are_told_and_lose_nothing(qtbot, open_window, tmp_path):
    save_project(small_ring(10**8, training__checkpoint_every=50), tmp_path / "ring.loop")
    window = open_window(tmp_path / "ring.loop")

    def told(text):
        qtbot.waitUntil(lambda: window.session.state is State.IDLE, timeout=LONG)
        assert window.banner.isVisible()
        assert text in window.banner.message.text()

    run = start(qtbot, window, 60)
    window.session.worker.process.kill()
    told("The worker ended unexpectedly")
    assert run.info.status is Status.INTERRUPTED

    window.session.resume_run(run)
    qtbot.waitUntil(lambda: window.session.state is State.TRAINING, timeout=LONG)
    user.type_into(window.inspector.editors["opt_g.lr"].field, "1e30")
    told("Diverged at step")
    assert run.folder.checkpoint_steps()[-1] >= 50
    user.press(window, "undo")

    user.delete(window, "data")
    user.press(window, "train")
    told("Block 'gan': input 'data' is not connected")
    user.press(window, "undo")

    # Save As in the middle of a run: the run follows once it has ended, and the first project keeps its own.
    second = start(qtbot, window, 10)
    user.answer_file_dialog(tmp_path / "copy.loop")
    assert window.filing.save_as()
    user.answer_question(QMessageBox.StandardButton.Cancel)
    assert not window.close()
    user.answer_question(QMessageBox.StandardButton.Yes)
    assert window.close()
    assert (second.info.status, second.folder.path) == (Status.STOPPED, tmp_path / "copy.runs" / "002")
    assert len(list(tmp_path.glob("*.runs/*/run.json"))) == 4
