"""The menus and the toolbar."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence, QUndoStack
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton

from loopwright_app import theme
from loopwright_app.about import show_about
from loopwright_app.canvas.menus import CanvasMenus
from loopwright_app.canvas.view import Canvas
from loopwright_app.filing import Filing
from loopwright_app.gallery import Gallery
from loopwright_app.keys import KeyList
from loopwright_app.preferences import forget_projects, recent_projects
from loopwright_app.runs.session import State
from loopwright_app.widgets import Dropdown, label, literal, tooltip

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow

_Key = QKeySequence.StandardKey
_MENUS = "File", "Edit", "View", "Analyse", "Run", "Help"


class Actions(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self.toolbar = QToolBar("Toolbar", movable=False, iconSize=QSize(18, 18))
        self.toolbar.setObjectName("Toolbar")
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        window.addToolBar(self.toolbar)
        self.menus = {name: window.menuBar().addMenu(f"&{name}") for name in _MENUS}
        self._add_file_menu(self.menus["File"], window.filing)
        self._add_edit_menu(self.menus["Edit"], window.document.history)
        self._add_view_menu(self.menus["View"], window.canvas)
        self._add_run_menu(self.menus["Run"])
        self.add(self.menus["Help"], "&Keys and gestures", lambda: KeyList(window).open(), "F1")
        self.about = self.add(self.menus["Help"], "&About Loopwright", lambda: show_about(window))
        for action in (self.undo, self.redo, self.fit):  # their icons say enough, and the toolbar is short of room
            self.button(action).setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
        window.session.state_changed.connect(self._follow_state)
        window.study_session.state_changed.connect(self._follow_state)
        window.session.devices_found.connect(self._offer_devices)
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

    def _add_file_menu(self, menu: QMenu, filing: Filing) -> None:
        self.add(menu, "&New", filing.new, _Key.New, "mdi6.file-outline")
        self.open = self.add(menu, "&Open...", filing.ask_and_open, _Key.Open, "mdi6.folder-open-outline")
        self.recent = menu.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self.recover = self.add(menu, "Re&cover unsaved work", filing.recover)
        menu.aboutToShow.connect(lambda: self.recover.setEnabled(bool(filing.recovery.left_over())))
        self.examples = self.add(menu, "&Examples...", self._show_gallery, "Ctrl+Shift+O", "mdi6.view-grid-outline")
        self.save = self.add(menu, "&Save", filing.save, _Key.Save, "mdi6.content-save-outline")
        self.add(menu, "Save &as...", filing.save_as, "Ctrl+Shift+S")
        self.menus["Export"] = menu.addMenu("E&xport")
        menu.addSeparator()
        self.add(menu, "&Quit", self._window.close, "Ctrl+Q")
        self.toolbar.addSeparator()

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in recent_projects():
            opening = functools.partial(self._window.filing.open, str(path))
            self.add(self.recent, literal(f"{path.name}   ({path.parent})"), opening).setEnabled(path.is_file())
        self.recent.addSeparator()
        self.add(self.recent, "&Clear this list", forget_projects).setEnabled(bool(recent_projects()))

    def _show_gallery(self) -> None:
        gallery = Gallery(self._window)
        gallery.chosen.connect(self._window.filing.open)
        gallery.open()

    def _add_edit_menu(self, menu: QMenu, history: QUndoStack) -> None:
        self.undo = self.add(menu, "&Undo", history.undo, _Key.Undo, "mdi6.undo")
        self.redo = self.add(menu, "&Redo", history.redo, _Key.Redo, "mdi6.redo")
        for changed, name in ((history.undoTextChanged, self._name_undo), (history.redoTextChanged, self._name_redo)):
            changed.connect(name)
            name("")
        menu.addSeparator()
        self.editing = CanvasMenus(self, self._window.canvas)

    def _name_undo(self, what: str) -> None:
        _name_step(self.undo, "Undo", what)

    def _name_redo(self, what: str) -> None:
        _name_step(self.redo, "Redo", what)

    def _add_view_menu(self, menu: QMenu, canvas: Canvas) -> None:
        window = self._window
        self.fit = self.add(menu, "&Fit", canvas.fit, "Ctrl+0", "mdi6.fit-to-screen-outline")
        zoom_in = self.add(menu, "Zoom &in", lambda: canvas.zoom_by(1.25), _Key.ZoomIn)
        zoom_in.setShortcuts([*zoom_in.shortcuts(), QKeySequence("Ctrl+=")])
        self.add(menu, "Zoom &out", lambda: canvas.zoom_by(0.8), _Key.ZoomOut)
        weights = menu.addAction("Show the model's &weights outputs")
        weights.setCheckable(True)
        weights.toggled.connect(canvas.diagram_scene.show_hidden_ports)
        menu.addSeparator()
        self.add(menu, "&Enlarge the panel, or go back", window.enlarger.toggle, "F11")
        self.add(menu, "&Next panel", window.enlarger.focus_next, "F6")
        self.add(menu, "&Previous panel", lambda: window.enlarger.focus_next(-1), "Shift+F6")
        self.add(menu, "&Reset the layout", lambda: window.arrangement.reset())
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
        self.stop = self.add(menu, "&Stop", self._stop, "Ctrl+.", "mdi6.stop")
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

    def _stop(self) -> None:
        """The run or, if there is none, the study."""
        (self._window.study_session if self._session.state is State.IDLE else self._session).stop()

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
        self.stop.setEnabled(
            self._window.study_session.can_stop if state is State.IDLE else state is not State.STOPPING
        )


def _name_step(action: QAction, verb: str, what: str) -> None:
    action.setEnabled(bool(what))
    action.setText(f"&{verb} {literal(what[:1].lower() + what[1:])}".strip())
    action.setIconText(verb)
