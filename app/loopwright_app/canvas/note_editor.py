"""Where a note is written: over the note itself."""

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget


class NoteEditor(QPlainTextEdit):
    written = Signal(str, str)
    """The note's name and its text."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas, tabChangesFocus=True)
        self._canvas, self._name = canvas, ""
        self.setAccessibleName("Note")
        self.hide()

    def write(self, name: str, text: str, over: QRect) -> None:
        self._name = name
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)
        size = over.size().expandedTo(QSize(220, 80)).boundedTo(self._canvas.size())
        room = self._canvas.size() - size
        self.move(min(max(over.left(), 0), room.width()), min(max(over.top(), 0), room.height()))
        self.resize(size)
        self.show()
        self.setFocus()

    def _finish(self) -> None:
        name, self._name = self._name, ""
        if name:
            self._canvas.setFocus()
            self.hide()
            self.written.emit(name, self.toPlainText().strip())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.key() == Qt.Key.Key_Escape or (is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier):
            self._finish()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._finish()
