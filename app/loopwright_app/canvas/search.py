"""The pop-up that finds a block by a few letters."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QHideEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QTreeWidgetItem, QVBoxLayout, QWidget

from loopwright_app.canvas.offers import Offer, matching
from loopwright_app.widgets import bare_tree, label

_LIST_KEYS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown


class BlockSearch(QFrame):
    closed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setObjectName("search")
        self.setFixedSize(290, 330)
        self.field = QLineEdit()
        self.field.setAccessibleName("Search blocks")
        self.field.textChanged.connect(self._filter)
        self.field.returnPressed.connect(self._pick)
        self.list = bare_tree("Blocks that fit")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setMouseTracking(True)
        self.list.itemEntered.connect(lambda item: self.list.setCurrentItem(item))
        self.list.itemClicked.connect(self._pick)
        self.list.currentItemChanged.connect(self._describe)
        self.about = label(style="small", wrap=True)
        self.about.setFixedHeight(44)
        self.about.setAlignment(Qt.AlignmentFlag.AlignTop)
        column = QVBoxLayout(self)
        for widget in (self.field, self.list, self.about):
            column.addWidget(widget)
        self._offers: Sequence[Offer] = ()
        self.shown: list[Offer] = []
        self._take: Callable[[Offer], object] = lambda _: None

    def ask(self, prompt: str, offers: Sequence[Offer], at: QPoint, take: Callable[[Offer], object]) -> None:
        self._offers, self._take = offers, take
        self.field.setPlaceholderText(prompt)
        self.field.clear()
        self._filter()
        screen = (QApplication.screenAt(at) or self.screen()).availableGeometry()
        self.move(min(at.x(), screen.right() - self.width()), min(at.y(), screen.bottom() - self.height()))
        self.show()
        self.field.setFocus()

    def _filter(self) -> None:
        self.list.clear()
        self.shown = matching(self._offers, self.field.text())
        for offer in self.shown:
            QTreeWidgetItem(self.list, [offer.title]).setIcon(0, offer.icon())
        self.list.setCurrentIndex(self.list.model().index(0, 0))
        self._describe()

    def _current(self) -> Offer | None:
        row = self.list.currentIndex().row()
        return self.shown[row] if 0 <= row < len(self.shown) else None

    def _describe(self) -> None:
        self.about.setText(offer.purpose if (offer := self._current()) else "No block fits.")

    def _pick(self) -> None:
        if offer := self._current():
            self.hide()
            self._take(offer)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.list.keyPressEvent(event) if event.key() in _LIST_KEYS else super().keyPressEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.closed.emit()
