"""The questions that the window asks. All of them show text as text, never as markup."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QMessageBox, QVBoxLayout, QWidget

from loopwright.errors import LoopwrightError
from loopwright_app.widgets import label

Answer = QMessageBox.StandardButton


def ask(parent: QWidget, question: str, answers: Answer, **captions: str) -> int:
    """A caption goes by its button's name, as in `Save="Save as..."`."""
    box = QMessageBox(QMessageBox.Icon.Question, "Loopwright", "", answers, parent)
    for name, caption in captions.items():
        box.button(getattr(Answer, name)).setText(caption)
    return _answer(box, question)


def confirm(parent: QWidget, question: str) -> bool:
    return ask(parent, question, Answer.Yes | Answer.Cancel) == Answer.Yes


def warn(parent: QWidget, text: str, answers: Answer = Answer.Ok) -> int:
    """If Cancel is among the answers, Enter gives that."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Loopwright", "", answers, parent)
    box.setDefaultButton(Answer.Cancel)
    return _answer(box, text)


def _answer(box: QMessageBox, text: str) -> int:
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    answer = box.exec()
    box.deleteLater()
    return answer


def ask_save_path(parent: QWidget, title: str, proposal: Path, *kinds: str) -> Path | None:
    """Each kind has one suffix, as in "CSV files (*.csv)"."""
    dialog = QFileDialog(parent, title, str(proposal.parent), ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(proposal.suffix)  # so that the dialog asks about the file that is really written
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kind.rpartition("*")[2].removesuffix(")")))
    dialog.selectFile(proposal.name)
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


class Form(QDialog):
    """Says, as the user types, what it will do or why it cannot."""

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
