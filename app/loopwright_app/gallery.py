"""The examples, each with what it teaches and a picture of its diagram."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QListWidget, QListWidgetItem, QWidget

from loopwright.project.project_file import EXAMPLE_PREFIX, example_names, open_project
from loopwright_app.canvas.drawing import Drawing
from loopwright_app.canvas.viewport import Viewport
from loopwright_app.widgets import label

_Button = QDialogButtonBox.StandardButton


class Gallery(QDialog):
    chosen = Signal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Examples")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(QSize(820, 720).boundedTo(parent.size()))
        self._examples = {name: open_project(EXAMPLE_PREFIX + name) for name in example_names()}
        self.drawing = Drawing(self)
        self.preview = Viewport(self.drawing)
        self.preview.setAccessibleName("The example's diagram")
        self.preview.setEnabled(False)
        self.preview.setFixedHeight(210)
        self.list = QListWidget()
        self.list.setObjectName("gallery")
        self.list.setAccessibleName("Examples")
        for name, project in self._examples.items():
            self._add_card(name, project.notes)
        self.list.currentRowChanged.connect(self._show_preview)
        self.list.itemDoubleClicked.connect(self.accept)
        self.list.setCurrentRow(0)
        buttons = QDialogButtonBox(_Button.Open | _Button.Cancel)
        buttons.button(_Button.Open).setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: self.chosen.emit(EXAMPLE_PREFIX + list(self._examples)[self.list.currentRow()]))
        grid = QGridLayout(self)
        for row, widget in enumerate((self.preview, self.list)):
            grid.addWidget(widget, row, 0, 1, 2)
        grid.addWidget(label("All of them run offline.", "muted"), 2, 0)
        grid.addWidget(buttons, 2, 1)

    def _add_card(self, name: str, lesson: str) -> None:
        item, card = QListWidgetItem(self.list), QWidget()
        item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{name}. {lesson}")
        item.setSizeHint(QSize(0, 2 * self.fontMetrics().lineSpacing() + 10))
        row = QGridLayout(card)
        row.setContentsMargins(10, 0, 10, 0)
        row.setColumnMinimumWidth(0, 150)
        row.setColumnStretch(1, 1)
        row.addWidget(label(name, "heading"), 0, 0)
        row.addWidget(label(lesson, "muted", wrap=True), 0, 1)
        self.list.setItemWidget(item, card)

    def _show_preview(self, row: int) -> None:
        self.drawing.draw(list(self._examples.values())[row].diagram)
        self.preview.fit()
