"""Each flow of the canvas, with mouse and key events."""

import itertools
import random
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

import gestures as user
from diagrams import block
from loopwright.diagram.block import catalogue
from loopwright.diagram.blocks.note import Note
from loopwright.errors import LoopwrightError
from loopwright.project.project_file import open_project, save_project
from loopwright.simulation.response import simulate
from loopwright_app.canvas.picture import save_diagram
from loopwright_app.canvas.routing import Router

SHIFT = Qt.KeyboardModifier.ShiftModifier
G_GRADIENT, G_UPDATE = ("gan.generator_gradient", "opt_g.gradient"), ("opt_g.update", "gan.generator_update")


def response(window):
    project = window.document.project
    return simulate(project.diagram, project.simulation.changed(seconds=2)).values


def wired(window):
    return window.scene.diagram.wired()


def is_uncluttered(window):
    frames = window.scene.frames()
    shares = np.linspace(0.03, 0.97, 60)
    points = [item.path().pointAtPercent(share) for item in window.scene.wires.values() for share in shares]
    overlaps = any(one.intersects(other) for one, other in itertools.combinations(frames, 2))
    return not overlaps and not any(frame.contains(point) for frame in frames for point in points)


def open_block(window, name):
    user.double_click(window.canvas.viewport(), user.title_of(window, name))


def test_a_double_click_searches_and_adds_there(window):
    view, place, search = window.canvas.viewport(), QPoint(90, 40), window.canvas.search
    there = window.canvas.mapToScene(place)
    user.double_click(view, place)
    user.search(window, "no such thing")
    assert (search.about.text(), window.document.is_modified) == ("No block fits.", False)
    search.field.clear()
    QTest.keyClicks(search.field, "adam")
    QTest.keyClick(search.field, Qt.Key.Key_Down)
    QTest.keyClick(search.field, Qt.Key.Key_Return)
    assert window.scene.selected_names() == ["adamw"]
    assert window.scene.blocks["adamw"].area().contains(there)
    user.double_click(view, user.empty_place(window))
    QTest.keyClick(search.field, Qt.Key.Key_Escape)
    assert (search.isVisible(), window.document.history.count()) == (False, 1)


def test_a_wire_dropped_on_empty_space_offers_what_fits(window):
    view, search = window.canvas.viewport(), window.canvas.search
    user.drag(view, user.port(window, "opt_d.update", is_input=False), user.empty_place(window))
    offered = {offer.key for offer in search.shown}
    assert offered >= {"scope", "gain", "adam"}
    assert offered.isdisjoint({"mnist", "sine", "gan", "note", "output"})
    user.search(window, "scope")
    assert (wired(window)["scope.in"], window.document.history.count()) == ("opt_d.update", 1)
    assert len(window.scene.blocks["scope"].trace) > 100

    user.delete(window, "data")
    user.drag(view, user.port(window, "gan.data", is_input=True), QPoint(200, 30))
    assert {offer.shelf for offer in search.shown} == {"Data"}
    user.search(window, "usps")
    assert wired(window)["gan.data"] == "usps.data"
    assert len(window.scene.items()) == len(window.scene.blocks) + len(window.scene.wires)


@pytest.mark.parametrize(("source", "target"), [G_GRADIENT, G_UPDATE])
def test_a_block_dropped_on_a_wire_goes_into_it_and_can_be_bypassed_and_taken_out(window, source, target):
    before, plain = wired(window), response(window)
    user.drop(window, "delay", user.middle_of(window, source, target))
    assert (wired(window)["delay.in"], wired(window)[target]) == (source, "delay.out")
    assert (is_uncluttered(window), window.document.history.count()) == (True, 1)
    delayed = response(window)
    assert not np.array_equal(delayed, plain)
    user.keys(window.canvas, "Ctrl+B")
    assert window.scene.blocks["delay"].look.bypassed
    np.testing.assert_array_equal(response(window), plain)
    user.keys(window.canvas, "Ctrl+B")
    np.testing.assert_array_equal(response(window), delayed)
    user.keys(window.canvas, "Ctrl+Del")
    assert wired(window) == before


