"""The runs that wait their turn."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal

from loopwright.diagram.parameters import Settings
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.files import fingerprint
from loopwright.project.project import FORMAT, Project
from loopwright.project.project_file import anchored, read_versioned, unanchored, write_versioned
from loopwright_app.document import Document
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.session import Session, State

FILE = "queue.json"


class Turn(Settings):
    """A project to train, or else a run to resume, by its folder's name, up to a total of steps."""

    name: str
    project: Project | None = None
    run: str = ""
    steps: int = 0


class _Stored(Settings):
    format: Literal[1] = FORMAT
    waiting: tuple[Turn, ...] = ()


def _moved(turns: Iterable[Turn], convert: Callable[[Project, Path], Project], folder: Path) -> list[Turn]:
    return [turn.changed(project=turn.project and convert(turn.project, folder)) for turn in turns]


class RunQueue(QObject):
    """Stop, or a failure, holds it until the user starts it again. A saved project keeps it beside its runs."""

    changed = Signal()
    failed = Signal(str)

    def __init__(self, document: Document, library: RunLibrary, session: Session) -> None:
        super().__init__(document)
        self._document, self._library, self._session = document, library, session
        self.waiting: list[Turn] = []
        self.is_held = False
        self._current: Turn | None = None
        self._fingerprint = ""  # of its file, which another window or a newer release may have written
        document.opened.connect(self._load)
        session.ended.connect(self._go_on)

    def add(self, turns: list[Turn]) -> None:
        self.waiting += turns
        self.hold(False)

    def hold(self, is_held: bool) -> None:
        self.is_held = is_held
        while self.waiting and not is_held and self._session.state is State.IDLE:
            self._begin(self.waiting.pop(0))
        self.store()

    def arrange(self, waiting: list[Turn]) -> None:
        self.waiting = waiting
        self.store()

    def _begin(self, turn: Turn) -> None:
        self._current = turn
        if turn.project:
            self._session.train(turn.project, turn.name)
        elif run := next((run for run in self._library.runs if run.folder.path.name == turn.run), None):
            self._session.resume_run(run, turn.steps, steered=False)
        else:  # it has been deleted since
            self._current = None

    def _go_on(self, has_run: bool, is_complete: bool) -> None:
        turn, self._current = self._current, None
        if turn and not has_run:
            self.waiting.insert(0, turn)
        if self.waiting:
            self.hold(self.is_held or not is_complete)

    def store(self) -> None:
        path = self._library.folder / FILE
        try:
            if fingerprint(path) not in ("", self._fingerprint):
                if self.waiting:
                    raise LoopwrightError(f"{path} is not this window's, and is left as it is.")
            elif self.waiting and self._document.path:
                path.parent.mkdir(exist_ok=True)
                if path.is_symlink():
                    path.unlink()  # not to be written through
                write_versioned(path, _Stored(waiting=tuple(_moved(self.waiting, unanchored, path.parent))))
                self._fingerprint = fingerprint(path)
            elif path.exists():
                path.unlink()
        except (OSError, LoopwrightError) as error:
            self.failed.emit(f"The queue will not outlast the window. {describe_failure(error)}")
        self.changed.emit()

    def _load(self) -> None:
        self.waiting, self.is_held, self._fingerprint = [], True, ""
        if (path := self._library.folder / FILE).exists():
            try:
                self.waiting = _moved(_Stored.checked(read_versioned(path, "queue")).waiting, anchored, path.parent)
                self._fingerprint = fingerprint(path)
            except LoopwrightError as error:
                self.failed.emit(f"Cannot read the queue. {error}")
        self.changed.emit()
