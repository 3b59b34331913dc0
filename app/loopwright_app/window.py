"""The main window: makes the panels and connects them."""

import functools

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QPaintEvent
from PySide6.QtWidgets import QMainWindow

from loopwright.optim.blocks.base import Optimizer
from loopwright_app.about import app_icon
from loopwright_app.actions import Actions
from loopwright_app.analysis.tools import AnalysisTools
from loopwright_app.arrangement import Arrangement
from loopwright_app.banner import Banner
from loopwright_app.canvas.palette import Palette
from loopwright_app.canvas.scene import DiagramScene
from loopwright_app.canvas.states import BlockStates
from loopwright_app.canvas.view import Canvas
from loopwright_app.custom.tools import ModelFileNotice
from loopwright_app.document import Document
from loopwright_app.dropping import FileDrops
from loopwright_app.enlarging import Enlarger
from loopwright_app.filing import Filing
from loopwright_app.inspector.panel import Inspector
from loopwright_app.language.downloads import ModelDownloads
from loopwright_app.language.frontier import FrontierPanel
from loopwright_app.language.panel import TextPanel
from loopwright_app.language.subject import Subject
from loopwright_app.logs.tools import LogTools
from loopwright_app.plots.response import ResponsePanel
from loopwright_app.plots.training import TrainingPanel
from loopwright_app.prediction.tools import PredictionTools
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.panel import RunsPanel
from loopwright_app.runs.session import Session, State
from loopwright_app.runs.tools import RunTools
from loopwright_app.samples.alpha import AlphaPanel
from loopwright_app.samples.panel import SamplesPanel
from loopwright_app.scripts import ScriptTools
from loopwright_app.setup.tools import SetupTools
from loopwright_app.simulator import Simulator
from loopwright_app.status import StatusBar
from loopwright_app.studies.session import StudySession
from loopwright_app.studies.tools import StudyTools

WORKER_DELAY_MS = 1000  # the first plot gets the processor before torch loads


