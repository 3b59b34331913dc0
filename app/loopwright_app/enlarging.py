"""Gives one panel the whole window, and gives it back."""

from collections.abc import Iterator

from PySide6.QtCore import QByteArray, QObject, QPoint, Qt
from PySide6.QtGui import QCursor, QShortcut
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow, QSplitter, QWidget

from loopwright_app.widgets import EnlargeButton


def lineage(widget: QWidget | None) -> Iterator[QWidget]:
    while widget is not None:
        yield widget
        widget = None if widget.isWindow() else widget.parentWidget()


class Enlarger(QObject):
    """It hides all else rather than move the panel, which therefore stays where the others expect it."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.panel: QWidget | None = None
        self._hidden: list[QWidget] = []
        self._sizes: dict[QSplitter, list[int]] = {}
        self._docks = QByteArray()
        self._escape = QShortcut(Qt.Key.Key_Escape, window, self.restore)
        self._escape.setEnabled(False)

    def panels(self) -> list[QWidget]:
        """Those on show, by column and then from the top."""
        buttons = [button for button in self._window.findChildren(EnlargeButton) if button.isVisible()]
        places = {button.panel: button.panel.mapToGlobal(QPoint()).toTuple() for button in buttons}
        return sorted(places, key=lambda panel: places[panel])

    def _panel_of(self, widget: QWidget | None) -> QWidget | None:
        panels = self.panels()
        return next((one for one in lineage(widget) if one in panels), None)

    def toggle(self, panel: QWidget | None = None) -> None:
        """Without a panel, the one that has the focus or else the pointer."""
        if self.panel:
            self.restore()
        elif panel := panel or self._panel_of(QApplication.focusWidget() or QApplication.widgetAt(QCursor.pos())):
            self.enlarge(panel)

    def enlarge(self, panel: QWidget, *beside: QWidget, hiding: QWidget | None = None) -> None:
        self.restore()
        window, line = self._window, [one for shown in (panel, *beside) for one in lineage(shown)]
        splitters = [one for one in line if isinstance(one, QSplitter)]
        others: list[QWidget | None] = [one.widget(index) for one in splitters for index in range(one.count())]
        others += [hiding, window.centralWidget(), *window.findChildren(QDockWidget)]
        self._sizes, self._docks = {one: one.sizes() for one in window.findChildren(QSplitter)}, window.saveState()
        self._hidden = [one for one in others if one and one not in line and not one.isHidden() and not one.isWindow()]
        for widget in self._hidden:
            widget.hide()
        self._enter(panel)

    def restore(self) -> None:
        if self.panel:
            for widget in self._hidden:
                widget.show()
            self._window.restoreState(self._docks)
            for splitter, sizes in self._sizes.items():
                splitter.setSizes(sizes)
            self._enter(None)

    def _enter(self, panel: QWidget | None) -> None:
        self.panel = panel
        self._escape.setEnabled(panel is not None)
        for button in self._window.findChildren(EnlargeButton):
            button.show_state(is_enlarged=panel is not None)

    def focus_next(self, step: int = 1) -> None:
        """Move the keyboard to another panel."""
        panels, here = self.panels(), self._panel_of(QApplication.focusWidget())
        panel = panels[(panels.index(here) + step) % len(panels) if here else 0]
        takers = (one for one in (panel, *panel.findChildren(QWidget)) if one.focusPolicy() & Qt.FocusPolicy.TabFocus)
        taker = min(
            (one for one in takers if one.isVisible() and one.isEnabled()),
            key=lambda one: isinstance(one, EnlargeButton),
        )
        taker.setFocus(Qt.FocusReason.TabFocusReason)
