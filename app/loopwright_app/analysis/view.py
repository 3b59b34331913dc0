"""What every view of the response panel is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from loopwright.diagram.netlist import STEP_SECONDS
from loopwright.simulation.design import Design
from loopwright.simulation.rivals import rates
from loopwright_app import theme
from loopwright_app.analysis.sketch import SOLID, Sketch
from loopwright_app.document import Document
from loopwright_app.plots.plot import Key
from loopwright_app.readouts import ABSENT, Readout, quantity
from loopwright_app.widgets import Dropdown, Readouts

T = TypeVar("T")


@dataclass(frozen=True)
class Clock:
    """A textbook plant keeps time in seconds, and a measured one in training steps."""

    step: float
    unit: str
    per: str

    @classmethod
    def of(cls, design: Design) -> "Clock":
        return cls(design.step, "steps", "step") if design.plant else cls(design.step, "s", "s")

    def time(self, seconds: Any) -> Any:
        return seconds * (self.step / STEP_SECONDS)

    def duration(self, seconds: float | None) -> str:
        if seconds is None or self.unit == "s":
            return quantity(seconds, self.unit)
        steps = max(round(self.time(seconds)), 1)
        return quantity(steps, "step" if steps == 1 else "steps")

    def frequency(self, angle: float | None) -> str:
        return ABSENT if angle is None else f"{angle / self.step:.3g} rad/{self.per}"


@dataclass(frozen=True)
class Overlay:
    """Another design, drawn beside the project's."""

    name: str
    colour: str
    style: Qt.PenStyle
    design: Design

    @property
    def key(self) -> Key:
        return self.name, theme.current(self.colour), self.style


class View(QWidget, Generic[T]):
    """`tracer` works out what to draw, on any thread, and `draw` draws it."""

    changed = Signal()
    """An option is new, so that what was traced no longer holds."""
    purpose: ClassVar[str]
    compares: ClassVar[bool] = True
    is_linear: ClassVar[bool] = True

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.plots: list[Sketch] = []
        self.readouts = Readouts()
        self.options = QWidget()
        self.option_row = QHBoxLayout(self.options)
        self.column = QVBoxLayout(self)
        for layout in (self.option_row, self.column):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(4)
        self.column.addWidget(self.readouts)
        self._shown: tuple[Design, T, Sequence[tuple[Overlay, T]]] | None = None

    def add_plot(self, name: str, x_name: str = "", y_name: str = "") -> Sketch:
        plot = Sketch(name, x_name, y_name)
        plot.moved.connect(self.redraw)
        plot.resized.connect(self.redraw)
        self.column.insertWidget(len(self.plots), plot, 1)
        self.plots.append(plot)
        return plot

    def suit(self, design: Design) -> None:
        """Offer the options that this design has."""

    def tracer(self) -> Callable[[Design], T]:
        raise NotImplementedError

    def draw(self, design: Design, own: T, others: Sequence[tuple[Overlay, T]]) -> None:
        raise NotImplementedError

    def present(self, design: Design, own: T, others: Sequence[tuple[Overlay, T]]) -> None:
        if self._shown and self._shown[0].loop.measured != design.loop.measured:
            self.refit()
        self._shown = design, own, others
        self.draw(design, own, others)

    def redraw(self) -> None:
        if self._shown:
            self.draw(*self._shown)

    def refit(self) -> None:
        for plot in self.plots:
            plot.refit()

    def renew(self, *_: object) -> None:
        self.refit()
        self.changed.emit()

    def say(self, message: str) -> None:
        self._shown = None
        for index, plot in enumerate(self.plots):
            plot.say(" " if index else message)
        self.readouts.show_readouts([Readout(name, ABSENT, message) for name in self.readouts.texts()])

    @property
    def is_busy(self) -> bool:
        return False

    def rest(self) -> None:
        """Another view has taken its place."""

    def shut_down(self) -> None:
        """End its work in the background."""

    def rate_scaler(self) -> Callable[[float, Hashable], None] | None:
        """Sets every learning rate to a multiple of what it is now, if the loop has such rates."""
        document, before = self.document, rates(self.document.diagram)

        def scale(factor: float, gesture: Hashable) -> None:
            values = {key: float(f"{rate * factor:.3g}") if factor != 1 else rate for key, rate in before.items()}
            document.edit("Scale the learning rates", document.project.with_values(values), gesture)

        return scale if before else None


def own_colour(others: Sequence[object]) -> str:
    return theme.TEXT if len(others) > 4 else theme.ORANGE


def legend_of(name: str, others: Sequence[tuple[Overlay, object]]) -> list[Key]:
    return [(name, own_colour(others), SOLID), *(overlay.key for overlay, _ in others)]


def offer(box: Dropdown, choices: Sequence[str], fallback: int = 0) -> None:
    """New choices, among which the present one stays if it can."""
    if list(choices) != [box.itemText(index) for index in range(box.count())]:
        chosen = box.currentText()
        with QSignalBlocker(box):
            box.clear()
            box.addItems(choices)
            box.setCurrentIndex(choices.index(chosen) if chosen in choices else fallback)
