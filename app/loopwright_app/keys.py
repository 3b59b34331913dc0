"""The list of keys and gestures. The keys are read from the menus, so that it cannot go stale."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMainWindow, QTreeWidgetItem, QVBoxLayout

from loopwright_app.widgets import bare_tree

_GESTURES = {
    "Add a block": "Double-click the canvas",
    "Add a block that fits a port": "Drag a wire to empty space",
    "Insert a block into a wire": "Drop it on the wire",
    "Swap a block, and keep its wires": "Drop the new one on it",
    "See a block's parts, and go back": "Double-click it; Esc",
    "Select several": "Shift+click, or Shift+drag a box",
    "Select by keyboard": "Ctrl+arrow; with Shift, add",
    "Move the selection": "Drag; arrow keys",
    "Wire by keyboard": "Menu key, then Wire … from",
    "Pan and zoom": "Drag the background; the wheel",
}


class KeyList(QDialog):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Keys and gestures")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(QSize(560, 680).boundedTo(window.size()))
        self.tree = bare_tree("Keys and gestures")
        self.tree.setColumnCount(2)
        self._add("Canvas", _GESTURES)
        for entry in window.menuBar().actions():
            if menu := entry.menu():
                actions = [action for action in menu.findChildren(QAction) if not action.shortcut().isEmpty()]
                native = QKeySequence.SequenceFormat.NativeText
                self._add(entry.iconText(), {one.iconText(): one.shortcut().toString(native) for one in actions})
        self.tree.expandAll()
        self.tree.resizeColumnToContents(0)
        QVBoxLayout(self).addWidget(self.tree)

    def _add(self, heading: str, rows: dict[str, str]) -> None:
        if rows:
            group, font = QTreeWidgetItem(self.tree, [heading]), self.font()
            font.setBold(True)
            group.setFont(0, font)
            group.addChildren([QTreeWidgetItem(row) for row in rows.items()])
