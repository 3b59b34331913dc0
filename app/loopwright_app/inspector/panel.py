"""The inspector: the selected block's parameters or, with nothing selected, the project's."""

import functools
from collections.abc import Callable, Hashable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QPushButton, QScrollArea, QWidget

from loopwright.data.blocks.published import Published, WithFallback
from loopwright.diagram.block import Block
from loopwright.diagram.editing import put_within, within
from loopwright.diagram.graph import RESERVED_NAMES
from loopwright.diagram.parameters import Settings, describe
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.project.project_file import anchored
from loopwright_app.document import Document
from loopwright_app.inspector.editors import Editor, NotesEditor, editor_for
from loopwright_app.widgets import Panel, Tabs, label, tooltip

BLOCK, PROJECT = "Block", "Project"


class Inspector(Panel):
    renamed = Signal(str)
    download_requested = Signal(str)
    built = Signal()
    """The editors are new."""

    def __init__(self, document: Document) -> None:
        super().__init__("Inspector")
        self._document = document
        self._selected: str | None = None
        self._layout: list[tuple[str, type]] = []
        self.editors: dict[str, Editor] = {}
        self.name_field: QLineEdit | None = None
        self._notes: NotesEditor | None = None
        self._downloading, self._wants_download = False, ""
        self.extras: list[Callable[[str, Settings], QWidget | None]] = []
        """Each may add a row under a section, given its full name."""
        self.tabs = Tabs([BLOCK, PROJECT])
        self.tabs.chosen.connect(self.refresh)
        self.problem = label(style="problem", wrap=True)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header.addStretch()
        self.header.addWidget(self.tabs)
        self.body.addWidget(self.problem)
        self.body.addWidget(self._scroll, 1)
        document.changed.connect(self.refresh)

    def inspect(self, name: str | None) -> None:
        self._selected = name
        self.tabs.choose(BLOCK if name else PROJECT)
        self.refresh()

    def rebuild(self) -> None:
        self._layout = []
        self.refresh()

    def refresh(self) -> None:
        sections = dict(self._document.project.sections())
        if self._selected not in sections:
            self.tabs.choose(PROJECT)
        self.tabs.buttons[BLOCK].setEnabled(self._selected in sections)
        wanted = (self._selected,) if self.tabs.current() == BLOCK else RESERVED_NAMES
        prefixes = tuple(f"{name}." for name in wanted)
        shown = {name: section for name, section in sections.items() if f"{name}.".startswith(prefixes)}
        if (layout := [(name, type(section)) for name, section in shown.items()]) != self._layout:
            self._layout = layout
            self._build(shown)
        for key, editor in self.editors.items():
            name, _, field = key.rpartition(".")
            editor.show_value(getattr(shown[name], field))
        if self._notes:
            self._notes.show_value(self._document.project.notes)
        self.problem.hide()

    def begin_renaming(self) -> None:
        self.inspect(self._selected)
        if self.name_field:
            self.name_field.setFocus()
            self.name_field.selectAll()

    def _build(self, sections: dict[str, Settings]) -> None:
        page = QWidget()
        form = QFormLayout(page)
        form.setContentsMargins(0, 0, 4, 0)
        form.setVerticalSpacing(7)
        self.editors, self.name_field, self._notes = {}, None, None
        for name, section in sections.items():
            if name == self._selected and isinstance(section, Block):
                self._add_block_heading(form, name, section)
            elif describe(type(section)):
                form.addRow(
                    label(
                        name.capitalize() if name in RESERVED_NAMES else name.removeprefix(f"{self._selected}."),
                        "title",
                    )
                )
            for parameter in describe(type(section)):
                key = f"{name}.{parameter.name}"
                editor = self.editors[key] = editor_for(parameter)
                editor.proposed.connect(functools.partial(self._set, key))
                caption = label(parameter.label)
                unit = f" In {parameter.unit}." if parameter.unit else ""
                for widget in (caption, editor):
                    widget.setToolTip(tooltip(f"{parameter.meaning}{unit}\n--set {key}=…"))
                form.addRow(caption, editor)
            if isinstance(section, Published) and not section.is_downloaded():
                button = QPushButton(f"Download the full {section.title} set")
                button.setObjectName("download")
                button.setDisabled(self._downloading)
                button.clicked.connect(functools.partial(self._ask_download, name, section.kind))
                form.addRow(button)
            for extra in self.extras:
                if (row := extra(name, section)) is not None:
                    form.addRow(row)
        if self.tabs.current() == PROJECT:
            self._notes = NotesEditor()
            self._notes.left.connect(self._set_notes)
            form.addRow(label("Notes", "title"))
            form.addRow(self._notes)
        # The old page may be the one whose editor is at work just now.
        if old := self._scroll.takeWidget():
            old.deleteLater()
        self._scroll.setWidget(page)
        self.built.emit()

    def _add_block_heading(self, form: QFormLayout, name: str, block: Block) -> None:
        field = self.name_field = QLineEdit(name.rpartition(".")[2])
        field.setAccessibleName("Name")
        field.editingFinished.connect(lambda: self._rename(name, field))
        form.addRow(label(block.title, "title"))
        form.addRow(label(block.purpose(), "muted", wrap=True))
        form.addRow(label("Name"), field)

    def _ask_download(self, name: str, kind: str, *_: object) -> None:
        self._wants_download = name
        self.download_requested.emit(kind)

    def show_downloading(self, downloading: bool) -> None:
        self._downloading = downloading
        for button in self.findChildren(QPushButton, "download"):
            button.setDisabled(downloading)

    def take_download(self) -> None:
        """The block whose button was pressed uses the download, even if it was set to the bundled data."""
        name, self._wants_download = self._wants_download, ""
        block = dict(self._document.project.sections()).get(name)
        if isinstance(block, WithFallback) and block.is_downloaded() and block.source == block.fallback:
            self._set(f"{name}.source", "auto", None)
        self.rebuild()

    def _set(self, key: str, value: object, gesture: Hashable) -> None:
        document = self._document
        try:
            project = document.project.with_values({key: value})
            if key in self.editors and self.editors[key].parameter.path:
                project = anchored(project, document.path.parent if document.path else Path.cwd())
        except LoopwrightError as error:
            self._refuse(error)
            return
        document.edit(f"Set {key}", project, gesture)
        self.problem.hide()

    def _set_notes(self, text: str) -> None:
        self._document.edit("Write notes", self._document.project.changed(notes=text))

    def _rename(self, name: str, field: QLineEdit) -> None:
        document, (*path, old) = self._document, name.split(".")
        if (new := field.text().strip()) == old or name not in dict(document.project.sections()):
            return
        try:
            level = within(document.diagram, path).rename(old, new)
            document.edit_diagram("Rename", put_within(document.diagram, path, level, {old: new}))
        except LoopwrightError as error:
            field.setText(old)
            self._refuse(error)
        else:
            self.renamed.emit(".".join([*path, new]))

    def _refuse(self, error: LoopwrightError) -> None:
        """The text stays in its field, so that a typo can be mended."""
        self.problem.setText(f"Not changed. {error.problem if isinstance(error, DiagramError) else error}")
        self.problem.show()
