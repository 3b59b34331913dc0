import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QMessageBox

import gestures as user
from loopwright.diagram.block import catalogue
from loopwright.diagram.graph import Wire
from loopwright.diagram.parameters import describe
from loopwright.project.project_file import example_names, open_project
from loopwright_app.inspector.editors import NumberEditor

Button = QMessageBox.StandardButton


def test_moving_a_block_takes_its_wires_along_and_is_one_undo(window):
    before, start = window.document.project, user.title_of(window, "opt_g")
    user.drag(window.canvas.viewport(), start, start + QPoint(-40, 10))
    assert window.document.diagram.blocks["opt_g"].position[0] < before.diagram.blocks["opt_g"].position[0] - 25
    path = window.scene.wires[Wire(source="gan.generator_gradient", target="opt_g.gradient")].path()
    assert path.currentPosition() == window.scene.place("opt_g.gradient", is_input=True)
    user.press(window, "undo")
    assert (window.document.project, user.title_of(window, "opt_g")) == (before, start)
    user.press(window, "redo")
    assert window.isWindowModified()


def test_a_wire_can_be_lifted_put_back_dropped_and_drawn_backwards(window):
    whole, view = window.document.diagram, window.canvas.viewport()
    inlet = user.port(window, "opt_g.gradient", is_input=True)
    user.click(view, inlet)
    assert window.document.history.count() == 0
    user.drag(view, inlet, user.empty_place(window))
    assert "Block 'opt_g': input 'gradient' is not connected" in window.status.verdict.text()
    user.drag(view, inlet, user.port(window, "gan.generator_gradient", is_input=False))
    assert set(window.document.diagram.wires) == set(whole.wires)


def test_a_selected_wire_is_deleted(window):
    wire = Wire(source="opt_d.update", target="gan.discriminator_update")
    user.click(
        window.canvas.viewport(), window.canvas.mapFromScene(window.scene.wires[wire].path().pointAtPercent(0.5))
    )
    QTest.keyClick(window.canvas, Qt.Key.Key_Delete)
    assert len(window.document.diagram.wires) == 4
    assert wire not in window.scene.wires


def test_a_wire_of_the_wrong_type_is_refused_with_its_reason(window):
    user.wire(window, "data.data", "opt_g.gradient")
    assert "takes a signal" in window.banner.message.text()
    assert not window.document.is_modified


def test_feedback_wires_pass_round_the_blocks_of_every_example(window):
    for name in example_names():
        window.filing.open(f"example:{name}")
        for item in window.scene.wires.values():
            points = [item.path().pointAtPercent(share) for share in np.linspace(0.03, 0.97, 60)]
            assert not any(frame.contains(point) for frame in window.scene.frames() for point in points), name


def test_pan_zoom_and_fit(window):
    canvas, start, zoom = window.canvas, user.title_of(window, "gan"), window.canvas.zoom()
    user.drag(canvas.viewport(), user.empty_place(window), user.empty_place(window) + QPoint(40, -20))
    moved = user.title_of(window, "gan")
    assert moved == start + QPoint(40, -20)
    arguments = QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, user.PLAIN, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(canvas.viewport(), QWheelEvent(QPointF(moved), QPointF(moved), *arguments))
    assert canvas.zoom() > 1.3 * zoom
    assert (user.title_of(window, "gan") - moved).manhattanLength() <= 3
    canvas.fit()
    assert (user.title_of(window, "gan") - start).manhattanLength() <= 2
    assert not window.document.is_modified


def test_every_block_can_be_added_and_has_an_editor_for_each_parameter(window):
    before = window.document.project
    for kind in sorted(window.block_palette.entries.keys() - {"input", "output", "note"}):
        user.type_into(window.block_palette.search, catalogue()[kind].title)
        (name,) = window.scene.selected_names()
        assert window.document.diagram.blocks[name].type == kind
        editors = window.inspector.editors
        for parameter in describe(catalogue()[kind]):
            editor = editors[f"{name}.{parameter.name}"]
            assert isinstance(editor, NumberEditor) == (parameter.value_type in (int, float))
        user.press(window, "undo")
    assert window.document.project == before


def test_a_typed_value_may_leave_the_slider_but_not_the_limits(window):
    editor = window.inspector.editors["opt_g.beta1"]
    user.type_into(editor.field, "0.995")
    assert (window.document.project.values()["opt_g.beta1"], editor.slider.value()) == (0.995, editor.slider.maximum())
    user.type_into(editor.field, "1.5")
    assert window.inspector.problem.text() == "Not changed. beta1: should be less than 1; got '1.5'."
    assert window.document.project.values()["opt_g.beta1"] == 0.995


