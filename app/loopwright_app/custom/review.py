"""Shows a model's file, and asks whether it may run."""

import unicodedata

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QFontDatabase, QSyntaxHighlighter
from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit, QWidget

from loopwright.models.custom.source import Source
from loopwright_app import theme
from loopwright_app.dialogs import Form

_MARGIN = 4  # characters, for the line's number


def visible(text: str) -> str:
    """Spells out the characters that could hide or reorder code on screen."""
    return "".join(
        ascii(one)[1:-1] if one != "\t" and unicodedata.category(one) in ("Cc", "Cf", "Zl", "Zp") else one
        for one in text
    )


class _MutedNumbers(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        self.setFormat(0, _MARGIN + 1, QColor(theme.MUTED))


class Review(Form):
    def __init__(self, parent: QWidget, source: Source) -> None:
        about = (
            f"{visible(str(source.path))}\n\nThis file is a program. It can do whatever you can, such as read or "
            "delete your files, and so can anything that it imports. If it changes, you will be asked again."
        )
        super().__init__(parent, f"Review {source.path.name}", about, "Trust and run")
        lines = enumerate(source.text.removesuffix("\n").split("\n"), 1)
        self.code = QPlainTextEdit(readOnly=True, tabChangesFocus=True)  # it wraps, so no code lies out of sight
        self.code.setPlainText("\n".join(f"{number:>{_MARGIN}}  {visible(line)}" for number, line in lines))
        self.code.setAccessibleName("The file's content")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(12)
        self.code.setFont(font)
        self._numbers = _MutedNumbers(self.code.document())
        self.body.insertWidget(1, self.code, 1)
        self.buttons.button(QDialogButtonBox.StandardButton.Cancel).setDefault(True)  # Enter must not agree
        self.resize(QSize(980, 720).boundedTo(parent.window().size()))

    def plan(self) -> str:
        return ""
