"""One editor for each kind of parameter. An editor only proposes values: the parameter's model checks them."""

import math
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFocusEvent, QFontDatabase
from PySide6.QtWidgets import QCheckBox, QFileDialog, QHBoxLayout, QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from loopwright.diagram.parameters import Parameter, format_value
from loopwright_app import theme
from loopwright_app.widgets import Dropdown, Slider

TICKS = 1000


class Editor(QWidget):
    proposed = Signal(object, object)
    """A value, and the gesture that it is part of."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self.parameter = parameter
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(0, 0, 0, 0)

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def propose(self, value: object) -> None:
        self.proposed.emit(value, None)


class TextEditor(Editor):
    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self.field = QLineEdit(placeholderText="auto" if parameter.optional else "")
        self.field.setAccessibleName(parameter.label)
        self.field.editingFinished.connect(self._take_text)
        self.row.addWidget(self.field)
        if parameter.path:
            browse = self.field.addAction(
                theme.icon("mdi6.folder-open-outline"), QLineEdit.ActionPosition.TrailingPosition
            )
            browse.triggered.connect(self._browse)

    def _take_text(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            self.propose(self.field.text().strip())

    def _browse(self) -> None:
        if self.parameter.path == "folder":
            chosen = QFileDialog.getExistingDirectory(self, "Choose a folder", self.field.text())
        else:
            chosen, _ = QFileDialog.getOpenFileName(self, "Choose a file", self.field.text())
        if chosen:
            self.propose(chosen)

    def show_value(self, value: Any) -> None:
        if (text := format_value(value)) != self.field.text():
            self.field.setText(text)
            self.field.setCursorPosition(0)


class NumberEditor(TextEditor):
    """The slider covers the usual range, and the field takes any valid value."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        assert parameter.slider
        self._low, self._high = (math.log(end) if parameter.log else end for end in parameter.slider)
        is_count = parameter.value_type is int and not parameter.log
        self._ticks = min(round(self._high - self._low), TICKS) if is_count else TICKS
        self._drags = 0
        self.slider = Slider(parameter.label, self._ticks)
        self.slider.setSingleStep(max(self._ticks // 100, 1))
        self.slider.setPageStep(max(self._ticks // 10, 1))
        self.slider.sliderPressed.connect(self._count_drag)
        self.slider.valueChanged.connect(self._take_tick)
        self.field.setFixedWidth(self.fontMetrics().horizontalAdvance("0.000888") + 14)
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.row.insertWidget(0, self.slider, 1)

    def _count_drag(self) -> None:
        self._drags += 1

    def _take_tick(self, tick: int) -> None:
        place = self._low + (self._high - self._low) * tick / self._ticks
        if self.parameter.log:
            value = float(f"{math.exp(place):.3g}")
        else:
            value = round(place, math.ceil(-math.log10((self._high - self._low) / TICKS)))
        gesture = (self, self._drags) if self.slider.isSliderDown() else None
        self.proposed.emit(round(value) if self.parameter.value_type is int else value, gesture)

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        if not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setValue(0 if value is None else round(self.share_of(value) * self._ticks))

    def share_of(self, value: float) -> float:
        """How far along the slider a value lies."""
        place = (math.log(value) if value > 0 else self._low) if self.parameter.log else value
        return min(max((place - self._low) / (self._high - self._low), 0), 1)


class ChoiceEditor(Editor):
    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self.box = Dropdown(parameter.label, parameter.choices)
        self.box.textActivated.connect(self.propose)
        self.row.addWidget(self.box)

    def show_value(self, value: Any) -> None:
        self.box.setCurrentText(value)


class SwitchEditor(Editor):
    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self.box = QCheckBox()
        self.box.setAccessibleName(parameter.label)
        self.box.clicked[bool].connect(self.propose)  # type: ignore[index]
        self.row.addWidget(self.box)

    def show_value(self, value: Any) -> None:
        self.box.setChecked(value)


class _Lines(QPlainTextEdit):
    left = Signal(str)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self.document().isModified():
            self.left.emit(self.toPlainText())


class NotesEditor(_Lines):
    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, placeholderText="What this project is for")
        self.setAccessibleName("Notes")
        self.setFixedHeight(90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)  # or the form's rows spread out
        self._stored = ""

    def show_value(self, text: str) -> None:
        if text != self._stored:  # else what is being typed would go with any change to the project
            self._stored = text
            self.setPlainText(text)


class LinesEditor(Editor):
    """A table of words, such as fuzzy rules."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self.lines = _Lines(tabChangesFocus=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.lines.setAccessibleName(parameter.label)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(11)
        self.lines.setFont(font)
        self.lines.setFixedHeight(self.lines.fontMetrics().lineSpacing() * len(parameter.default) + 22)
        self.lines.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.lines.left.connect(self.propose)
        self.row.addWidget(self.lines)

    def show_value(self, value: Any) -> None:
        if self.lines.toPlainText() != (text := "\n".join(value)):
            self.lines.setPlainText(text)


def editor_for(parameter: Parameter) -> Editor:
    if parameter.choices:
        return ChoiceEditor(parameter)
    if parameter.value_type is bool:
        return SwitchEditor(parameter)
    if parameter.value_type is tuple and isinstance(parameter.default[0], str):
        return LinesEditor(parameter)
    return NumberEditor(parameter) if parameter.slider else TextEditor(parameter)
