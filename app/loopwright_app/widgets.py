"""Small widgets that every panel uses. All of them show text as text, never as markup."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QFontMetrics,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyleOptionSlider,
    QTableView,
    QToolButton,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

from loopwright_app import theme
from loopwright_app.readouts import Readout


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setObjectName(style)
    return made


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so make it markup that says exactly `text`."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def bare_tree(name: str) -> QTreeWidget:
    tree = QTreeWidget()
    tree.setAccessibleName(name)
    tree.setHeaderHidden(True)
    tree.setRootIsDecorated(False)
    return tree


def literal(text: str) -> str:
    """For a menu or a button, where & would mark a shortcut."""
    return text.replace("&", "&&")


def icon_button(icon: str, name: str, call: Callable[[], object] | None = None) -> QToolButton:
    button = QToolButton()
    button.setIcon(theme.icon(icon, theme.MUTED))
    button.setStyleSheet("padding: 1px")
    button.setAccessibleName(name)
    button.setToolTip(tooltip(name))
    if call:
        button.clicked.connect(lambda: call())
    return button


def button(text: str, call: Callable[[], object], meaning: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip(meaning))
    made.clicked.connect(lambda: call())
    return made


def row(*widgets: QWidget | None, stretch: QWidget | None = None) -> QHBoxLayout:
    """None stands for a gap that grows."""
    made = QHBoxLayout()
    made.setSpacing(6)
    for widget in widgets:
        made.addStretch() if widget is None else made.addWidget(widget, int(widget is stretch))
    return made


class Page(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(6)


class OneLine(QLabel):
    """A label that is cut short rather than widen its panel, and so never triggers a new layout."""

    def __init__(self, style: str = "", align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, alignment=align | Qt.AlignmentFlag.AlignVCenter)
        self.setObjectName(style)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def say(self, text: str) -> None:
        """Set a text that may be long, with all of it in the tooltip."""
        self.setText(text)
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class EnlargeButton(QToolButton):
    """Asks the window to give `panel` all its room, or to take that back."""

    def __init__(self, panel: QWidget) -> None:
        super().__init__(panel)
        self.panel = panel
        self.setObjectName("corner")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedSize(18, 18)
        self.clicked.connect(self._ask)
        self.show_state(is_enlarged=False)

    def _ask(self) -> None:
        if enlarger := getattr(self.window(), "enlarger", None):
            enlarger.toggle(self.panel)

    def show_state(self, *, is_enlarged: bool) -> None:
        self.setIcon(theme.icon("mdi6.arrow-collapse" if is_enlarged else "mdi6.arrow-expand", theme.MUTED))
        self.setIconSize(QSize(13, 13))
        self.setAccessibleName("Show all panels" if is_enlarged else f"Enlarge {self.panel.accessibleName()}")
        self.setToolTip(tooltip(self.accessibleName() + (" (Esc)" if is_enlarged else " (F11)")))


class Panel(QWidget):
    """A heading, with room for controls beside it, over a body."""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.setAccessibleName(heading)
        self.header, self.body = QHBoxLayout(), QVBoxLayout(self)
        self.header.setSpacing(8)
        self.header.addWidget(label(heading, "heading"))
        self.body.setContentsMargins(10, 7, 10, 6)
        self.body.setSpacing(5)
        self.enlarge = EnlargeButton(self)
        top = QHBoxLayout()
        top.addLayout(self.header, 1)
        top.addWidget(self.enlarge)
        self.body.addLayout(top)


class Slider(QSlider):
    """Jumps to a click, and leaves the wheel to the panel unless it has the focus."""

    def __init__(self, name: str, maximum: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(maximum)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        option = QStyleOptionSlider()
        self.initStyleOption(option)
        handle = self.style().subControlRect(
            QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, self
        )
        if event.button() == Qt.MouseButton.LeftButton and not handle.contains(event.position().toPoint()):
            self.setSliderDown(True)
            place, travel = round(event.position().x() - handle.width() / 2), self.width() - handle.width()
            self.setValue(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), place, travel))
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        super().wheelEvent(event) if self.hasFocus() else event.ignore()


class Dropdown(QComboBox):
    def __init__(self, name: str, choices: Sequence[str] = ()) -> None:
        super().__init__()
        self.addItems(choices)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMaxVisibleItems(20)

    def paintEvent(self, event: QPaintEvent) -> None:
        """A style sheet can take an arrow only from a file."""
        super().paintEvent(event)
        with QPainter(self) as painter:
            arrow = theme.icon("mdi6.chevron-down", theme.MUTED if self.isEnabled() else theme.FAINT)
            arrow.paint(painter, QRect(self.width() - 18, self.height() // 2 - 8, 16, 16))

    def showPopup(self) -> None:
        """A narrow box still lists its choices in full."""
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 20)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        super().wheelEvent(event) if self.hasFocus() else event.ignore()


class Tabs(QWidget):
    """A row of words of which one is chosen."""

    chosen = Signal(str)

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        row, group = QHBoxLayout(self), QButtonGroup(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        self.buttons = {name: QToolButton() for name in names}
        for name, button in self.buttons.items():
            button.setText(name)
            button.setCheckable(True)
            button.setObjectName("tab")
            group.addButton(button)
            row.addWidget(button)
        group.buttonClicked.connect(self._announce)
        self.choose(names[0])

    def _announce(self, button: QToolButton) -> None:
        self.chosen.emit(button.text())

    def choose(self, name: str) -> None:
        self.buttons[name].setChecked(True)

    def current(self) -> str:
        return next(name for name, button in self.buttons.items() if button.isChecked())


class Readouts(QWidget):
    """A row of figures, each under its label, with its method as the tooltip."""

    def __init__(self) -> None:
        super().__init__()
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(4)
        self._cells: list[tuple[OneLine, OneLine]] = []

    def show_readouts(self, readouts: Sequence[Readout]) -> None:
        while len(self._cells) < len(readouts):
            cell, column = (OneLine("small"), OneLine()), QVBoxLayout()
            column.setSpacing(0)
            for line in cell:
                column.addWidget(line)
            self._row.addLayout(column)
            self._cells.append(cell)
        for index, ((name, value), readout) in enumerate(zip(self._cells, readouts, strict=False)):
            # A cell only ever widens, so that the row stays still under a slider.
            words, number = QFontMetrics(theme.small_font()).horizontalAdvance, self.fontMetrics().horizontalAdvance
            widths = words(readout.label), number("0.88 s"), number(readout.text), self._row.stretch(index)
            self._row.setStretch(index, max(widths))
            for line, text in ((name, readout.label), (value, readout.text)):
                line.setText(text)
                line.setToolTip(tooltip(f"{readout.label}: {readout.method}"))

    def texts(self) -> dict[str, str]:
        return {name.text(): value.text() for name, value in self._cells}


def style_table(table: QTableView, row_padding: int) -> None:
    """Bare rows that are picked whole, in columns whose widths the table sets itself."""
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    table.setFrameShape(QTableView.Shape.NoFrame)
    table.setShowGrid(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + row_padding)
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
