"""The designs that are drawn beside the project's: the ten optimizers, and pinned ones."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from loopwright.diagram.block import catalogue
from loopwright.diagram.graph import Diagram
from loopwright.errors import LoopwrightError
from loopwright.optim.blocks.base import Optimizer
from loopwright.simulation.analysis import Analysis, judge
from loopwright.simulation.design import Design
from loopwright.simulation.rivals import KINDS, at_equal_margin, rates, with_optimizer
from loopwright_app import theme
from loopwright_app.analysis.sketch import DASHED, SOLID
from loopwright_app.analysis.view import Clock, Overlay
from loopwright_app.readouts import ABSENT, quantity
from loopwright_app.widgets import tooltip

EQUAL_RATE, EQUAL_MARGIN = "Equal lr", "Equal margin"
MOST_PINS = 4
GLIMPSE_SECONDS = 0.4  # how often a slow comparison shows what it has so far


@dataclass(frozen=True)
class Pin:
    number: int
    diagram: Diagram

    @property
    def name(self) -> str:
        blocks = self.diagram.find(Optimizer).values()
        return " ".join(
            [f"#{self.number}", " + ".join(dict.fromkeys(f"{one.title} {one.lr:.3g}" for one in blocks))]
        ).strip()


@dataclass(frozen=True)
class Compared:
    overlay: Overlay
    analysis: Analysis
    limit: float | None
    trace: Any


def compare(
    design: Design, pins: Sequence[Pin], fairness: str | None, trace: Callable[[Design], object], *, with_glimpses: bool
) -> Iterator[list[Compared] | None]:
    """A pin keeps its diagram, and follows the design's source and plant. One that cannot is left out."""
    found, shown = [], time.monotonic()
    for overlay in _overlays(design, pins, fairness):
        with contextlib.suppress(LoopwrightError):
            found.append(Compared(overlay, judge(overlay.design), overlay.design.limit, trace(overlay.design)))
        if with_glimpses and time.monotonic() > shown + GLIMPSE_SECONDS:
            shown = time.monotonic()
            yield list(found)
        yield None
    yield found


def _overlays(design: Design, pins: Sequence[Pin], fairness: str | None) -> Iterator[Overlay]:
    colours = theme.GREEN, theme.PINK, theme.VIOLET, theme.BLUE
    for pin in pins:
        colour = colours[(pin.number - 1) % len(colours)]
        yield Overlay(pin.name, colour, Qt.PenStyle.DashDotLine, replace(design, diagram=pin.diagram))
    if fairness:
        # Kin share a colour, and the second of each pair is dashed: it often lies on the first.
        families = theme.BLUE, theme.PINK, theme.GREEN, theme.ORANGE, theme.VIOLET
        for index, kind in enumerate(KINDS):
            rival = (at_equal_margin if fairness == EQUAL_MARGIN else with_optimizer)(design, kind)
            yield Overlay(catalogue()[kind].title, families[index // 2], (SOLID, DASHED)[index % 2], rival)


class OverlayTable(QTreeWidget):
    """Their figures side by side. Unticking one hides its curve."""

    hidden_changed = Signal()
    adopted = Signal(Overlay)
    removed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setAccessibleName("Compared designs")
        self.setHeaderLabels(["", "Rate", "Margin", "Overshoot", "Settling"])
        for column, width in enumerate((115, 56, 62, 66, 70)):
            self.setColumnWidth(column, width)
        self.setFont(theme.small_font())
        self.setFixedWidth(380)
        self.hidden_names: set[str] = set()
        self._overlays: list[Overlay] = []
        self.itemChanged.connect(self._take_tick)
        self.itemActivated.connect(lambda item: self.adopted.emit(self._overlays[self.indexOfTopLevelItem(item)]))

    def show_rows(self, rows: Sequence[Compared]) -> None:
        self._overlays = [row.overlay for row in rows]
        with QSignalBlocker(self):
            if len(rows) != self.topLevelItemCount():
                self.clear()
                self.addTopLevelItems([QTreeWidgetItem() for _ in rows])
            for index, row in enumerate(rows):
                item, name = self.topLevelItem(index), row.overlay.name
                found = row.overlay.design.outlook or row.analysis
                assert item is not None
                for column, text in enumerate([name, *_cells(row)]):
                    item.setText(column, text)
                item.setToolTip(0, tooltip(f"{name}: {found.verdict}.\nDouble-click to use it."))
                item.setForeground(0, QColor(row.overlay.key[1]))
                item.setCheckState(0, Qt.CheckState.Unchecked if name in self.hidden_names else Qt.CheckState.Checked)

    def _take_tick(self, item: QTreeWidgetItem) -> None:
        is_shown = item.checkState(0) == Qt.CheckState.Checked
        (self.hidden_names.discard if is_shown else self.hidden_names.add)(item.text(0))
        self.hidden_changed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and (item := self.currentItem()):
            self.removed.emit(item.text(0))
        else:
            super().keyPressEvent(event)


def _cells(row: Compared) -> list[str]:
    design, found = row.overlay.design, row.analysis
    rate = next(iter(rates(design.diagram).values()), None) if design.loop.error_row is not None else None
    settling = found.figures.settling_seconds
    stability = design.outlook.stability if design.outlook else found.stability
    return [
        ABSENT if rate is None else f"{rate:.2g}",
        quantity(row.limit, "×"),
        quantity(found.figures.overshoot_percent, "%"),
        Clock.of(design).duration(settling) if settling is not None or stability == "stable" else stability,
    ]