def test_a_loose_block_is_dragged_into_a_wire(window):
    user.drop(window, "clip", QPoint(130, 60))
    user.drag(window.canvas.viewport(), user.title_of(window, "clip"), user.middle_of(window, *G_GRADIENT))
    assert (wired(window)["opt_g.gradient"], is_uncluttered(window)) == ("clip.out", True)


def test_an_optimizer_is_swapped_by_a_drop_or_by_search(window):
    before = wired(window)
    user.drop(window, "fuzzy-pid", user.title_of(window, "opt_g"))
    assert (window.scene.diagram.block("opt_g"), wired(window)) == (block("fuzzy-pid", lr=0.002), before)
    assert "opt_g.phi" in window.inspector.editors
    user.keys(window.canvas, "S")
    assert "mnist" not in {offer.key for offer in window.canvas.search.shown}
    user.search(window, "sgd")
    assert (window.scene.diagram.blocks["opt_g"].type, wired(window)) == ("sgd", before)
    assert window.commands.undo.text() == "&Undo swap for SGD"


def test_box_select_copy_paste_duplicate_and_cut(window):
    canvas, scene = window.canvas, window.scene
    corner = canvas.mapFromScene(scene.blocks["opt_g"].area().topLeft()) + QPoint(20, -6)
    user.drag(canvas.viewport(), QPoint(canvas.width() - 5, canvas.height() - 5), corner, SHIFT)
    assert scene.selected_names() == ["opt_g", "opt_d"]
    QTest.mouseClick(canvas.viewport(), user.LEFT, SHIFT, user.title_of(window, "gan"))
    user.keys(canvas, "Ctrl+C", "Ctrl+D")
    assert (scene.selected_names(), len(scene.wires)) == (["gan_2", "opt_g_2", "opt_d_2"], 9)
    assert is_uncluttered(window)
    user.keys(canvas, "Ctrl+V", "Ctrl+X", "Ctrl+A", "Del")
    assert not scene.blocks
    user.keys(canvas, "Ctrl+V")
    assert (list(scene.blocks), len(scene.wires)) == (["gan_3", "opt_g_3", "opt_d_3"], 4)
    QApplication.clipboard().setText("a shopping list")
    user.keys(canvas, "Ctrl+V")
    assert window.banner.message.text() == "The clipboard holds no blocks."


def test_a_note_is_written_in_place_saved_and_stays_text(window, tmp_path):
    plain = response(window)
    user.keys(window.canvas, "N")
    editor = window.canvas.note_editor
    QTest.keyClicks(editor, "<b>Ns</b> & co")  # N and S are the canvas's keys too
    QTest.keyClick(editor, Qt.Key.Key_Return, SHIFT)
    QTest.keyClicks(editor, "more")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    assert not editor.isVisible()
    np.testing.assert_array_equal(response(window), plain)
    save_project(window.document.project, tmp_path / "a.loop")
    assert open_project(tmp_path / "a.loop").diagram.block("note").text == "<b>Ns</b> & co\nmore"
    open_block(window, "note")
    QTest.keyClicks(editor, "!")
    window.inspector.tabs.buttons["Project"].setFocus()
    assert window.scene.diagram.block("note").text.endswith("more!")


