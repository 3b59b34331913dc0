"""What surrounds the work: examples, recent files, drops, themes, keys, the layout and waiting."""

import itertools
import os
import runpy
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QAccessible, QAction, QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QPushButton,
    QWidget,
)

import gestures as user
from loopwright.progress import Cancelled
from loopwright.project.project_file import example_names, open_project, save_project
from loopwright_app import theme
from loopwright_app.preferences import preferences
from loopwright_app.waiting import wait_for


def pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


def test_the_gallery_tells_what_each_example_teaches_and_opens_one(qtbot, window):
    user.press(window, "examples")
    gallery = QApplication.activeModalWidget()
    told = {one.text() for one in gallery.findChildren(QLabel)}
    assert told >= {open_project(f"example:{name}").notes for name in example_names()}
    user.keys(gallery.list, *["Down"] * example_names().index("gpt-facts"))
    assert gallery.drawing.diagram == open_project("example:gpt-facts").diagram
    QTest.keyClick(gallery.list, Qt.Key.Key_Return)
    assert window.document.name == "gpt-facts"
    qtbot.waitUntil(lambda: window.status.verdict.text().startswith("Stable") and window.simulator.is_current)


def test_recent_files_are_listed_newest_first_and_open(open_window, tmp_path):
    window, paths = open_window(), [tmp_path / name for name in ("a, b & c.loop", "gone.loop", "z.loop")]
    for path in paths:
        save_project(window.document.project, path)
        window.filing.open(str(path))
    assert open_window().document.path == paths[2]
    paths[1].unlink()
    menu = window.commands.recent
    menu.aboutToShow.emit()
    listed = [(action.text().split("   ")[0], action.isEnabled()) for action in menu.actions()[:3]]
    assert listed == [("z.loop", True), ("gone.loop", False), ("a, b && c.loop", True)]
    menu.actions()[2].trigger()
    assert window.document.path == paths[0]
    menu.actions()[-1].trigger()
    menu.aboutToShow.emit()
    assert not any(action.isEnabled() for action in menu.actions() if action.text())


def test_dropped_files_open_or_become_the_data(window, tmp_path):
    save_project(open_project("example:gan-ring"), tmp_path / "Ring.LOOP")
    user.drop_file(window.response.plot.viewport(), tmp_path / "Ring.LOOP")
    assert window.document.name == "Ring"
    (tmp_path / "photos").mkdir()
    Image.new("L", (8, 8)).save(tmp_path / "photos" / "a.png")
    for name in ("points.csv", "story.txt", "model.bin"):
        (tmp_path / name).write_text("1,2\n")
    for name, key in (("photos", "data.folder"), ("points.csv", "data.file"), ("story.txt", "text.file")):
        user.drop_file(window.canvas.viewport(), tmp_path / name)
        assert window.document.project.values()[key] == str(tmp_path / name)
        assert window.document.diagram.wired()["gan.data"] == "data.data"
    user.drop_file(window, tmp_path / "model.bin")
    assert window.banner.message.text().startswith("Cannot use model.bin.")
    assert window.document.history.count() == 3


def test_the_theme_follows_the_system_unless_one_is_chosen(window, monkeypatch):
    def system_turns(scheme):
        monkeypatch.setattr(theme, "system_scheme", lambda: scheme)
        QApplication.styleHints().colorSchemeChanged.emit(scheme)

    old = {QColor(colour).getRgb()[:3] for colour in (theme.GROUND, theme.PANEL, theme.RAISED, *theme.CURVES[:6])}
    assert pixels(window).mean() < 60
    try:
        system_turns(Qt.ColorScheme.Light)
        light = pixels(window.centralWidget())
        assert light.mean() > 220
        stale = [colour for colour in old if (light == colour).all(axis=-1).sum() > 40]  # fewer are edges of letters
        assert stale == []
        theme.choose(theme.DARK)
        system_turns(Qt.ColorScheme.Light)
        assert pixels(window).mean() < 60
    finally:
        preferences().clear()
        system_turns(Qt.ColorScheme.Unknown)


def linear(colour):
    levels = np.array(QColor(colour).getRgbF()[:3])
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def lab(rgb):
    x, y, z = np.cbrt(
        np.array([[0.434, 0.376, 0.19], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]]) @ rgb.clip(0, 1)
    )
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_curves_and_text_can_be_told_apart_by_every_eye():
    # Normal sight, then protanopia and deuteranopia as projections in linear RGB (Viénot, Brettel and Mollon 1999).
    eyes = [np.eye(3), [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]]]
    eyes.append([[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]])

    def check():
        def contrast(colour):
            low, high = sorted(linear(one) @ [0.2126, 0.7152, 0.0722] + 0.05 for one in (colour, theme.PANEL))
            return high / low

        assert min(map(contrast, theme.CURVES)) >= 3
        assert min(contrast(theme.TEXT), contrast(theme.MUTED)) >= 4.5
        for eye, pair in itertools.product(eyes, itertools.combinations(theme.CURVES, 2)):
            assert np.linalg.norm(np.subtract(*(lab(eye @ linear(one)) for one in pair))) > 12, pair

    check()
    with theme.on_paper():
        check()


def test_every_panel_takes_the_whole_window_and_gives_it_back(window):
    def places():
        QApplication.processEvents()
        return {panel: (panel.mapTo(window, QPoint()), panel.size()) for panel in window.enlarger.panels()}

    before = places()
    assert before.keys() >= {window.canvas, window.response, window.training, window.inspector, window.runs}
    for panel in before:
        user.click(panel.enlarge)
        assert list(places()) == [panel]
        assert (panel.width() > 0.98 * window.width(), panel.height() > 0.85 * window.height()) == (True, True)
        user.keys(panel.enlarge, "Esc")
        assert places() == before
    user.keys(window.canvas, "F11")
    assert list(places()) == [window.canvas]
    user.keys(window.canvas, "F11")
    assert places() == before


