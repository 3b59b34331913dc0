"""Keeps the response and its analysis in step with the project."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.diagram.graph import Diagram
from loopwright.errors import LoopwrightError
from loopwright.plant.measured import MeasuredPlant, Outlook
from loopwright.project.project import Project
from loopwright.simulation.analysis import Analysis, judge
from loopwright.simulation.design import Design
from loopwright.simulation.response import Response
from loopwright.simulation.warm_up import load_kernel, load_libraries
from loopwright_app.document import Document

ANALYSIS_PAUSE_MS = 120


class Prospect(NamedTuple):
    plant: MeasuredPlant
    diagram: Diagram
    """The outlook's factors apply to its learning rates."""
    outlook: Outlook


class Simulator(QObject):
    """The curve follows every edit at once. Poles, margins and the outlook follow from a thread."""

    responded = Signal(Response)
    analysed = Signal(Analysis)
    failed = Signal(LoopwrightError)
    _kernel_loaded = Signal()
    _analysis_ended = Signal(Future)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._thread = ThreadPoolExecutor(1)
        self._ready = self._stale = self._analysing = False
        self.design: Design | None = None
        """The project's loop, unless it has a fault or is not yet simulated."""
        self.prospect: Prospect | None = None
        """What the measured plant made of the diagram at the latest analysis, whichever plant is on show."""
        self.prefers_measured: bool | None = None
        """The user's choice of plant. Until there is one, a new measured plant shows if its response can be trusted."""
        self._trusts_measured = False
        self._pause = QTimer(self, singleShot=True, interval=ANALYSIS_PAUSE_MS)
        self._pause.timeout.connect(self._analyse)
        self._kernel_loaded.connect(self._begin)
        self._analysis_ended.connect(self._take_analysis)
        document.changed.connect(self._follow)
        document.plant_changed.connect(self._take_plant)

    def start(self) -> None:
        self._thread.submit(load_kernel).add_done_callback(lambda _: self._kernel_loaded.emit())

    @property
    def is_current(self) -> bool:
        return self._ready and not (self._stale or self._analysing)

    def prefer_measured(self, measured: bool | None) -> None:
        """Which plant to close the loop around, once there is a measured one."""
        self.prefers_measured = measured
        self._simulate()

    def close(self) -> None:
        self._pause.stop()
        self.blockSignals(True)
        self._stale, self.design = False, None
        self._thread.shutdown(cancel_futures=True)

    def _begin(self) -> None:
        if not self.signalsBlocked():
            self._ready = True
            self._simulate()
            self._thread.submit(load_libraries)

    def _follow(self, before: Project, after: Project) -> None:
        if (before.diagram, before.simulation) != (after.diagram, after.simulation):
            self._simulate()

    def _take_plant(self) -> None:
        plant, self._trusts_measured = self._document.plant, False
        with contextlib.suppress(LoopwrightError):  # `_simulate` reports it
            self._trusts_measured = plant is not None and plant.outlook(self._document.diagram).reliable
        self._simulate()

    def _simulate(self) -> None:
        if not self._ready or self.signalsBlocked():
            return
        project = self._document.project
        is_measured = self._trusts_measured if self.prefers_measured is None else self.prefers_measured
        design = Design(project.diagram, project.simulation, self._document.plant if is_measured else None)
        try:
            response = design.response
        except LoopwrightError as error:
            self._stale, self.design = False, None
            self.failed.emit(error)
            return
        self._stale, self.design = True, design
        self.responded.emit(response)
        if not self._pause.isActive():
            self._analyse()

    def _analyse(self) -> None:
        if self.design and self._stale and not self._analysing:
            self._stale, self._analysing = False, True
            self._thread.submit(_judge, self.design, self._document.plant).add_done_callback(self._analysis_ended.emit)

    def _take_analysis(self, done: Future[tuple[Analysis, Prospect | None]]) -> None:
        self._analysing = False
        if self.design:
            self._pause.start()
            analysis, prospect = done.result()
            self.prospect = prospect if prospect and prospect.plant is self._document.plant else None
            self.analysed.emit(analysis)


def _judge(design: Design, plant: MeasuredPlant | None) -> tuple[Analysis, Prospect | None]:
    prospect = None
    with contextlib.suppress(LoopwrightError):  # `_simulate` reports a fault in the diagram
        prospect = Prospect(plant, design.diagram, design.outlook or plant.outlook(design.diagram)) if plant else None
    return judge(design), prospect
