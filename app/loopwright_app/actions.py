"""The menus and the toolbar."""

import functools
from collections.abc import Callable

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolBar, QToolButton

from loopwright.project.project_file import EXAMPLE_PREFIX, example_names
from loopwright_app import theme
from loopwright_app.canvas.view import Canvas
from loopwright_app.document import Document
from loopwright_app.filing import Filing
from loopwright_app.runs.session import Session, State
from loopwright_app.widgets import Dropdown, label, tooltip

_Key = QKeySequence.StandardKey


class Actions(QObject):
    def __init__(
        self, window: QMainWindow, document: Document, filing: Filing, session: Session, canvas: Canvas
    ) -> None:
        super().__init__(window)
        self._session = session
        self.toolbar = QToolBar("Toolbar", movable=False, iconSize=QSize(18, 18))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        window.addToolBar(self.toolbar)
        self.menus = {name: window.menuBar().addMenu(f"&{name}") for name in ("File", "Edit", "View", "Analyse", "Run")}
        self._add_file_menu(self.menus["File"], filing, window)
        self._add_edit_menu(self.menus["Edit"], document, canvas)
        self._add_view_menu(self.menus["View"], canvas)
        self._add_run_menu(self.menus["Run"])
        session.state_changed.connect(self._follow_state)
        session.devices_found.connect(self._offer_devices)
        self._follow_state()

    def add(self, menu: QMenu, text: str, call: Callable[[], object], keys: _Key | str = "", icon: str = "") -> QAction:
        """An action with an icon stands in the toolbar too."""
        action = menu.addAction(text)
        action.triggered.connect(lambda: call())
        action.setShortcuts(QKeySequence.keyBindings(keys) if isinstance(keys, _Key) else [QKeySequence(keys)])
        if icon:
            action.setIcon(theme.icon(icon))
            action.setIconVisibleInMenu(False)
            action.setToolTip(
                f"{action.iconText()} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
            )
            self.toolbar.addAction(action)
        return action

    def _add_file_menu(self, menu: QMenu, filing: Filing, window: QMainWindow) -> None:
        self.add(menu, "&New", filing.new, _Key.New, "mdi6.file-outline")
        self.open = self.add(menu, "&Open...", filing.ask_and_open, _Key.Open, "mdi6.folder-open-outline")
        examples = menu.addMenu("Open &example")
        for name in example_names():
            self.add(examples, name, functools.partial(filing.open, EXAMPLE_PREFIX + name))
        self.save = self.add(menu, "&Save", filing.save, _Key.Save, "mdi6.content-save-outline")
        self.add(menu, "Save &as...", filing.save_as, "Ctrl+Shift+S")
        self.menus["Export"] = menu.addMenu("E&xport")
        menu.addSeparator()
        self.add(menu, "&Quit", window.close, "Ctrl+Q")
        self.toolbar.addSeparator()

    def _add_edit_menu(self, menu: QMenu, document: Document, canvas: Canvas) -> None:
        history = document.history
        self.undo = self.add(menu, "&Undo", history.undo, _Key.Undo, "mdi6.undo")
        self.redo = self.add(menu, "&Redo", history.redo, _Key.Redo, "mdi6.redo")
        for action, possible in ((self.undo, history.canUndoChanged), (self.redo, history.canRedoChanged)):
            action.setEnabled(False)
            possible.connect(action.setEnabled)
        menu.addSeparator()
        self.add(menu, "&Delete", canvas.diagram_scene.delete_selection)

    def _add_view_menu(self, menu: QMenu, canvas: Canvas) -> None:
        self.add(menu, "&Fit", canvas.fit, "Ctrl+0", "mdi6.fit-to-screen-outline")
        self.add(menu, "Zoom &in", lambda: canvas.zoom_by(1.25), _Key.ZoomIn)
        self.add(menu, "Zoom &out", lambda: canvas.zoom_by(0.8), _Key.ZoomOut)
        weights = menu.addAction("Show the model's &weights outputs")
        weights.setCheckable(True)
        weights.toggled.connect(canvas.diagram_scene.show_hidden_ports)
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for name in theme.CHOICES:
            action = group.addAction(self.add(themes, f"&{name}", functools.partial(theme.choose, name)))
            action.setCheckable(True)
            action.setChecked(name == theme.choice())
        self.toolbar.addSeparator()

    def _add_run_menu(self, menu: QMenu) -> None:
        self.train = self.add(menu, "&Train", self._session.train, "Ctrl+R", "mdi6.play")
        self.train.setIcon(theme.icon("mdi6.play", theme.GROUND))
        self.button(self.train).setObjectName("primary")
        self.pause = self.add(menu, "&Pause", self._session.toggle_pause, "Ctrl+P", "mdi6.pause")
        self.stop = self.add(menu, "&Stop", self._session.stop, "Ctrl+.", "mdi6.stop")
        self.toolbar.addSeparator()
        self.device = Dropdown("Device", ["auto"])
        self.device.setToolTip(tooltip("Where the next run trains. Auto takes CUDA, then MPS, then the CPU."))
        self.device.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
        self.device.textActivated.connect(self._choose_device)
        self.toolbar.addWidget(label("Device ", "muted"))
        self.toolbar.addWidget(self.device)

    def button(self, action: QAction) -> QToolButton:
        button = self.toolbar.widgetForAction(action)
        assert isinstance(button, QToolButton)
        return button

    def _choose_device(self, name: str) -> None:
        self._session.device = name

    def _offer_devices(self, devices: list[str]) -> None:
        self.device.clear()
        self.device.addItems(["auto", *devices])
        self.device.setCurrentText(self._session.device)

    def _follow_state(self) -> None:
        state = self._session.state
        paused = state is State.PAUSED
        self.train.setEnabled(state is State.IDLE)
        self.pause.setEnabled(state in (State.TRAINING, State.PAUSED))
        self.pause.setText("Resume" if paused else "Pause")
        self.pause.setIcon(theme.icon("mdi6.play-outline" if paused else "mdi6.pause"))
        self.stop.setEnabled(state not in (State.IDLE, State.STOPPING))
