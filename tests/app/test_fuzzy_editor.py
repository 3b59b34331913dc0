"""The fuzzy editor, in the real window."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMenu

import gestures as user
from diagrams import block, small_ring, with_optimizer
from loopwright.fuzzy.fis import read_fis, write_fis
from loopwright.fuzzy.system import FuzzySettings
from loopwright.project.project_file import open_project, save_project
from loopwright.training.loop import Training
from made_runs import append

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def window(open_window, tmp_path):
    project = with_optimizer(small_ring(8, training__sample_every=4), block("fuzzy-pid"))
    save_project(project, tmp_path / "mine.loop")
    return open_window(tmp_path / "mine.loop")


@pytest.fixture
def editor(window):
    user.click(window.analysis.edit_button)
    assert QTest.qWaitForWindowExposed(window.analysis.editor)
    return window.analysis.editor


def system(window, name="opt_g"):
    return window.document.diagram.block(name)


def shown(editor):
    """The surface of ΔKp, by e and then ec, and the start of the response."""
    return editor.surfaces["kp"].drawn["picture"].image.T, editor.response.plot.drawn["response"].points[1][:10]


def both_differ(before, after):
    return not any(map(np.array_equal, before, after))


def click_cell(table, row, column):
    user.click(table.viewport(), table.visualItemRect(table.item(row, column)).center())


def test_dragging_a_term_moves_surface_and_response_and_is_one_step(window, editor):
    plot, seen = editor.terms["e"].plot, [shown(editor)]
    peak, target = user.place_on(plot, 1, 1), user.place_on(plot, 1.6, 1)
    user.drag(plot.viewport(), peak, target, after_move=lambda: seen.append(shown(editor)))
    terms = system(window).terms("e")
    assert terms[4].numbers == pytest.approx((0, 1.6 / 3, 2 / 3), abs=0.02)
    assert terms[2] == terms[4].mapped(-1)
    assert all(map(both_differ, seen, seen[1:]))
    np.testing.assert_array_equal(seen[-1][0], system(window).surface("kp"))
    assert (editor.warning.text(), window.document.history.count()) == ("", 1)
    user.keys(editor, "Ctrl+Z")
    assert system(window) == block("fuzzy-pid")
    np.testing.assert_equal(shown(editor), seen[0])


def test_a_whole_term_is_moved_reshaped_and_nudged(window, editor):
    terms = editor.terms["gains"]
    user.click(terms.tabs.buttons["ΔKi"])
    user.drag(terms.plot.viewport(), *(user.place_on(terms.plot, x, 0.8) for x in (-0.73, -0.53)))
    assert system(window).terms("ki")[1].middle == pytest.approx(-2 / 3 + 0.2, abs=0.02)
    user.choose(terms.kinds, "Gaussian")
    before = system(window).terms("ki")[1]
    user.keys(terms.plot, "Right", "Shift+Right")
    after = system(window).terms("ki")[1]
    assert after.kind == "gaussmf"
    assert after.numbers == pytest.approx((1.1 * before.numbers[0], before.numbers[1] + 0.02))
    user.choose(editor.editors["shape"].findChild(type(terms.kinds)), "bell")
    assert {term.kind for term in system(window).terms("ki")} == {"gbellmf"}


def test_rules_are_set_by_button_and_by_key(window, editor, tmp_path):
    user.click(editor.entries["NB"])
    assert "Select" in editor.notes.text()
    before = shown(editor)
    click_cell(editor.tables["kp"], 4, 4)
    user.click(editor.entries["NB"])
    assert [system(window).table("kp")[place][place] for place in (2, 4)] == ["NB", "NB"]
    assert both_differ(before, shown(editor))

    editor.mirror.setChecked(False)
    for gain, key, term in (("ki", "7", "PB"), ("kd", "+", "ZO"), ("kp", Qt.Key.Key_Delete, "--")):
        click_cell(editor.tables[gain], 0, 1)
        QTest.keyClick(editor.tables[gain], key)
        assert system(window).table(gain)[0][1] == editor.tables[gain].item(0, 1).text() == term
    QTest.keyClick(editor.tables["kp"], Qt.Key.Key_Return)
    menu = editor.tables["kp"].findChild(QMenu)
    user.click(menu, menu.actionGeometry(menu.actions()[5]).center())
    assert (system(window).table("kp")[0][1], system(window).table("ki")[6][5]) == ("PM", "NB")
    assert "ΔKi" in editor.warning.text()

    assert system(window, "opt_d") == block("fuzzy-pid")
    user.click(editor.buttons["Copy to all"])
    user.keys(editor, "Ctrl+S")
    assert open_project(str(tmp_path / "mine.loop")).diagram.block("opt_d") == system(window)
    user.click(editor.buttons["Reset"])
    assert system(window) == block("fuzzy-pid")


def test_phi_scales_the_plots_and_a_bad_value_is_refused(window, editor):
    before = shown(editor)[1]
    user.type_into(editor.editors["phi"].field, "1.5")
    assert (system(window).phi, editor.surfaces["kd"].viewRange()[0]) == (1.5, [-1.5, 1.5])
    assert not np.array_equal(before, shown(editor)[1])
    for text in ("1e-6", "1e6", "nan", "1e300", "1e-310"):
        user.type_into(editor.editors["phi"].field, text)
        editor.grab()
    assert system(window).phi == 1e6
    assert editor.banner.message.text().startswith("Not changed")


def test_export_import_and_a_refused_file(window, editor, tmp_path, monkeypatch):
    user.type_into(editor.editors["phi"].field, "2")
    user.answer_file_dialog(tmp_path / "rules")
    user.click(editor.buttons["Export..."])
    path = tmp_path / "rules.fis"
    assert read_fis(path).values["phi"] == 2

    user.choose(editor.blocks, "opt_d")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    user.click(editor.buttons["Import..."])
    assert (system(window, "opt_d").phi, editor.notes.text()[:15]) == (2, "Read rules.fis.")
    before = window.document.project
    path.write_text(path.read_text().replace("mamdani", "sugeno"))
    user.click(editor.buttons["Import..."])
    assert "'sugeno' is not supported" in editor.banner.message.text()
    assert window.document.project == before


def test_a_dropped_file_goes_to_the_selected_block_and_needs_one(window, tmp_path):
    write_fis(FuzzySettings(phi=4), tmp_path / "wide.fis")
    window.scene.select("opt_d")
    user.drop_file(window, tmp_path / "wide.fis")
    assert (system(window).phi, system(window, "opt_d").phi, window.analysis.editor.isVisible()) == (3, 4, True)
    window.document.edit("Swap", with_optimizer(window.document.project, block("adam")))
    assert not window.analysis.editor.isVisible()
    user.drop_file(window, tmp_path / "wide.fis")
    assert "needs a FuzzyPID block" in window.banner.message.text()


def test_firing_at_a_point_and_in_a_run(window, editor):
    firing, plot = editor.firing, editor.surfaces["kp"]
    user.click(plot.viewport(), user.place_on(plot, -2, 1))
    assert firing.shares[4, 1] > 0.85
    assert editor.tables["kd"].item(4, 1).font().bold()

    path = window.library.promise_path()
    Training.start(window.document.project, path, "cpu").run()
    run = window.library.follow(path)
    logged = {step: one["shares"] for step, one in run.events["firing"] if one["block"] == "opt_g"}
    assert (firing.caption.text()[-6:], firing.shares.tolist()) == ("step 8", logged[8])
    append(run, {"step": 9, "event": "firing", "block": "opt_g", "shares": "damaged"})
    run.refresh()
    window.library.grew.emit()
    assert (firing.caption.text()[-6:], firing.shares.any()) == ("step 9", False)
    user.keys(firing.slider, "Home")
    assert firing.shares.tolist() == logged[4]
