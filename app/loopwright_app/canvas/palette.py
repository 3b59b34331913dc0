"""The list of blocks to add."""

from collections.abc import Sequence

from PySide6.QtCore import QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QKeySequence
from PySide6.QtWidgets import QLineEdit, QMenu, QTreeWidget, QTreeWidgetItem

from loopwright.diagram.block import Block
from loopwright.project.own_blocks import own_block_file, save_own_block
from loopwright_app import theme
from loopwright_app.canvas.offers import Offer, all_offers, matching
from loopwright_app.dialogs import confirm
from loopwright_app.widgets import Panel, tooltip

BLOCK_MIME_TYPE = "application/x-loopwright-block"
_KEY = Qt.ItemDataRole.UserRole


class _BlockTree(QTreeWidget):
    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(BLOCK_MIME_TYPE, items[0].data(0, _KEY).encode())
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
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        self._remove = self.tree.addAction("Remove from my blocks...", QKeySequence(QKeySequence.StandardKey.Delete))
        self._remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._remove.triggered.connect(self._remove_current)
        self.header.addWidget(self.search)
        self.body.addWidget(self.tree)
        self.offers: dict[str, Offer] = {}
        self.entries: dict[str, QTreeWidgetItem] = {}
        self._shelves: dict[str, QTreeWidgetItem] = {}
        theme.changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        self.tree.clear()
        self.offers, self.entries, self._shelves = {offer.key: offer for offer in all_offers()}, {}, {}
        for key, offer in self.offers.items():
            if offer.shelf not in self._shelves:
                shelf = self._shelves[offer.shelf] = QTreeWidgetItem(self.tree, [offer.shelf])
                shelf.setFlags(Qt.ItemFlag.ItemIsEnabled)
                shelf.setForeground(0, QColor(theme.MUTED))
            entry = self.entries[key] = QTreeWidgetItem(self._shelves[offer.shelf], [offer.title])
            entry.setData(0, _KEY, key)
            entry.setIcon(0, offer.icon())
            entry.setToolTip(0, tooltip(f"{offer.purpose}\nDrag it to the canvas, onto a wire or onto a block."))
        self.tree.expandAll()
        self._filter(self.search.text())

    def keep(self, name: str, block: Block) -> None:
        """Save a block of the user's own, for every project."""
        if own_block_file(name).exists() and not confirm(self, f"My blocks has a '{name}' already. Replace it?"):
            return
        save_own_block(name, block)
        self.search.clear()
        self._fill()
        self.tree.setCurrentItem(next(self.entries[key] for key, one in self.offers.items() if one.title == name))

    def _current_own(self) -> Offer | None:
        entry = self.tree.currentItem()
        offer = self.offers.get(entry.data(0, _KEY)) if entry else None
        return offer if offer and offer.file else None

    def _show_menu(self, point: QPoint) -> None:
        if self._current_own():
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction(self._remove)
            menu.popup(self.tree.viewport().mapToGlobal(point))

    def _remove_current(self) -> None:
        offer = self._current_own()
        if offer and offer.file and confirm(self, f"Remove '{offer.title}'? Projects that use it keep their copy."):
            offer.file.unlink(missing_ok=True)
            self._fill()

    def _filter(self, text: str) -> None:
        found = matching(self.offers.values(), text)
        for key, entry in self.entries.items():
            entry.setHidden(self.offers[key] not in found)
        for name, shelf in self._shelves.items():
            shelf.setHidden(all(offer.shelf != name for offer in found))

    def _pick_best(self) -> None:
        if self.search.text().strip() and (found := matching(self.offers.values(), self.search.text())):
            self.picked.emit(found[0].key)

    def _pick(self, entry: QTreeWidgetItem) -> None:
        if key := entry.data(0, _KEY):
            self.picked.emit(key)