def test_a_group_is_made_edited_inside_and_undone(window):
    canvas, scene, start = window.canvas, window.scene, window.document.project
    user.drop(window, "clip", user.middle_of(window, *G_GRADIENT))
    flat = response(window)
    QTest.mouseClick(canvas.viewport(), user.LEFT, SHIFT, user.title_of(window, "opt_g"))
    user.keys(canvas, "Ctrl+G")
    assert set(window.inspector.editors) >= {"group.clip.limit", "group.opt_g.lr"}
    np.testing.assert_array_equal(response(window), flat)

    open_block(window, "group")
    assert (set(scene.blocks), canvas.trail.isVisible()) == ({"in", "clip", "opt_g", "update"}, True)
    user.select(window, "opt_g")
    user.type_into(window.inspector.editors["group.opt_g.lr"].field, "0.004")
    assert response(window)[20] > flat[20]
    user.select(window, "update")
    user.keys(canvas, "F2")
    user.type_into(QApplication.focusWidget(), "step")
    assert window.document.diagram.wired()["gan.generator_update"] == "group.step"
    user.type_into(window.block_palette.search, "mnist")
    assert window.banner.message.text() == "MNIST works only outside a sub-diagram."

    user.delete(window, "clip")
    assert scene.blocks["opt_g"].problem == "Input 'gradient' is not connected."
    user.keys(canvas, "Esc")
    assert scene.blocks["group"].problem == "In opt_g: input 'gradient' is not connected."
    user.keys(canvas, "Ctrl+Z", "Ctrl+Shift+G")
    assert (set(scene.selected_names()), is_uncluttered(window)) == ({"clip", "opt_g"}, True)
    user.keys(canvas, "Ctrl+Z")
    open_block(window, "group")
    while window.commands.undo.isEnabled():
        user.press(window, "undo")
    assert (window.document.project, scene.path, canvas.trail.isVisible()) == (start, (), False)


def test_a_block_of_ones_own_is_saved_used_in_another_window_and_removed(open_window):
    def save_as(name, *then):
        def answer():
            dialog = QApplication.activeModalWidget()
            dialog.setTextValue(name)
            dialog.accept()
            for button in then:
                user.answer_question(button)

        QTimer.singleShot(0, answer)
        first.commands.editing.keep.trigger()

    first = open_window()
    user.drop(first, "clip", user.middle_of(first, *G_GRADIENT))
    first.scene.select("clip", "opt_g")
    save_as("a.b")
    assert "cannot name a block" in first.banner.message.text()
    save_as("Safe <Adam>")
    first.scene.select("opt_d")
    save_as("Safe <Adam>", QMessageBox.StandardButton.Cancel)

    second = open_window()
    palette, key = second.block_palette, next(iter(second.block_palette.entries))
    assert (palette.offers[key].title, palette.offers[key].shelf) == ("Safe <Adam>", "My blocks")
    user.drop(second, key, user.title_of(second, "opt_g"))
    np.testing.assert_array_equal(response(second), response(first))
    palette.offers[key].file.write_text("{")
    user.drop(second, key, user.empty_place(second))
    assert "is not a Loopwright project" in second.banner.message.text()
    palette.tree.setCurrentItem(palette.entries[key])
    user.keys(palette.tree)
    user.answer_question(QMessageBox.StandardButton.Yes)
    QTest.keyClick(palette.tree, Qt.Key.Key_Delete)
    assert key not in palette.entries


def test_a_built_in_block_opens_follows_its_sliders_and_can_be_made_editable(window):
    scene, canvas = window.scene, window.canvas
    open_block(window, "gan")
    assert {"y_G", "y_D", "response"} <= scene.blocks.keys()
    assert (is_uncluttered(window), canvas.trail.unlock.isVisible()) == (True, False)
    assert scene.blocks["response"].trace
    user.click(canvas.trail.steps[0])
    open_block(window, "opt_g")
    assert list(scene.blocks) == ["gradient", "mean", "rms", "lr", "update"]
    user.delete(window, "rms")
    user.drag(canvas.viewport(), user.title_of(window, "lr"), user.empty_place(window))
    assert not window.document.is_modified
    user.type_into(window.inspector.editors["opt_g.lr"].field, "0.003")
    assert scene.blocks["lr"].look.block.formula() == "y = 0.003·x"
    built_in = response(window)
    user.click(canvas.trail.unlock)
    np.testing.assert_array_equal(response(window), built_in)
    user.select(window, "mean")
    user.keys(canvas, "Ctrl+B")
    assert not np.array_equal(response(window), built_in)