def test_the_layout_is_remembered_and_can_be_reset(open_window, private_home):
    first = open_window()
    usual, handle = first.canvas.height(), first.arrangement.splitters["work"].handle(1)
    user.drag(handle, QPoint(9, 1), QPoint(9, -14))
    height = first.canvas.height()
    assert height < usual - 10
    first.enlarger.enlarge(first.inspector)
    assert first.close()
    assert "layout" in (private_home / "preferences" / "window.ini").read_text()
    second = open_window()
    assert (second.canvas.isVisible(), second.canvas.height()) == (True, pytest.approx(height, abs=2))
    second.arrangement.reset()
    assert second.canvas.height() == pytest.approx(usual, abs=2)


def test_a_damaged_preferences_file_does_no_harm(open_window):
    for key in ("theme", "recent", "layout/geometry", "layout/docks", "layout/work"):
        preferences().setValue(key, "nonsense")
    assert (open_window().document.name, theme.choice()) == ("gan-mnist", theme.SYSTEM)


@pytest.mark.parametrize("example", ["gan-mnist", "gpt-facts"])
def test_every_control_has_a_name_and_the_keyboard_reaches_every_panel(open_window, example):
    window = open_window(f"example:{example}")
    controls = QAbstractButton, QAbstractScrollArea, QAbstractSlider, QComboBox, QLineEdit
    nameless = [
        (type(one).__name__, type(one.parent()).__name__)
        for one in window.findChildren(QWidget)
        if isinstance(one, controls) and one.isVisible() and one.focusPolicy() & Qt.FocusPolicy.TabFocus
        if not (one.accessibleName() or QAccessible.queryAccessibleInterface(one).text(QAccessible.Text.Name))
    ]
    assert nameless == []
    panels, reached = window.enlarger.panels(), []
    user.keys(window.canvas)
    for _ in panels:
        user.keys(QApplication.focusWidget(), "F6")
        reached += [panel for panel in panels if panel.hasFocus() or panel.isAncestorOf(QApplication.focusWidget())]
    assert set(reached) == set(panels)


def test_no_key_has_two_meanings_and_help_lists_them(window):
    uses = Counter(
        (
            key.toString(),
            action.shortcutContext() == Qt.ShortcutContext.WidgetShortcut and action.associatedObjects()[-1],
        )
        for action in window.findChildren(QAction)
        for key in action.shortcuts()
        if not key.isEmpty()
    )
    assert [key for (key, place), count in uses.items() if count > 1 or (place and (key, False) in uses)] == []
    user.keys(window.canvas, "F1")
    listing = QApplication.activeModalWidget()
    (row,) = listing.tree.findItems("Bypass", Qt.MatchFlag.MatchRecursive)
    assert row.text(1) == "Ctrl+B"
    listing.close()


def test_the_about_box_has_the_version_and_the_icon(window):
    window.commands.about.trigger()
    box = QApplication.activeModalWidget()
    assert box.text().startswith("Loopwright 0.")
    assert box.iconPixmap().toImage().pixelColor(36, 8).alpha() == 255
    box.close()


def test_long_work_shows_its_progress_and_can_be_cancelled(qtbot, window):
    ended = threading.Event()

    def endless(progress):
        try:
            while not ended.wait(0.01):
                progress("<b>Sorting", 0.25)
        finally:
            ended.set()

    def when_shown(act):
        dialog = QApplication.activeModalWidget()
        if dialog and (dialog.labelText(), dialog.value()) == ("<b>Sorting…", 250):
            act(dialog)
        else:
            QTimer.singleShot(5, lambda: when_shown(act))

    assert wait_for(window, "Adding", lambda _: 1 + 1) == 2
    when_shown(lambda dialog: user.click(dialog.findChild(QPushButton)))
    with pytest.raises(Cancelled):
        wait_for(window, "Sorting", endless)
    qtbot.waitUntil(ended.is_set)
    ended.clear()
    when_shown(lambda _: ended.set())
    with pytest.raises(ZeroDivisionError):
        wait_for(window, "Sorting", lambda progress: endless(progress) or 1 / 0)


def test_blocks_are_sharp_on_a_dense_screen(tmp_path):
    code = """
from PySide6.QtWidgets import QApplication
from loopwright.project.project_file import open_project
from loopwright_app.canvas.drawing import Drawing
from loopwright_app.canvas.viewport import Viewport
application = QApplication([])
drawing = Drawing()
drawing.draw(open_project("example:gan-mnist").diagram)
view = Viewport(drawing)
view.resize(700, 300)
view.show()
view.grab().save("cached.png")
for item in drawing.blocks.values():
    item.setCacheMode(item.CacheMode.NoCache)
view.grab().save("direct.png")
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"QT_SCALE_FACTOR": "2"}, check=True)
    cached, direct = (
        np.asarray(Image.open(tmp_path / f"{name}.png").convert("L"), float) for name in ("cached", "direct")
    )
    assert cached.shape == (600, 1400)
    assert np.square(np.diff(cached)).sum() > 0.9 * np.square(np.diff(direct)).sum()  # a scaled-up cache has soft edges


def test_the_tutorials_script_rewires_the_example_and_pictures_it(window, tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "make_screenshots.py"))
    script["rewire"].__globals__.update(DOCS=tmp_path, QUIET_SECONDS=0.05)
    script["rewire"](window)
    assert window.document.history.count() == 3
    assert window.status.verdict.text().startswith("Stable")
    with Image.open(tmp_path / "tutorial" / "rewired.png") as picture:
        assert picture.size == window.canvas.size().toTuple()
