"""What a user does with mouse and keyboard."""

import warnings

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractItemView, QApplication, QLineEdit

from loopwright.diagram.graph import Wire

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def click(widget, point=None):
    QTest.mouseClick(widget, LEFT, PLAIN, widget.rect().center() if point is None else point)


def drag(widget, start, end, modifier=PLAIN, after_move=lambda: None):
    QTest.mousePress(widget, LEFT, modifier, start)
    for share in (0.25, 0.5, 0.75, 1):
        QTest.mouseMove(widget, start + (end - start) * share)
        after_move()
    QTest.mouseRelease(widget, LEFT, modifier, end)


def slide(slider, share, after_move=lambda: None):
    def at(place):
        return QPoint(6 + round(place * (slider.width() - 12)), slider.height() // 2)

    drag(slider, at(slider.value() / slider.maximum()), at(share), after_move=after_move)


def type_into(field, text):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def press(window, action):
    click(window.commands.button(getattr(window.commands, action)))


def title_of(window, name):
    return window.canvas.mapFromScene(window.scene.blocks[name].pos() + QPointF(50, 14))


def port(window, endpoint, *, is_input):
    return window.canvas.mapFromScene(window.scene.place(endpoint, is_input=is_input))


def select(window, name):
    click(window.canvas.viewport(), title_of(window, name))


def delete(window, name):
    select(window, name)
    QTest.keyClick(window.canvas, Qt.Key.Key_Delete)


def wire(window, source, target):
    drag(window.canvas.viewport(), port(window, source, is_input=False), port(window, target, is_input=True))


def drop(window, kind, point):
    """Drop a block from the palette. The platform's own drag loop cannot be scripted, so this sends its events."""
    palette = window.block_palette
    _drop(window.canvas.viewport(), palette.tree.mimeData([palette.entries[kind]]), point)
    (name,) = window.scene.selected_names()
    return name


def drop_file(widget, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    _drop(widget, data, QPoint(5, 5))
    QApplication.processEvents()


def _drop(widget, data, point):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # older Qt has no other way to make one
        for event in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(widget, event(point, Qt.DropAction.CopyAction, data, LEFT, PLAIN))


def double_click(widget, point):
    click(widget, point)
    QTest.mouseDClick(widget, LEFT, PLAIN, point)
    QTest.mouseRelease(widget, LEFT, PLAIN, point)


def keys(widget, *chords):
    """Keys as in "Ctrl+G", with the focus on `widget`."""
    widget.window().activateWindow()
    widget.setFocus()
    QApplication.processEvents()
    for chord in chords:
        QTest.keySequence(widget, QKeySequence(chord))


def middle_of(window, source, target):
    path = window.scene.wires[Wire(source=source, target=target)].path()
    return window.canvas.mapFromScene(path.pointAtPercent(0.5))


def empty_place(window):
    return QPoint(15, window.canvas.height() - 15)


def search(window, text):
    assert window.canvas.search.isVisible()
    type_into(window.canvas.search.field, text)


def answer_dialog(fill):
    """Call `fill` with the dialog that is about to open. If that fails, the dialog closes, so the test ends."""

    def answer():
        dialog = QApplication.activeModalWidget()
        try:
            dialog.activateWindow()  # until then, keys go to the shortcuts of the window behind
            QApplication.processEvents()
            fill(dialog)
        except BaseException:
            dialog.reject()
            raise

    QTimer.singleShot(0, answer)


def answer_file_dialog(path):
    """Give a path to the dialog that is about to open."""

    def answer():
        dialog = QApplication.activeModalWidget()
        for view in dialog.findChildren(QAbstractItemView):
            view.clearSelection()
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    QTimer.singleShot(0, answer)


def answer_question(button):
    QTimer.singleShot(0, lambda: click(QApplication.activeModalWidget().button(button)))


def choose(box, text):
    """Pick from a dropdown."""
    index = box.findText(text)
    assert index >= 0
    box.setCurrentIndex(index)
    box.activated.emit(index)
    box.textActivated.emit(text)


def place_on(plot, x, y):
    """Where a place in a plot's view lies on its viewport."""
    QApplication.processEvents()
    return plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, y)))