class MainWindow(QMainWindow):
    def __init__(self, source: str | None = None) -> None:
        super().__init__()
        self.setWindowIcon(app_icon())
        self.document = Document(self)
        self.library = RunLibrary(self.document)
        self.session = Session(self.document, self.library)
        self.study_session = StudySession(self, self.document, self.library)
        self.filing = Filing(self, self.document, self.library, self.session, self.study_session)
        self.scene = DiagramScene(self.document)
        self.block_palette = Palette()
        self.canvas = Canvas(self.scene, self.block_palette)
        self.runs = RunsPanel(self.library, self.session)
        self.inspector = Inspector(self.document)
        self.simulator = Simulator(self.document)
        self.response = ResponsePanel(self.document, self.simulator)
        self.training = TrainingPanel(self.library)
        self.samples = SamplesPanel(self.document, self.library)
        self.alpha = AlphaPanel(self.document, self.library)
        self.subject = Subject(self.document, self.library, self.session)
        self.text = TextPanel(self.document, self.library, self.subject)
        self.frontier = FrontierPanel(self.document, self.library, self.subject)
        self.downloads = ModelDownloads(self.document, self.session)
        self.banner, self.status = Banner(), StatusBar(self.session)
        self.block_states = BlockStates(self.scene, self.simulator, self.session, self.library)
        self.enlarger, self.drops = Enlarger(self), FileDrops(self, self.filing, self.canvas)
        self.commands = Actions(self)
        self.analysis = AnalysisTools(self)
        self.run_tools = RunTools(self)
        self.prediction = PredictionTools(self)
        self.studies = StudyTools(self)
        self.logs = LogTools(self)
        self.model_file = ModelFileNotice(self)
        self.scripts = ScriptTools(self)
        self.drops.runs_dropped.connect(self.library.follow_folder)
        self.setup = SetupTools(self)
        self._warm_worker = QTimer(self, singleShot=True, interval=WORKER_DELAY_MS)
        self._first_paint = QTimer(self, singleShot=True)
        self._was_painted = False
        self.inspector.body.insertWidget(1, self.downloads)
        self.setStatusBar(self.status)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.arrangement = Arrangement(self)
        self._connect()
        self.filing.open_first(source)
        self.canvas.setFocus()

    def _connect(self) -> None:
        self.block_palette.picked.connect(self.canvas.add_block)
        self.scene.selectionChanged.connect(self._inspect_selection)
        self.scene.entered.connect(self._inspect_selection)
        self.inspector.renamed.connect(self._select_renamed)
        self.commands.editing.rename_requested.connect(self.enlarger.restore)
        self.commands.editing.rename_requested.connect(self.inspector.begin_renaming)
        self.inspector.download_requested.connect(self.session.download)
        self.session.downloaded.connect(self.inspector.take_download)
        self.session.state_changed.connect(self._follow_session)
        self.session.downloaded.connect(self.scene.refresh)
        self.simulator.failed.connect(self.status.show_problem)
        for part in (self.session, self.library, self.filing, self.drops, self.prediction.prober):
            part.failed.connect(self._tell)
        self.filing.noticed.connect(functools.partial(self.banner.tell, is_notice=True))
        for change in (self.filing.saved, self.document.opened):
            change.connect(self.banner.drop_notice)
        self.canvas.edits.refused.connect(self._tell)
        for change in (self.document.changed, self.library.changed, self.filing.saved):
            change.connect(self._show_title)
        self.commands.train.triggered.connect(self.banner.hide)
        self.document.opened.connect(self._greet_project)
        self.subject.replaced.connect(self._suit_model)
        self.subject.replaced.connect(self.training.redraw)
        self._warm_worker.timeout.connect(self.session.prepare)
        self._warm_worker.timeout.connect(self.prediction.prober.work_unasked)
        self._first_paint.timeout.connect(self.simulator.start)

    def paintEvent(self, event: QPaintEvent) -> None:
        """The simulator loads on a thread. Begun any sooner, it would hold up the window for the interpreter's lock."""
        super().paintEvent(event)
        if not self._was_painted:
            self._was_painted = True
            self._first_paint.start()

    def _greet_project(self) -> None:
        """Put a gain under the user's hand at once."""
        self.scene.select(*list(self.document.diagram.find(Optimizer))[:1])
        self._inspect_selection()
        self._warm_worker.start()

    def _follow_session(self) -> None:
        is_downloading = self.session.state is State.DOWNLOADING
        self.inspector.show_downloading(is_downloading)
        if is_downloading:
            self.banner.hide()  # it may tell of the last attempt

    def _suit_model(self) -> None:
        self.arrangement.suit_model(self.subject.is_language)

    def _inspect_selection(self) -> None:
        self.inspector.inspect(self.scene.inspected())

    def _select_renamed(self, name: str) -> None:
        *path, own = name.split(".")
        self.scene.enter(tuple(path))
        self.scene.select(own)

    def _tell(self, message: str) -> None:
        self.banner.tell(message)
        if not self.banner.isVisible():  # a panel at the side has the whole window
            self.enlarger.restore()

    def _show_title(self) -> None:
        self.setWindowTitle(f"{self.document.name.replace('[*]', '[*][*]')}[*] – Loopwright")
        if self.isWindowModified() != self.filing.has_unsaved_work:  # Qt would tell the desktop at every edit
            self.setWindowModified(not self.isWindowModified())

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.filing.may_leave():
            event.ignore()
            return
        self.filing.recovery.close()
        self.arrangement.remember()
        self._first_paint.stop()
        self._warm_worker.stop()
        self.scene.blockSignals(True)
        self.document.history.blockSignals(True)
        self.text.shut_down()
        self.setup.close()
        self.studies.close()
        for part in (self.prediction, self.analysis, self.run_tools, self.session, self.simulator, self.library):
            part.close()
