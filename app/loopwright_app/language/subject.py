"""The model that the language panels are about."""

from typing import Any

from PySide6.QtCore import QObject, Signal

from loopwright.project.language_run import gpt_of, model_settings, tilt_of
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright_app.document import Document
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.session import Session


class Subject(QObject):
    """The selected run at its latest checkpoint or, with none selected, the project's model before any training."""

    replaced = Signal()
    """It is another model now, or none."""
    advanced = Signal()
    """Its run has a new checkpoint."""
    alpha_moved = Signal()

    def __init__(self, document: Document, library: RunLibrary, session: Session) -> None:
        super().__init__(document)
        self._document, self._library, self._session = document, library, session
        self.run: Run | None = None
        self.is_language = False
        self._identity: object = None
        self._choices: object = None
        for change in (library.changed, library.grew):
            change.connect(self._follow)
        document.changed.connect(self._follow_edit)
        session.downloaded.connect(self.advanced)

    @property
    def project(self) -> Project:
        """What the model was made from, with the slider's α."""
        now = self._document.project
        return self.run.project.model_copy(update={"alpha": now.alpha}) if self.run else now

    @property
    def alpha(self) -> float:
        return self._document.project.alpha

    @property
    def tilt(self) -> float:
        return tilt_of(self.project)

    @property
    def trains_on_alpha(self) -> bool:
        return bool((gpt := gpt_of(self.project)) and gpt.trains_on_alpha())

    @property
    def is_pretrained(self) -> bool:
        return bool((gpt := gpt_of(self.project)) and gpt.network == "pretrained")

    def request(self, project: Project | None = None) -> dict[str, Any]:
        """How a job names this model, or else the one of `project`."""
        if self.run and project is None:
            return {"path": str(self.run.folder.path), "device": self._session.device}
        return {"project": (project or self.project).model_dump(mode="json"), "device": self._session.device}

    def describe(self) -> str:
        if self.run:
            steps = self.run.folder.checkpoint_steps()
            return f"run {self.run.folder.path.name}" + (f" at step {steps[-1]:,}" if steps else "")
        return "the pretrained model" if self.is_pretrained else "the untrained model"

    def _follow_edit(self, before: Project, after: Project) -> None:
        if before.alpha != after.alpha and self.is_language:
            self.alpha_moved.emit()
        if (before.diagram, before.training) != (after.diagram, after.training):
            if gpt_of(after) and not gpt_of(before) and not self._library.truth:
                self._library.select(None)  # or another model's run would keep the new one out of sight
            self._follow()

    def _follow(self) -> None:
        selected = self._library.selected
        self.run = selected if self._library.truth else None
        identity = self.run if selected else model_settings(self._document.project)
        choices = self.run and self.run.choices
        is_replaced, has_advanced = identity != self._identity, choices != self._choices
        self._identity, self._choices, self.is_language = identity, choices, identity is not None
        if is_replaced:
            self.replaced.emit()
        elif has_advanced:
            self.advanced.emit()
