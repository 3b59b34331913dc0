"""Where this package joins the window."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFormLayout, QPushButton

from loopwright.fuzzy.system import FuzzySettings
from loopwright_app import theme
from loopwright_app.analysis.fuzzy_editor import FuzzyEditor, fuzzy_blocks
from loopwright_app.plots.response import TABLE_ROOM, VIEWS

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow


class AnalysisTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self.editor: FuzzyEditor | None = None
        self.edit_button: QPushButton | None = None
        commands, panel = window.commands, window.response
        menu = commands.menus["Analyse"]
        self.views = {
            name: commands.add(menu, name, functools.partial(panel.choose, name), f"Ctrl+{number}")
            for number, name in enumerate(VIEWS, 1)
        }
        self.large = commands.add(menu, "&Large, beside the sliders", self._toggle_large, "Ctrl+8")
        menu.addSeparator()
        for action, keys in ((panel.all_ten, "Ctrl+Shift+T"), (panel.pin, "Ctrl+K"), (panel.unpin, "Ctrl+Shift+K")):
            action.setParent(menu)
            action.setShortcut(keys)
            action.setIconVisibleInMenu(False)
            menu.addAction(action)
        menu.addSeparator()
        self.fuzzy = commands.add(menu, "&Fuzzy editor...", self.edit_rules, "Ctrl+Shift+F")
        menu.addSeparator()
        self._has_enlarged = False
        panel.all_ten.toggled.connect(self._make_room)
        window.drops.openers[".fis"] = self._import_rules
        window.inspector.built.connect(self._offer_editor)

    def _enlarge(self) -> None:
        self._window.enlarger.enlarge(self._window.response, self._window.inspector)

    def _toggle_large(self) -> None:
        enlarger = self._window.enlarger
        enlarger.restore() if enlarger.panel is self._window.response else self._enlarge()

    def _make_room(self, comparing: bool) -> None:
        """Eleven curves and their table need more than a corner of the window."""
        enlarger, panel = self._window.enlarger, self._window.response
        is_small = panel.width() < TABLE_ROOM or panel.height() < 500
        is_cramped = comparing and is_small and enlarger.panel is not panel
        if is_cramped:
            self._enlarge()
        elif not comparing and self._has_enlarged and enlarger.panel is panel:
            enlarger.restore()
        self._has_enlarged = is_cramped

    def edit_rules(self, name: str | None = None) -> FuzzyEditor | None:
        """Of this block, or else of the selected one, or else of the first that has any."""
        window = self._window
        blocks = fuzzy_blocks(window.document.project)
        if not blocks:
            window.banner.tell("The fuzzy editor needs a FuzzyPID block. Drop one from the palette onto an optimizer.")
            return None
        if self.editor is None:
            self.editor = FuzzyEditor(window, window.document, window.simulator, window.library)
            commands = window.commands
            self.editor.addActions([commands.undo, commands.redo, commands.save, commands.train, commands.stop])
        self.editor.open(next(one for one in (name, window.scene.inspected(), *blocks) if one in blocks))
        return self.editor

    def _import_rules(self, path: Path) -> None:
        if editor := self.edit_rules():
            editor.import_file(path)

    def _offer_editor(self) -> None:
        """Above a fuzzy block's parameters, whose tables would push a button below them out of sight."""
        editors, sections = self._window.inspector.editors, dict(self._window.document.project.sections())
        for key, editor in editors.items():
            name, _, field = key.rpartition(".")
            if field == "phi" and isinstance(sections[name], FuzzySettings):
                page = editor.parentWidget()
                form = page and page.layout()
                assert isinstance(form, QFormLayout)
                first = next(one for other, one in editors.items() if other.rpartition(".")[0] == name)
                self.edit_button = QPushButton(theme.icon("mdi6.table-edit"), "Edit terms and rules...")
                self.edit_button.clicked.connect(lambda _=False, name=name: self.edit_rules(name))
                form.insertRow(form.getWidgetPosition(first)[0], self.edit_button)  # type: ignore[index]

    def close(self) -> None:
        """End the work in the background."""
        if self.editor:
            self.editor.close()
        self._window.response.shut_down()
