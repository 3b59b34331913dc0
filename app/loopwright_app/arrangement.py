"""Where the panels stand, and how that is remembered."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtWidgets import QDockWidget, QSplitter, QVBoxLayout, QWidget

from loopwright_app.banner import Banner
from loopwright_app.preferences import preferences

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
FIRST_SIZE, DOCK_WIDTHS = QSize(1600, 1000), [200, 305]
# Each splitter's usual shares, and those for a language model, whose text and two frontiers need more room.
_SHARES = {
    "plots": ((11, 9), (11, 9)),
    "results": ((3, 2), (1, 1)),
    "work": ((3, 5), (2, 5)),
    "lists": ((3, 2), (3, 2)),
    "controls": ((3, 2), (3, 4)),
}


class Arrangement:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._is_language = window, False
        self._docked = QByteArray()
        self.splitters: dict[str, QSplitter] = {}
        plots = self._split("plots", _DOWN, window.response, window.training)
        results = self._split("results", _ACROSS, plots, _column(window.samples, window.text))
        work = self._split("work", _DOWN, window.canvas, results)
        window.setCentralWidget(_column(window.banner, work, window.studies.page))
        lists = self._split("lists", _DOWN, window.block_palette, window.runs)
        controls = self._split("controls", _DOWN, window.inspector, _column(window.alpha, window.frontier))
        self._docks = [
            self._dock("Blocks and runs", Qt.DockWidgetArea.LeftDockWidgetArea, lists),
            self._dock("Inspector and α", Qt.DockWidgetArea.RightDockWidgetArea, controls),
        ]
        window.text.hide()
        window.frontier.hide()
        window.resizeDocks(self._docks, DOCK_WIDTHS, _ACROSS)
        if not window.restoreGeometry(_stored("geometry")):
            window.resize(window.screen().availableSize().boundedTo(FIRST_SIZE))
        window.restoreState(_stored("docks"))
        self._share()

    def _split(self, name: str, direction: Qt.Orientation, *parts: QWidget) -> QSplitter:
        splitter = self.splitters[name] = QSplitter(direction, childrenCollapsible=False)
        for widget in parts:
            splitter.addWidget(widget)
        splitter.splitterMoved.connect(lambda: preferences().setValue(self._key(name), splitter.saveState()))
        return splitter

    def _dock(self, name: str, area: Qt.DockWidgetArea, panels: QSplitter) -> QDockWidget:
        dock = QDockWidget(name, self._window)
        dock.setObjectName(name)
        dock.setTitleBarWidget(QWidget())
        dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setWidget(panels)
        self._window.addDockWidget(area, dock)
        return dock

    def _key(self, splitter: str) -> str:
        return f"layout/{splitter}{'-language' * self._is_language}"

    def _share(self) -> None:
        for name, splitter in self.splitters.items():
            weights = _SHARES[name][self._is_language]
            for index, weight in enumerate(weights):
                splitter.setStretchFactor(index, weight)
            splitter.setSizes([1000 * weight for weight in weights])
            splitter.restoreState(_stored(self._key(name).removeprefix("layout/")))

    def suit_model(self, is_language: bool) -> None:
        window = self._window
        if is_language != self._is_language:
            self._is_language = is_language
            window.enlarger.restore()
            for usual, language in ((window.samples, window.text), (window.alpha, window.frontier)):
                (usual if is_language else language).hide()
                (language if is_language else usual).show()
            self._share()

    def show_study(self, is_shown: bool) -> None:
        """It takes the place of all the other panels."""
        window, page = self._window, self._window.studies.page
        window.enlarger.restore()
        if is_shown == page.isHidden():
            if is_shown:
                self._docked = window.saveState()
            page.hide()
            for widget in (self.splitters["work"], *self._docks):
                widget.setVisible(not is_shown)
            page.show() if is_shown else window.restoreState(self._docked)

    def reset(self) -> None:
        self._window.enlarger.restore()
        self._window.studies.show(False)
        preferences().remove("layout")
        self._window.resizeDocks(self._docks, DOCK_WIDTHS, _ACROSS)
        self._share()

    def remember(self) -> None:
        self.show_study(False)
        stored = preferences()
        stored.setValue("layout/geometry", self._window.saveGeometry())
        stored.setValue("layout/docks", self._window.saveState())


def _stored(key: str) -> QByteArray:
    value = preferences().value(f"layout/{key}")
    return value if isinstance(value, QByteArray) else QByteArray()


def _column(*widgets: QWidget) -> QWidget:
    """Unlike a stack, it keeps no room for those that are hidden."""
    holder = QWidget()
    column = QVBoxLayout(holder)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget, int(not isinstance(widget, Banner)))
    return holder
