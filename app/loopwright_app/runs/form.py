"""A dialog that says, as the user types, what it will do or why it cannot."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QVBoxLayout, QWidget

from loopwright.errors import LoopwrightError
from loopwright_app.widgets import label


class Form(QDialog):
    def __init__(self, parent: QWidget, title: str, about: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(470)
        self.rows, self.outcome, self.problem = (
            QFormLayout(),
            label("", "muted", wrap=True),
            label("", "problem", wrap=True),
        )
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = self.buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.rows.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        self.body = QVBoxLayout(self)
        self.body.setSpacing(10)
        self.body.addWidget(label(about, "muted", wrap=True))
        self.body.addLayout(self.rows)
        for widget in (self.outcome, self.problem, self.buttons):
            self.body.addWidget(widget)
        self.go.setDefault(True)  # which only holds once it is within the dialog

    def plan(self) -> str:
        """What will be done. Raises `LoopwrightError` if nothing can."""
        raise NotImplementedError

    def check(self) -> bool:
        outcome = problem = ""
        try:
            outcome = self.plan()
        except LoopwrightError as error:
            problem = str(error)
        for line, text in ((self.outcome, outcome), (self.problem, problem)):
            line.setText(text)
            line.setVisible(bool(text))
        self.go.setEnabled(not problem)
        return not problem

    def accept(self) -> None:
        if self.check():
            super().accept()

    def ask(self) -> bool:
        self.check()
        is_accepted = bool(self.exec())
        self.deleteLater()
        return is_accepted
