"""The α slider, over whatever shows its effect."""

from collections.abc import Hashable

from PySide6.QtWidgets import QHBoxLayout

from loopwright.diagram.parameters import describe
from loopwright.errors import LoopwrightError
from loopwright.project.project import Project
from loopwright_app.document import Document
from loopwright_app.inspector.editors import NumberEditor
from loopwright_app.widgets import OneLine, Panel, label, tooltip


class AlphaSlider(Panel):
    """Subclasses fill the body, and give `caption` a place in it."""

    def __init__(self, document: Document, meaning: str = "") -> None:
        super().__init__("Trade-off α")
        self._document = document
        (parameter,) = describe(Project)
        self.editor, self.caption = NumberEditor(parameter), OneLine()
        self.editor.setToolTip(tooltip(meaning or parameter.meaning))
        self.editor.proposed.connect(self._set)
        self.header.addStretch()
        self.header.addWidget(self.editor.field)
        row = QHBoxLayout()
        for widget, stretch in ((label("Safe", "muted"), 0), (self.editor, 1), (label("Varied", "muted"), 0)):
            row.addWidget(widget, stretch)
        self.body.addLayout(row)

    def _set(self, value: object, gesture: Hashable) -> None:
        try:
            self._document.edit("Set α", self._document.project.changed(alpha=value), gesture)
        except LoopwrightError as error:
            self.editor.show_value(self._document.project.alpha)
            self.caption.say(str(error))
