"""Files that are dropped on the window: a project opens, and data becomes a block."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget

from loopwright.data.blocks.own import CsvPoints, ImageFolder
from loopwright.diagram.block import Block
from loopwright.diagram.editing import can_swap
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.language import documents
from loopwright.language.blocks import TextFiles
from loopwright.logs.log import looks_like_log
from loopwright.project.followed import runs_at
from loopwright.study.folder import study_at
from loopwright_app.canvas.offers import built_in
from loopwright_app.canvas.view import Canvas
from loopwright_app.filing import Filing

_DRAGS = QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop


class FileDrops(QObject):
    failed = Signal(str)
    runs_dropped = Signal(Path)
    log_dropped = Signal(Path)
    study_dropped = Signal(Path)

    def __init__(self, window: QWidget, filing: Filing, canvas: Canvas) -> None:
        super().__init__(window)
        self._canvas = canvas
        self.openers: dict[str, Callable[[Path], object]] = {
            ".loop": lambda path: filing.open(str(path)),
            **dict.fromkeys((".csv", ".tsv"), lambda path: self._add(CsvPoints.checked({"file": str(path)}))),
            **dict.fromkeys(documents.SUFFIXES, lambda path: self._add(TextFiles.checked({"file": str(path)}))),
        }
        """By suffix."""
        for widget in (window, canvas.viewport()):
            widget.setAcceptDrops(True)
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in _DRAGS or not isinstance(event, QDropEvent):
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths:
            event.accept()
        if paths and event.type() == QEvent.Type.Drop:
            # Later, since a question asked now would hold up the program that the file came from.
            QTimer.singleShot(0, self, lambda: self._take(paths))
        return bool(paths)

    def _take(self, paths: list[Path]) -> None:
        for path in paths:
            try:
                self._open(path)
            except (LoopwrightError, OSError) as error:
                self.failed.emit(describe_failure(error))

    def _open(self, path: Path) -> None:
        if runs_at(path):
            self.runs_dropped.emit(path)
        elif study := study_at(path.parent if path.name == "study.json" else path):
            self.study_dropped.emit(study)
        elif looks_like_log(path):
            self.log_dropped.emit(path)
        elif path.is_dir():
            # Most files decide, since images may come with a README.
            is_text = [one.suffix.lower() in documents.SUFFIXES for one in path.iterdir()]
            kind, key = (TextFiles, "file") if 2 * sum(is_text) > len(is_text) else (ImageFolder, "folder")
            self._add(kind.checked({key: str(path)}))
        elif opener := self.openers.get(path.suffix.lower()):
            opener(path)
        else:
            raise LoopwrightError(
                f"Cannot use {path.name}. Drop a folder of images, or one of: {' '.join(self.openers)}"
            )

    def _add(self, block: Block) -> None:
        """In the place of the diagram's data, if that is one block of the same sort."""
        scene, offer = self._canvas.diagram_scene, built_in(type(block))._replace(make=lambda: block)
        scene.enter(())
        rivals = [name for name, node in scene.diagram.blocks.items() if can_swap(node.params, block)]
        self._canvas.edits.swap(offer, rivals[0]) if len(rivals) == 1 else self._canvas.add_block(offer)
