"""Stability over any two parameters. A click sets both."""

import dataclasses
from collections.abc import Callable, Container, Hashable, Sequence

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QSizePolicy, QToolButton

from loopwright.diagram.plant import Plant
from loopwright.errors import LoopwrightError
from loopwright.project.project import Project
from loopwright.simulation.analysis import Stability
from loopwright.simulation.axes import Axis, axes_of
from loopwright.simulation.design import Design
from loopwright.simulation.stability_map import VERDICTS, StabilityMap, stability_map
from loopwright_app import theme
from loopwright_app.analysis.background import Background
from loopwright_app.analysis.sketch import SOLID
from loopwright_app.analysis.view import Overlay, View, offer
from loopwright_app.document import Document
from loopwright_app.readouts import quantity
from loopwright_app.widgets import Dropdown, label, tooltip

SHADES = 10
"""Stable cells are shaded by half decades of the slowest pole's decay, from 10⁻⁵ a step to 1."""


class MapView(View[None]):
    purpose = (
        "Stability over two parameters. The stronger the blue, the sooner the loop settles. "
        "Click to set both, and scroll to map a smaller range."
    )
    compares = is_linear = False

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.plot = self.add_plot("Stability map")
        self.plot.take_hold = lambda x, y: self._set
        self.plot.describe = self._describe
        self.readouts.hide()
        self.boxes = Dropdown("Across"), Dropdown("Up")
        self._axes: dict[str, Axis] = {}
        self.map: StabilityMap | None = None
        self._values = np.zeros((1, 1))
        self._asked: object = None
        self._progress, self.stop = QProgressBar(maximum=100, textVisible=False), QToolButton()
        self._progress.setAccessibleName("Refining the map")
        self.stop.setIcon(theme.icon("mdi6.stop", theme.MUTED))
        self.stop.setAccessibleName("Stop refining")
        self.stop.setToolTip(tooltip("Stop refining the map."))
        self.stop.setObjectName("corner")
        self.stop.clicked.connect(self._stop)
        self._progress.setFixedWidth(50)
        row = QHBoxLayout()
        for name, box in zip("xy", self.boxes, strict=True):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            box.setMaximumWidth(260)
            box.activated.connect(self.renew)
            row.addWidget(label(name, "muted"))
            row.addWidget(box, 100)
        row.addStretch(1)
        for widget in (self._progress, self.stop):
            policy = widget.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            widget.setSizePolicy(policy)
            row.addWidget(widget)
        self.column.addLayout(row)
        self._show_progress(1)
        self._background = Background(self)
        self._background.found.connect(self._take_map)

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self._axes[self.boxes[0].currentText()], self._axes[self.boxes[1].currentText()]

    @property
    def is_busy(self) -> bool:
        return self._background.is_busy

    def suit(self, design: Design) -> None:
        axes = axes_of(dict(self.document.project.sections()))
        if len(axes) < 2:
            raise LoopwrightError("A map needs two parameters. Add an optimizer, or another controller block.")
        self._axes = {axis.name: axis for axis in axes}
        plants = design.diagram.find(Plant)
        # The learning rates of a game's two players, or else the rate and what follows it.
        ranks = sorted(range(len(axes)), key=lambda index: _rank(axes[index], plants))
        for box, index in zip(self.boxes, ranks, strict=False):
            offer(box, list(self._axes), index)

    def tracer(self) -> Callable[[Design], None]:
        return lambda _: None

    def draw(self, design: Design, own: None, others: Sequence[tuple[Overlay, None]]) -> None:
        plot, (x, y), project = self.plot, self.axes, self.document.project
        if set(x.keys) <= set(y.keys) or set(y.keys) <= set(x.keys):
            self.rest()
            plot.say("Choose two different parameters.")
            return
        plot.x_name, plot.y_name = x.name, y.name
        if plot.log_axes != (x.log, y.log):
            plot.setLogMode(x=x.log, y=y.log)
        plot.fit((x.place(x.low), x.place(x.high)), plot.above_name(y.place(y.low), y.place(y.high)))
        values = project.values()
        self._request(design, project, {key: value for key, value in values.items() if key not in x.keys + y.keys})
        legend = [("stable", theme.BLUE, SOLID), ("marginal", theme.YELLOW, SOLID), ("unstable", theme.RED, SOLID)]
        with plot.drawing(legend):
            if found := self.map:
                (left, right), (low, high) = ([one.place(one.low), one.place(one.high)] for one in (found.x, found.y))
                plot.picture(
                    self._values, QRectF(left, low, right - left, high - low), _colours(), (-SHADES - 0.5, 2.5)
                )
            # Blocks that share an axis may differ on it, and then each has its own dot.
            count = max(len(x.keys), len(y.keys))
            places = (
                [np.nan if values[key] is None else axis.place(values[key]) for key in axis.keys] for axis in (x, y)
            )
            across, up = (np.resize(one, count) for one in places)
            plot.dots("here", across, up, theme.TEXT, size=12)

    def _request(self, design: Design, project: Project, fixed: dict[str, object]) -> None:
        """The map does not depend on its own two parameters, so a click leaves it as it is."""
        x, y = self.axes
        if self.plot.is_held:
            x, y = map(_within, (x, y), self.plot.viewRange())
        wiring = project.diagram.sources(), {name: node.type for name, node in project.diagram.blocks.items()}
        if (asked := (x, y, design.plant, wiring, fixed)) == self._asked:
            return
        if self.map and (self.map.x.keys, self.map.y.keys) != (x.keys, y.keys):
            self.rest()
        self._asked, settings = asked, design.clean.settings

        def design_at(across: float, up: float) -> Design:
            return Design(project.with_values(_assigned(x, y, across, up)).diagram, settings, design.plant)

        self._background.request(lambda: stability_map(design_at, x, y))

    def _take_map(self, found: StabilityMap) -> None:
        if self._shown and (found.x.keys, found.y.keys) == tuple(axis.keys for axis in self.axes):
            with np.errstate(all="ignore"):
                shades = np.nan_to_num(np.ceil(2 * np.log10(-found.growths)) + SHADES, nan=0.7 * SHADES).clip(1, SHADES)
            stable = found.verdicts == VERDICTS.index(Stability.STABLE)
            self.map, self._values = found, np.where(stable, -shades, found.verdicts - 1.0)
            verdicts = np.array([str(verdict or "refused") for verdict in VERDICTS])[found.verdicts]
            self.plot.cells = {"verdict": verdicts, "growth per step": found.growths}
            self._show_progress(found.done)
            self.redraw()

    def _show_progress(self, done: float) -> None:
        self._progress.setValue(round(100 * done))
        for widget in (self._progress, self.stop):
            widget.setVisible(done < 1)

    def _set(self, across: float, up: float, gesture: Hashable) -> None:
        x, y = self.axes
        try:
            project = self.document.project.with_values(_assigned(x, y, x.value(across), y.value(up)))
        except LoopwrightError:
            return  # the map is blank there, and its tooltip says why
        self.document.edit(f"Set {x.name} and {y.name}", project, gesture)

    def _describe(self, across: float, up: float) -> str:
        if not self.map:
            return ""
        (x, y), (verdict, growth) = self.axes, self.map.at(across, up)
        said = verdict.capitalize() if verdict else "A block refuses these values"
        if (verdict is Stability.STABLE and growth < 0) or (verdict is Stability.UNSTABLE and growth > 0):
            said += f": {'halves' if growth < 0 else 'doubles'} in {quantity(np.log(2) / abs(growth), 'steps')}"
            said += ", as linearised" * bool(self._shown and self._shown[0].is_linearised)
        return f"{x.name} {x.value(across):g}\n{y.name} {y.value(up):g}\n{said}."

    def _stop(self) -> None:
        self._background.cancel()
        self._show_progress(1)

    def rest(self) -> None:
        self._stop()
        self.map = self._asked = None

    def say(self, message: str) -> None:
        self.rest()
        super().say(message)

    def shut_down(self) -> None:
        self._background.close()


def _rank(axis: Axis, plants: Container[str]) -> tuple[bool, ...]:
    owner, _, field = axis.keys[0].rpartition(".")
    return len(axis.keys) > 1, field != "lr", field == "weight_decay", owner in plants


def _assigned(x: Axis, y: Axis, across: float, up: float) -> dict[str, float]:
    return dict.fromkeys(x.keys, across) | dict.fromkeys(y.keys, up)


def _within(axis: Axis, ends: Sequence[float]) -> Axis:
    low, high = (min(max(end, axis.place(axis.low)), axis.place(axis.high)) for end in ends)
    if high - low < 1e-9:
        return axis
    return dataclasses.replace(axis, low=10**low if axis.log else low, high=10**high if axis.log else high)


def _colours() -> np.ndarray:
    """From the quickest stable loop to the slowest, then marginal, unstable and refused."""
    stable = [theme.faded(theme.BLUE, opacity) for opacity in np.linspace(1, 0.16, SHADES).tolist()]
    others = theme.faded(theme.YELLOW, 0.55), theme.faded(theme.RED, 0.45), theme.faded(theme.PANEL, 0)
    return np.array([colour.getRgb() for colour in (*stable, *others)], np.uint8)
