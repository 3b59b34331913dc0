"""The canvas's commands, in the Edit menu and under the right mouse button."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QInputDialog, QMenu

from loopwright.diagram.block import Block
from loopwright.diagram.blocks.nesting import Composite
from loopwright.diagram.blocks.note import Note
from loopwright.diagram.graph import Wire, can_bypass
from loopwright_app.canvas.scene import has_parts
from loopwright_app.canvas.view import Canvas
from loopwright_app.widgets import literal

if TYPE_CHECKING:
    from loopwright_app.actions import Actions

_Key = QKeySequence.StandardKey


class CanvasMenus(QObject):
    rename_requested = Signal()

    def __init__(self, commands: "Actions", canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._scene = canvas, canvas.diagram_scene
        menu, scene, edits = commands.menus["Edit"], canvas.diagram_scene, canvas.edits

        def add(
            text: str, call: Callable[[], object], keys: _Key | str = "", also: str = "", *, here: bool = False
        ) -> QAction:
            """Keys that mean something in other panels too act only `here`."""
            action = commands.add(menu, text, call, keys)
            action.setShortcuts([*action.shortcuts(), *QKeySequence.listFromString(also)])
            if here:
                action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
                canvas.addAction(action)
            return action

        self.cut = add("Cu&t", edits.cut, _Key.Cut, here=True)
        self.copy = add("&Copy", edits.copy, _Key.Copy, here=True)
        self.paste: QAction = add("&Paste", canvas.paste, _Key.Paste, here=True)
        self.duplicate = add("Dupl&icate", edits.duplicate, "Ctrl+D")
        self.delete = add("&Delete", edits.delete, "Del", "Backspace", here=True)
        self.dissolve = add("Delete and &join its wires", edits.dissolve, "Ctrl+Del", "Ctrl+Backspace", here=True)
        self.select_all = add("Select &all", lambda: scene.select(*scene.blocks), _Key.SelectAll, here=True)
        menu.addSeparator()
        self.add_block = add("Add a b&lock...", lambda: canvas.ask_block(canvas.pointer()), "Space", here=True)
        self.add_note = add("Add a &note", lambda: canvas.add_block(Note.kind), "N", here=True)
        self.swap = add("S&wap for...", canvas.ask_swap, "S", here=True)
        self.bypass = add("&Bypass", edits.toggle_bypass, "Ctrl+B")
        self.bypass.setCheckable(True)
        self.rename = add("Rena&me", self.rename_requested.emit, "F2", here=True)
        menu.addSeparator()
        self.open = add("&Open block", canvas.open_selection, "Return", "Enter", here=True)
        self.group = add("&Group", edits.group, "Ctrl+G")
        self.ungroup = add("Ungroup", edits.ungroup, "Ctrl+Shift+G")
        self.keep = add("&Save to my blocks...", lambda: edits.keep(self._save))
        self.tidy = add("Tid&y", self._tidy, "Ctrl+L")
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.customContextMenuRequested.connect(self._pop_up)
        scene.selectionChanged.connect(self._follow)
        scene.drawn.connect(self._follow)

    def _tidy(self) -> None:
        self._canvas.edits.tidy()
        self._canvas.fit()

    def _save(self, name: str, block: Block) -> None:
        name, is_given = QInputDialog.getText(self._canvas, "Save to my blocks", "Name in the palette:", text=name)
        if is_given:
            self._canvas.block_palette.keep(name.strip(), block)

    def _follow(self) -> None:
        scene, editable = self._scene, not self._scene.built_in
        nodes = [scene.diagram.blocks[name] for name in scene.selected_names() if name in scene.diagram.blocks]
        only = nodes[0].params if len(nodes) == 1 else None
        passing = [node for node in nodes if can_bypass(node.params)]
        for actions, is_possible in (
            ((self.copy, self.keep), nodes),
            ((self.paste, self.add_block, self.add_note, self.tidy), editable),
            ((self.cut, self.duplicate, self.group), editable and nodes),
            ((self.delete,), editable and (nodes or scene.selected_wires())),
            ((self.bypass, self.dissolve), editable and passing),
            ((self.rename,), editable and only),
            ((self.swap,), editable and only and not isinstance(only, Note)),
            ((self.open,), only and (has_parts(only) or isinstance(only, Note))),
            ((self.ungroup,), editable and isinstance(only, Composite)),
        ):
            for action in actions:
                action.setEnabled(bool(is_possible))
        self.bypass.setChecked(bool(passing) and all(node.bypassed for node in passing))

    def _pop_up(self, point: QPoint) -> None:
        canvas, scene = self._canvas, self._scene
        at = canvas.mapToScene(point)
        # The Menu key asks too, and then the pointer is elsewhere and the selection stands.
        if (pointer := canvas.pointer()) is not None and (canvas.mapFromScene(pointer) - point).manhattanLength() < 4:
            item = canvas.itemAt(point)
            if not (item and item.isSelected()):
                scene.clearSelection()
            if item:
                item.setSelected(True)
        menu, names = QMenu(canvas), scene.selected_names()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        sections: list[tuple[QAction, ...]]
        if names:
            sections = [(self.open, self.swap, self.bypass, self.rename), (self.group, self.ungroup, self.keep)]
            sections.append((self.cut, self.copy, self.duplicate, self.delete, self.dissolve))
        elif scene.built_in:
            sections = [(self.select_all,)]
        elif scene.selected_wires():
            menu.addAction("Insert a block...", lambda: canvas.ask_block(at))
            sections = [(self.delete,)]
        else:
            menu.addAction("Add a block...", lambda: canvas.ask_block(at))
            menu.addAction("Add a note", lambda: canvas.add_block(Note.kind, at))
            menu.addAction("Paste", lambda: canvas.edits.paste(at))
            sections = [(self.select_all, self.tidy)]
        for section in sections:
            menu.addSeparator()
            menu.addActions([action for action in section if action.isEnabled()])
        if len(names) == 1 and not scene.built_in:
            self._offer_wires(menu, names[0])
        menu.popup(canvas.mapToGlobal(point))

    def _offer_wires(self, menu: QMenu, name: str) -> None:
        """Wiring without a mouse."""
        edits, wired = self._canvas.edits, self._scene.diagram.wired()
        menu.addSeparator()
        for port in self._scene.diagram.block(name).inputs():
            choices, target = menu.addMenu(literal(f"Wire {port.name} from")), f"{name}.{port.name}"
            for source in edits.sources_for(target):
                wire, is_wired = Wire(source=source, target=target), wired.get(target) == source
                change = functools.partial(edits.rewire, *((None, wire) if is_wired else (wire, None)))
                action = choices.addAction(literal(source), change)
                action.setCheckable(True)
                action.setChecked(is_wired)