def test_the_parts_of_every_built_in_block_are_laid_out_clear(window):
    for kind, made in catalogue().items():
        if hasattr(made, "parts") and kind != "subdiagram":
            window.document.edit_diagram("Add", window.document.diagram.remove(["it"]).add("it", made(), (0, 400)))
            window.scene.enter(("it",))
            assert (window.scene.built_in, is_uncluttered(window)) == ("it", True), kind


def test_tidy_sorts_out_a_heap_and_fits_it(window):
    places = {name: (15.0 * index, 9.0 * index) for index, name in enumerate(reversed(window.scene.blocks))}
    window.document.edit_diagram("Move", window.document.diagram.move(places))
    user.keys(window.canvas, "Ctrl+L")
    lefts = [window.scene.blocks[name].x() for name in ("data", "gan", "opt_g")]
    assert (sorted(lefts), is_uncluttered(window)) == (lefts, True)
    assert window.canvas.shown_area().contains(window.scene.itemsBoundingRect())


def test_the_canvas_is_edited_with_keys_alone(window):
    canvas, scene = window.canvas, window.scene
    user.keys(canvas, "Ctrl+Left", "Ctrl+Left")
    assert scene.selected_names() == ["data"]
    assert canvas.accessibleDescription().startswith("data: MNIST")
    before = scene.blocks["data"].pos()
    user.keys(canvas, "Down", "Left", "Space")
    assert scene.blocks["data"].pos() - before == QPointF(-10, 10)
    user.search(window, "scope")
    QApplication.sendEvent(canvas.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint()))
    menu = QApplication.activePopupWidget()
    sources = {action.text(): action for action in menu.actions()[-1].menu().actions()}
    assert "data.data" not in sources
    sources["opt_d.update"].trigger()
    menu.close()
    assert wired(window)["scope.in"] == "opt_d.update"


def test_blocks_show_the_verdict_and_a_fault_that_the_worker_finds(window):
    assert window.scene.blocks["gan"].state == "textbook: stable"
    window.session.failed.emit("Block 'data': the folder is empty.")
    assert {name: item.problem for name, item in window.scene.blocks.items() if item.problem} == {
        "data": "The folder is empty."
    }


def test_any_edits_when_undone_give_back_the_same_project(window):
    scene, edits, history = window.scene, window.canvas.edits, window.document.history
    offers = [window.block_palette.offers[key] for key in ("gain", "sum", "adam", "pid", "scope", "mnist", "output")]
    commands, chance = window.commands.editing, random.Random(0)
    window.document.become(window.document.project.with_values({"simulation.seconds": 0.5}))

    def somewhere():
        return QPointF(chance.randrange(-300, 900), chance.randrange(-200, 400))

    def rename():
        if window.inspector.name_field:
            user.type_into(window.inspector.name_field, chance.choice(["a", "b", "in", "opt_g", "training"]))

    def slide():
        for slider in [one.slider for one in window.inspector.editors.values() if hasattr(one, "slider")][:1]:
            user.slide(slider, chance.random())

    def wire():
        ends = [
            [one for item in scene.blocks.values() for one in item.sockets if one.is_input == side] for side in (0, 1)
        ]
        if all(ends):
            edits.rewire(user.Wire(source=chance.choice(ends[0]).endpoint, target=chance.choice(ends[1]).endpoint))

    names = "cut copy paste duplicate delete dissolve bypass group group ungroup ungroup open open tidy"
    moves = [
        *(getattr(commands, name).trigger for name in names.split()),
        *(rename, slide, wire, wire, scene.leave),
        lambda: edits.add(chance.choice(offers), somewhere()),
        lambda: edits.nudge(somewhere(), None),
        lambda: scene.wires and edits.insert(chance.choice(offers), chance.choice(list(scene.wires))),
        lambda: scene.blocks and edits.swap(chance.choice(offers), chance.choice(list(scene.blocks))),
        lambda: window.canvas.trail.unlock.isVisible() and edits.unlock(),
    ]
    kinds = set()
    for _ in range(12):
        seen = [window.document.project]
        for _ in range(25):
            scene.select(*chance.sample(list(scene.blocks), min(chance.choice([1, 1, 2, 3]), len(scene.blocks))))
            chance.choice(moves)()
            if window.document.project != seen[-1]:
                seen.append(window.document.project)
                kinds.add(history.undoText().split()[0])
            assert history.index() == len(seen) - 1
        for step, projects in ((history.undo, seen[-2::-1]), (history.redo, seen[1:]), (history.undo, seen[-2::-1])):
            for project in projects:
                step()
                assert window.document.project.model_dump_json() == project.model_dump_json()
                assert (scene.blocks.keys(), scene.wires.keys()) == (
                    scene.diagram.blocks.keys(),
                    set(scene.diagram.wires),
                )
        scene.enter(())
    assert len(kinds) >= 16


