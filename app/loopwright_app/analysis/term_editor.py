"""The seven membership functions of one variable, to be dragged."""

from collections.abc import Hashable, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from loopwright.fuzzy.rules import TERMS
from loopwright.fuzzy.system import INPUTS, NAMES, FuzzySettings
from loopwright.fuzzy.terms import Term
from loopwright_app import theme
from loopwright_app.analysis.sketch import REACH, Drag, Sketch
from loopwright_app.widgets import Dropdown, Tabs, label, tooltip

KINDS = {
    "trimf": "triangle",
    "trapmf": "trapezoid",
    "gaussmf": "Gaussian",
    "gbellmf": "bell",
    "pimf": "Π curve",
    "zmf": "Z curve",
    "smf": "S curve",
    "sigmf": "sigmoid",
}
EDGE, NUDGE, MIDDLE = 1.4, 0.02, len(TERMS) // 2
_HELP = (
    "Drag a curve to move it, and its dots to shape it. Only the part between the dashed lines counts.\n"
    "Keys: up and down choose a term, left and right move it, and with Shift they change its width."
)


def term_colour(index: int) -> str:
    return theme.BLUE if index < MIDDLE else theme.ORANGE if index > MIDDLE else theme.MUTED


class TermEditor(QWidget):
    proposed = Signal(object, object)
    """Parameters of the block, and the gesture that they are part of."""

    def __init__(self, variables: Sequence[str]) -> None:
        super().__init__()
        self._variables = {NAMES[variable]: variable for variable in variables}
        self._system, self.mirrors = FuzzySettings(), True
        self.index = MIDDLE + 1
        self.tabs, self.kinds, self._chosen = (
            Tabs(list(self._variables)),
            Dropdown("Shape", list(KINDS.values())),
            label(),
        )
        self.plot = Sketch(f"Terms of {', '.join(self._variables)}", "")
        self.plot.setToolTip(tooltip(_HELP))
        self.plot.setMouseEnabled(False, False)
        self.plot.take_hold = self._take_hold
        self.plot.installEventFilter(self)
        self.kinds.setToolTip(tooltip("The shape of the chosen term."))
        self.kinds.activated.connect(lambda place: self._propose(self._term.reshaped(list(KINDS)[place])))
        self.tabs.chosen.connect(self._draw)
        row, column = QHBoxLayout(), QVBoxLayout(self)
        row.addWidget(self.tabs if len(variables) > 1 else label(f"Terms of {variables[0]}", "heading"))
        row.addStretch()
        row.addWidget(self._chosen)
        row.addWidget(self.kinds)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addLayout(row)
        column.addWidget(self.plot, 1)

    @property
    def variable(self) -> str:
        return self._variables[self.tabs.current()]

    @property
    def _term(self) -> Term:
        return self._system.terms(self.variable)[self.index]

    @property
    def _scale(self) -> float:
        return self._system.phi if self.variable in INPUTS else 1.0

    @property
    def _is_mirrored(self) -> bool:
        return self.mirrors and self.variable in INPUTS

    def show_system(self, system: FuzzySettings) -> None:
        self._system = system
        self._draw()

    def _draw(self) -> None:
        plot, scale = self.plot, self._scale
        self._chosen.setText(TERMS[self.index])
        self.kinds.setCurrentText(KINDS[self._term.kind])
        plot.y_name = f"degree, by {NAMES[self.variable]}" + " in RMS" * (self.variable in INPUTS)
        plot.fit((-EDGE * scale, EDGE * scale), (-0.08, 1.25))
        with plot.drawing():
            for side in (-1, 1):
                plot.rule(side, side * scale, theme.FAINT, upright=True)
            for index, term in enumerate(self._system.terms(self.variable)):
                points, colour = _points(term), theme.TEXT if index == self.index else term_colour(index)
                plot.curve(TERMS[index], points * scale, term.degrees(points), colour, width=1 + (index == self.index))
                plot.note(("name", index), term.middle * scale, 1, TERMS[index], (0.5, 1), colour)
            places, degrees = self._handles()
            plot.dots("handles", places * scale, degrees, theme.TEXT, size=10)

    def _handles(self) -> np.ndarray:
        """One that lies beyond the plot waits at its edge."""
        return np.transpose(self._term.handles()).clip(-EDGE + 0.03, EDGE - 0.03)

    def _take_hold(self, x: float, y: float) -> Drag | None:
        self.plot.setFocus()
        scale, terms = self._scale, self._system.terms(self.variable)
        places, degrees = self._handles()
        far = self.plot.pixels(places * scale, degrees, x, y)
        handle = int(far.argmin()) if far.min() <= REACH else None
        if handle is None:
            distances = [self.plot.pixels(_points(one) * scale, _raised(one), x, y).min() for one in terms]
            if min(distances) > 2 * REACH:
                return None
            self.index = int(np.argmin(distances))
            self._draw()
        term = self._term

        def drag(place: float, _: float, gesture: Hashable) -> None:
            if handle is None:
                self._propose(_shifted(term, round((place - x) / scale, 3)), gesture)
            else:
                target = round(min(max(places[handle] + (place - x) / scale, -EDGE), EDGE), 3)
                self._propose(term if place == x else self._shaped(term, handle, target), gesture)

        return drag

    def _shaped(self, term: Term, handle: int, place: float) -> Term:
        if not (self._is_mirrored and self.index == MIDDLE):
            return term.with_handle(handle, place)
        opposite = len(term.handles()) - 1 - handle
        if opposite == handle:
            return term
        side = np.sign(handle - opposite)
        place = term.with_handle(handle, side * max(side * place, NUDGE / 2)).handles()[handle][0]
        return term.with_handle(handle, place).with_handle(opposite, -place)

    def _propose(self, term: Term, gesture: Hashable = None) -> None:
        if term != self._term:
            self.proposed.emit(self._system.with_term(self.variable, self.index, term, self._is_mirrored), gesture)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        key, term = Qt.Key(event.key()), self._term
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.index = (self.index + (1 if key == Qt.Key.Key_Up else -1)) % len(TERMS)
            self._draw()
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            way = 1 if key == Qt.Key.Key_Right else -1
            if not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._propose(_shifted(term, way * NUDGE))
            elif NUDGE < 1.1**way * np.ptp(np.transpose(term.handles())[0]) < 100:
                self._propose(term.mapped(1.1**way, term.middle * (1 - 1.1**way)))
        else:
            return False
        return True


def _shifted(term: Term, shift: float) -> Term:
    """No further than the edge of the plot, where it could not be reached again."""
    return term.mapped(1, min(max(term.middle + shift, -EDGE), EDGE) - term.middle) if shift else term


def _points(term: Term) -> np.ndarray:
    corners = [place + side for place, _ in term.handles() for side in (-1e-9, 0, 1e-9) if abs(place) < EDGE]
    return np.union1d(np.linspace(-EDGE, EDGE, 141), corners)


def _raised(term: Term) -> np.ndarray:
    """Without the stretch along the floor, which all terms share."""
    degrees = term.degrees(_points(term))
    return np.where(degrees > 0.02, degrees, np.nan)
