"""The list of blocks to add."""

from collections.abc import Sequence

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem

from loopwright.diagram.block import Category, catalogue
from loopwright_app import theme
from loopwright_app.widgets import Panel, tooltip

BLOCK_MIME_TYPE = "application/x-loopwright-block"
_KIND = Qt.ItemDataRole.UserRole


class _BlockTree(QTreeWidget):
    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(BLOCK_MIME_TYPE, items[0].data(0, _KIND).encode())
        return data


class Palette(Panel):
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__("Blocks")
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search blocks")
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._pick_best)
        self.tree = _BlockTree()
        self.tree.setAccessibleName("Blocks")
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setIndentation(0)
        self.tree.setDragEnabled(True)
        self.tree.itemActivated.connect(self._pick)
        self.header.addWidget(self.search)
        self.body.addWidget(self.tree)

        self.entries: dict[str, QTreeWidgetItem] = {}
        for category in Category:
            if category is not Category.PART:
                self._add_group(category)
        self.tree.expandAll()

    def _add_group(self, category: Category) -> None:
        group = QTreeWidgetItem(self.tree, [category.value])
        group.setFlags(Qt.ItemFlag.ItemIsEnabled)
        group.setForeground(0, QColor(theme.MUTED))
        colour, icon = theme.CATEGORIES[category]
        for block in sorted(catalogue().values(), key=lambda block: block.title):
            if block.category is category:
                entry = self.entries[block.kind] = QTreeWidgetItem(group, [block.title])
                entry.setData(0, _KIND, block.kind)
                entry.setIcon(0, theme.icon(icon, colour))
                entry.setToolTip(0, tooltip(f"{block.purpose()}\nDrag it to the canvas, or double-click."))

    def _filter(self, text: str) -> None:
        wanted = text.strip().casefold()
        for kind, entry in self.entries.items():
            entry.setHidden(wanted not in f"{entry.text(0)} {kind} {catalogue()[kind].purpose()}".casefold())
        groups = {group for entry in self.entries.values() if (group := entry.parent())}
        for group in groups:
            group.setHidden(all(entry.isHidden() for entry in self.entries.values() if entry.parent() is group))

    def _pick_best(self) -> None:
        wanted = self.search.text().strip().casefold()
        shown = [entry for entry in self.entries.values() if not entry.isHidden()]
        if wanted and shown:
            self._pick(min(shown, key=lambda entry: (wanted not in entry.text(0).casefold(), len(entry.text(0)))))

    def _pick(self, entry: QTreeWidgetItem) -> None:
        if kind := entry.data(0, _KIND):
            self.picked.emit(kind)