@pytest.mark.parametrize("seed", range(5))
def test_no_route_crosses_a_block(seed):
    chance = random.Random(seed)
    corners = [
        (220 * (cell % 6) + chance.randrange(50), 130 * (cell // 6) + chance.randrange(30)) for cell in range(24)
    ]
    boxes = [(x, y, x + 130, y + 80) for x, y in corners]
    router = Router(boxes)
    for source, target in (chance.choices(boxes, k=2) for _ in range(25)):
        start, end = (source[2], source[1] + 40), (target[0], target[1] + 40)
        route = router.route(start, end)
        points, t = np.array(route.points, float), np.linspace(0, 1, 200)[:, None]
        if route.is_curve:
            along = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ points
        else:
            assert (np.diff(points, axis=0) == 0).any(axis=1).all()
            along = np.vstack([one + t * (other - one) for one, other in itertools.pairwise(points)])
        assert (route.points[0], route.points[-1]) == (start, end)
        assert not any(
            ((along > np.add(box[:2], 0.01)) & (along < np.add(box[2:], -0.01))).all(axis=1).any() for box in boxes
        )


def test_the_diagram_is_saved_as_a_picture_on_white_with_plain_text(qapp, tmp_path):
    diagram = open_project("example:gan-mnist").diagram.rename("opt_g", "<i>&amp;")
    diagram = diagram.add("note", Note(text="</text><script>"), (0, 300))
    for name in ("a.svg", "a.pdf", "a.PNG"):
        save_diagram(diagram, tmp_path / name)
    texts = {"".join(one.itertext()).strip() for one in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")}
    assert texts >= {"<i>&amp;", "</text><script>", "Adam", "opt_d"}
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    pixels = np.asarray(Image.open(tmp_path / "a.PNG").convert("L"))
    assert (pixels[0, 0], pixels.mean() > 230, pixels.min() < 60) == (255, True, True)
    with pytest.raises(LoopwrightError, match=r"\.svg, \.pdf or \.png"):
        save_diagram(diagram, tmp_path / "a.jpg")


def test_a_picture_needs_no_display(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    code = """
import pathlib
from loopwright.optim.blocks.pid import Pid
from loopwright_app.canvas.picture import save_diagram
save_diagram(Pid().parts(), pathlib.Path("pid.png"))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=200)
    assert Image.open(tmp_path / "pid.png").width > 2000  # laid out, where the code left its blocks in a heap


def test_the_model_block_says_which_plant_its_verdict_is_of(qtbot, open_window):
    window = open_window("example:dirac-gan")
    window.prediction.probe.trigger()
    qtbot.waitUntil(lambda: bool(window.document.plant) and window.simulator.is_current, timeout=120_000)
    verdict = window.status.verdict.text().split(",")[0].lower()
    assert window.scene.blocks["gan"].state == f"measured: {verdict}"
    window.simulator.prefer_measured(False)
    qtbot.waitUntil(lambda: window.scene.blocks["gan"].state == "textbook: stable")
