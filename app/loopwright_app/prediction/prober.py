"""Keeps the document's measured plant in step with its model and data."""

from collections.abc import Hashable
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from loopwright.plant.measured import MeasuredPlant
from loopwright.project.probed import network_of, wiring_of
from loopwright.project.run import Run
from loopwright_app.document import Document
from loopwright_app.jobs import Event, Job, Line
from loopwright_app.runs.session import Session, State

QUIET_MS = 700  # a model's slider may still be moving


class Prober(QObject):
    failed = Signal(str)

    def __init__(self, document: Document, session: Session, line: Line) -> None:
        super().__init__(document)
        self._document, self._session = document, session
        self.job = Job("probe", line)
        self._network: Hashable = None
        self._asked_wiring: Hashable = None
        self._checkpoint: tuple[Run, int] | None = None
        self._works_unasked = self._was_asked = False
        self.where = ""
        """Where the document's plant was measured, in words."""
        self._quiet = QTimer(self, singleShot=True, interval=QUIET_MS)
        self._quiet.timeout.connect(self._probe_unasked)
        self.job.answered.connect(self._take)
        self.job.ended.connect(self._end)
        document.changed.connect(self._follow)
        document.opened.connect(self._forget)
        session.state_changed.connect(self._follow_session)

    def work_unasked(self) -> None:
        self._works_unasked = True
        self._quiet.start()

    def request(self) -> dict[str, Any]:
        """The present diagram, around the weights that the plant stands for."""
        place = {"run": str(self._checkpoint[0].folder.path), "step": self._checkpoint[1]} if self._checkpoint else {}
        return {"project": self._document.project.model_dump(mode="json"), "device": self._session.device, **place}

    def probe(self, checkpoint: tuple[Run, int] | None = None) -> None:
        if checkpoint and network_of(checkpoint[0].project) != network_of(self._document.project):
            self.failed.emit("That run trained another model, or on other data, than the diagram holds now.")
            return
        self._checkpoint, self._was_asked = checkpoint, True
        self._ask()

    def close(self) -> None:
        self._works_unasked = False
        self._quiet.stop()

    def _ask(self) -> None:
        self._asked_wiring = wiring_of(self._document.project)
        self.job.cancel()
        self.job.ask(**self.request())

    def _probe_unasked(self) -> None:
        is_due = self._network and self._asked_wiring != wiring_of(self._document.project)
        if is_due and self._works_unasked and self._session.state is State.IDLE:
            self._was_asked = False
            self._ask()

    def _follow(self) -> None:
        project = self._document.project
        network = (found := network_of(project)) and (found, project.training.seed)
        if network != self._network:
            self._network = network
            self._forget()
        self._quiet.start()

    def _forget(self) -> None:
        self.job.cancel()
        self._asked_wiring = self._checkpoint = None
        if self._document.plant:
            self._document.plant = None
            self._document.plant_changed.emit()

    def _follow_session(self) -> None:
        self.work_on() if self._session.state is State.IDLE else self.give_way()

    def give_way(self) -> None:
        """Other work needs the processor more than a probe that nobody asked for."""
        self._quiet.stop()
        if self.job.is_busy and not self._was_asked:
            self.job.cancel()
            self._asked_wiring = None

    def work_on(self) -> None:
        self._quiet.start()

    def _take(self, events: list[Event]) -> None:
        plant = self._document.plant = MeasuredPlant.from_json(events[-1]["result"])
        self.where = f"at step {plant.reduction.step:,}" if plant.reduction.step else "untrained"
        self._document.plant_changed.emit()

    def _end(self, error: str) -> None:
        if error:
            self._checkpoint = None
            if self._was_asked:  # otherwise the diagram is half wired, which the canvas shows already
                self.failed.emit(error)
