"""The small buttons and the questions of the runs' panels."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QToolButton, QWidget

from loopwright_app import theme
from loopwright_app.widgets import tooltip

Answer = QMessageBox.StandardButton


def icon_button(icon: str, name: str, call: Callable[[], object] | None = None) -> QToolButton:
    button = QToolButton()
    button.setIcon(theme.icon(icon, theme.MUTED))
    button.setStyleSheet("padding: 1px")
    button.setAccessibleName(name)
    button.setToolTip(tooltip(name))
    if call:
        button.clicked.connect(lambda: call())
    return button


def warn(parent: QWidget, text: str, answers: Answer = Answer.Ok) -> int:
    """If Cancel is among the answers, Enter gives that."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Loopwright", "", answers, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setDefaultButton(Answer.Cancel)
    answer = box.exec()
    box.deleteLater()
    return answer