def test_a_click_on_a_sliders_track_jumps_there_in_one_edit(window):
    slider = window.inspector.editors["opt_g.beta1"].slider
    user.drag(slider, QPoint(slider.width() // 5, 8), QPoint(slider.width() // 10, 8))
    assert window.document.project.values()["opt_g.beta1"] < 0.1
    assert window.document.history.count() == 1


def test_choices_switches_and_tables_are_edited(window):
    name = user.drop(window, "sgdm", user.empty_place(window) + QPoint(80, -40))
    user.click(window.inspector.editors[f"{name}.nesterov"].box, QPoint(6, 6))
    assert window.document.diagram.block(name).nesterov
    name = user.drop(window, "fuzzy-pid", QPoint(90, 40))
    QTest.keyClick(window.inspector.editors[f"{name}.shape"].box, Qt.Key.Key_Down)
    lines = window.inspector.editors[f"{name}.kp_rules"].lines
    QApplication.processEvents()
    lines.setFocus()
    for key in (Qt.Key.Key_Delete, Qt.Key.Key_N, Qt.Key.Key_Tab):
        QTest.keyClick(lines, key)
    fuzzy = window.document.diagram.block(name)
    assert (fuzzy.shape, fuzzy.kp_rules[0][:5]) == ("gaussian", "NB PB")


@pytest.mark.parametrize("lr", ["1", "1e300"])
def test_an_unstable_loop_is_called_so_on_a_bounded_plot(qtbot, window, lr):
    window.document.edit_diagram("Swap", window.document.diagram.replace("opt_g", catalogue()["pid"]()))
    user.type_into(window.inspector.editors["opt_g.lr"].field, lr)
    qtbot.waitUntil(lambda: window.simulator.is_current)
    window.grab()
    assert window.status.verdict.text().startswith("Unstable")
    assert window.response.figures.texts()["Settling"] == "–"
    assert np.abs(window.response.plot.viewRange()).max() < 1e5


def test_names_stay_text(window):
    field = next(field for field in window.inspector.findChildren(QLineEdit) if field.accessibleName() == "Name")
    user.type_into(field, "<b>&x</b>")
    user.drag(
        window.canvas.viewport(), user.port(window, "<b>&x</b>.gradient", is_input=True), user.empty_place(window)
    )
    assert "<b>&x</b>" in window.status.verdict.text()
    assert "&lt;b&gt;&amp;x" in window.scene.blocks["<b>&x</b>"].toolTip()
    assert all(one.textFormat() == Qt.TextFormat.PlainText for one in window.findChildren(QLabel) if one.text())


def test_unsaved_edits_are_asked_about(window, tmp_path):
    user.type_into(window.inspector.editors["opt_g.lr"].field, "0.003")
    user.answer_question(Button.Cancel)
    window.filing.new()
    assert window.document.diagram.blocks
    user.answer_file_dialog(tmp_path / "a.loop")
    user.press(window, "save")
    field = window.inspector.editors["opt_g.lr"].field
    window.activateWindow()
    QApplication.processEvents()
    field.setFocus()
    QTest.keyClicks(field, "1")  # typed, but not entered
    user.answer_question(Button.Save)
    window.filing.new()
    assert not window.document.diagram.blocks
    assert open_project(tmp_path / "a.loop").values()["opt_g.lr"] == 0.0031


def test_a_bad_file_or_a_failed_save_loses_nothing(window, tmp_path):
    user.type_into(window.inspector.editors["opt_g.lr"].field, "0.003")
    edited = window.document.project
    (tmp_path / "bad.loop").write_text("{")
    user.answer_file_dialog(tmp_path / "bad.loop")
    user.press(window, "open")
    assert "bad.loop is not a Loopwright project" in window.banner.message.text()
    window.document.path = tmp_path / "gone" / "a.loop"
    assert not window.filing.save()
    assert "Could not save" in window.banner.message.text()
    assert (window.document.project, window.isWindowModified()) == (edited, True)


def test_the_window_never_imports_torch():
    code = """
import sys
from PySide6.QtWidgets import QApplication
from loopwright.project.project_file import example_names
from loopwright_app.window import MainWindow
application = QApplication([])
window = MainWindow()
window._warm_worker.timeout.disconnect()
window.show()
for name in example_names():
    window.filing.open("example:" + name)
    while not window.simulator.is_current:
        application.processEvents()
window.close()
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=200) == "False\n"
