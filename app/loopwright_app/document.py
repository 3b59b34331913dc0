"""The open project and its undo history."""

import datetime
import os
from collections.abc import Hashable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from loopwright.diagram.graph import Diagram
from loopwright.files import data_folder
from loopwright.plant.measured import MeasuredPlant
from loopwright.project.project import Project


class Document(QObject):
    changed = Signal(Project, Project)
    """The project before and after."""
    opened = Signal()
    plant_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = self.saved = Project()
        self.path: Path | None = None
        self.name = "Untitled"
        self.fingerprint = ""
        """Of the file, when this window last read or wrote it."""
        self.scratch = _new_scratch()
        """Where runs wait until the project has a file."""
        self.history = QUndoStack(self)
        self.plant: MeasuredPlant | None = None
        """The model and data as last probed. None until a probe of the present ones has ended."""

    @property
    def diagram(self) -> Diagram:
        return self.project.diagram

    @property
    def is_modified(self) -> bool:
        return self.project != self.saved

    def open(
        self, project: Project, name: str, path: Path | None, fingerprint: str = "", scratch: Path | None = None
    ) -> None:
        self.history.clear()
        self.saved, self.name, self.path = project, name, path
        self.fingerprint, self.scratch = fingerprint, scratch or _new_scratch()
        self.become(project)
        self.opened.emit()

    def edit(self, what: str, project: Project, gesture: Hashable = None) -> None:
        """Edits of one `gesture`, such as a slider's drag, are undone as one."""
        if project != self.project:
            self.history.push(_Edit(self, what, project, gesture))

    def edit_diagram(self, what: str, diagram: Diagram) -> None:
        self.edit(what, self.project.changed(diagram=diagram))

    def become(self, project: Project) -> None:
        before, self.project = self.project, project
        self.changed.emit(before, project)


def _new_scratch() -> Path:
    return data_folder("unsaved") / f"{datetime.datetime.now():%Y-%m-%d-%H%M%S-%f}-{os.getpid()}.runs"


class _Edit(QUndoCommand):
    """Projects are immutable and share their unchanged parts, so an edit is just two of them."""

    def __init__(self, document: Document, what: str, after: Project, gesture: Hashable) -> None:
        super().__init__(what)
        self._document, self._before, self._after, self._gesture = document, document.project, after, gesture

    def id(self) -> int:
        return -1 if self._gesture is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Edit) or other._gesture != self._gesture:
            return False
        self._after = other._after
        self.setObsolete(self._after == self._before)
        return True

    def redo(self) -> None:
        self._become(self._after)

    def undo(self) -> None:
        self._become(self._before)

    def _become(self, project: Project) -> None:
        # Where the runs are follows the file, not the history.
        self._document.become(project.model_copy(update={"runs": self._document.project.runs}))
