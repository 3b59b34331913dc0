"""The main window: lays the panels out and connects them."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSplitter, QVBoxLayout, QWidget

from loopwright.errors import LoopwrightError
from loopwright.optim.blocks.base import Optimizer
from loopwright.simulation.response import Response
from loopwright_app import theme
from loopwright_app.actions import Actions
from loopwright_app.analysis.tools import AnalysisTools
from loopwright_app.canvas.palette import Palette
from loopwright_app.canvas.scene import DiagramScene
from loopwright_app.canvas.view import Canvas
from loopwright_app.document import Document
from loopwright_app.filing import Filing
from loopwright_app.inspector.panel import Inspector
from loopwright_app.language.downloads import ModelDownloads
from loopwright_app.language.frontier import FrontierPanel
from loopwright_app.language.panel import TextPanel
from loopwright_app.language.subject import Subject
from loopwright_app.plots.response import ResponsePanel
from loopwright_app.plots.training import TrainingPanel
from loopwright_app.prediction.tools import PredictionTools
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.panel import RunsPanel
from loopwright_app.runs.session import Session
from loopwright_app.runs.tools import RunTools
from loopwright_app.samples.alpha import AlphaPanel
from loopwright_app.samples.panel import SamplesPanel
from loopwright_app.simulator import Simulator
from loopwright_app.status import StatusBar
from loopwright_app.widgets import Banner, Panel

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
WORKER_DELAY_MS = 1000  # the first plot gets the processor before torch loads


class MainWindow(QMainWindow):
    def __init__(self, source: str | None = None) -> None:
        super().__init__()
        self.setWindowIcon(theme.icon("mdi6.sync", theme.BLUE))
        self.document = Document(self)
        self.library = RunLibrary(self.document)
        self.session = Session(self.document, self.library)
        self.filing = Filing(self, self.document, self.library, self.session)
        self.scene = DiagramScene(self.document)
        self.canvas = Canvas(self.scene)
        self.block_palette = Palette()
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
        self.commands = Actions(self, self.document, self.filing, self.session, self.canvas)
        self.analysis = AnalysisTools(self)
        self.run_tools = RunTools(self)
        self.prediction = PredictionTools(self)
        self._warm_worker = QTimer(self, singleShot=True, interval=WORKER_DELAY_MS)
        self._lay_out()
        self._connect()
        self.filing.open_first(source)

    def _lay_out(self) -> None:
        plots = _split(_DOWN, (self.response, 11), (self.training, 9))
        results = _split(_ACROSS, (plots, 3), (_column(self.samples, self.text), 2))
        work = _split(_DOWN, (self.canvas, 3), (results, 5))
        self.setCentralWidget(_column(self.banner, work))
        self.inspector.body.insertWidget(1, self.downloads)
        self.setStatusBar(self.status)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        lists = _split(_DOWN, (self.block_palette, 3), (self.runs, 2))
        controls = _split(_DOWN, (self.inspector, 3), (_column(self.alpha, self.frontier), 2))
        left = self._dock(Qt.DockWidgetArea.LeftDockWidgetArea, lists)
        right = self._dock(Qt.DockWidgetArea.RightDockWidgetArea, controls)
        self.resizeDocks([left, right], [200, 305], _ACROSS)
        # Text and two frontiers need more room than a grid of pictures and one.
        self._language_shares = {results: (4, 5), work: (2, 5), controls: (3, 4)}
        self._usual_shares = {results: (3, 2), work: (3, 5), controls: (3, 2)}
        self.text.hide()
        self.frontier.hide()

    def _dock(self, area: Qt.DockWidgetArea, panels: QSplitter) -> QDockWidget:
        dock = QDockWidget(panels.findChildren(Panel)[0].accessibleName(), self)
        dock.setTitleBarWidget(QWidget())
        dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setWidget(panels)
        self.addDockWidget(area, dock)
        return dock

    def _connect(self) -> None:
        self.block_palette.picked.connect(self.canvas.add_block)
        self.scene.selectionChanged.connect(self._inspect_selection)
        self.inspector.renamed.connect(self.scene.select)
        self.inspector.download_requested.connect(self.session.download)
        self.session.downloaded.connect(self._show_download)
        self.simulator.responded.connect(self._show_response)
        self.simulator.analysed.connect(self.status.show_analysis)
        self.simulator.failed.connect(self._show_problem)
        for failure in (self.canvas.refused, self.session.failed, self.library.failed, self.filing.failed):
            failure.connect(self.banner.tell)
        for change in (self.document.changed, self.library.changed, self.filing.saved):
            change.connect(self._show_title)
        self.commands.train.triggered.connect(self.banner.hide)
        self.document.opened.connect(self._greet_project)
        self.subject.replaced.connect(self._suit_model)
        self.subject.replaced.connect(self.training.redraw)
        self._warm_worker.timeout.connect(self.session.prepare)

    def _greet_project(self) -> None:
        """Put a gain under the user's hand at once."""
        self.scene.select(*list(self.document.diagram.find(Optimizer))[:1])
        self._inspect_selection()
        self._warm_worker.start()

    def _suit_model(self) -> None:
        is_language = self.subject.is_language
        if is_language != self.samples.isHidden():
            pairs = (self.samples, self.text), (self.alpha, self.frontier)
            for usual, language in pairs:
                (usual if is_language else language).hide()
                (language if is_language else usual).show()
            for splitter, weights in (self._language_shares if is_language else self._usual_shares).items():
                _share(splitter, *weights)

    def _inspect_selection(self) -> None:
        names = self.scene.selected_names()
        self.inspector.inspect(names[0] if len(names) == 1 else None)

    def _show_download(self) -> None:
        self.inspector.rebuild()
        for item in self.scene.blocks.values():
            item.set_look(item.look)
        self.scene.route_wires()

    def _show_response(self, response: Response) -> None:
        self.scene.mark_problem(None)

    def _show_problem(self, error: LoopwrightError) -> None:
        self.scene.mark_problem(error)
        self.status.show_problem(error)

    def _show_title(self) -> None:
        self.setWindowTitle(f"{self.document.name.replace('[*]', '[*][*]')}[*] – Loopwright")
        self.setWindowModified(self.filing.has_unsaved_work)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.filing.may_leave():
            event.ignore()
            return
        self._warm_worker.stop()
        self.scene.blockSignals(True)
        self.text.shut_down()
        for part in (self.prediction, self.analysis, self.run_tools, self.session, self.simulator, self.library):
            part.close()


def _split(direction: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    splitter = QSplitter(direction, childrenCollapsible=False)
    for widget, _ in parts:
        splitter.addWidget(widget)
    _share(splitter, *(weight for _, weight in parts))
    return splitter


def _share(splitter: QSplitter, *weights: int) -> None:
    for index, weight in enumerate(weights):
        splitter.setStretchFactor(index, weight)
    splitter.setSizes([1000 * weight for weight in weights])


def _column(*widgets: QWidget) -> QWidget:
    """Unlike a stack, it keeps no room for those that are hidden."""
    holder = QWidget()
    column = QVBoxLayout(holder)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget, int(not isinstance(widget, Banner)))
    return holder
