"""Poles and zeros, and the root locus, in s or in z."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from loopwright.simulation.design import CLOSED_LOOP, OPEN_LOOP, Design
from loopwright.simulation.linear import ON_CIRCLE, Complexes, Margins
from loopwright.simulation.locus import Locus, root_locus
from loopwright.simulation.roots import Roots, damping, roots_of, to_s
from loopwright_app import theme
from loopwright_app.analysis.frequency_views import CIRCLE, gain_margin_readout, system_box
from loopwright_app.analysis.sketch import DOTTED, REACH, SOLID, Drag, round_range
from loopwright_app.analysis.view import Clock, Overlay, View, legend_of, offer, own_colour
from loopwright_app.document import Document
from loopwright_app.readouts import ABSENT, Readout, quantity
from loopwright_app.widgets import Tabs, tooltip

T = TypeVar("T")
DAMPINGS = np.array([0.3, 0.7])


def plane_tabs() -> Tabs:
    tabs = Tabs(["s", "z"])
    tabs.setToolTip(
        tooltip("z is exact, step by step. s is the continuous view of it: s = ln(z) over a step's length.")
    )
    return tabs


class PlaneView(View[T]):
    def __init__(self, document: Document, name: str) -> None:
        super().__init__(document)
        self.plot = self.add_plot(name)
        self.planes = plane_tabs()
        self.planes.chosen.connect(self._choose_plane)
        self.option_row.addWidget(self.planes)

    @property
    def in_z(self) -> bool:
        return self.planes.current() == "z"

    def _choose_plane(self) -> None:
        self.plot.setAspectLocked(self.in_z)
        self.renew()

    def places(self, z: Complexes, clock: Clock) -> Complexes:
        return z if self.in_z else to_s(z, clock.step)

    def frame(self, places: Complexes, clock: Clock) -> None:
        """Fit the view round some places, and draw the edge of stability and lines of equal damping."""
        plot, places = self.plot, places[np.isfinite(places)]
        if self.in_z:
            plot.x_name, plot.y_name = "Re z", "Im z"
            size = float(np.ceil(4 * np.abs(places).max(initial=1) - 0.01) / 4 + 0.1)
            across = up = (-size, size)
            spirals = np.exp(np.outer(1j - DAMPINGS / np.sqrt(1 - DAMPINGS**2), np.linspace(0, np.pi, 30)))
            plot.line("edge", CIRCLE.real, CIRCLE.imag, theme.RED, SOLID)
        else:
            plot.x_name, plot.y_name = f"Re s, 1/{clock.per}", f"Im s, rad/{clock.per}"
            size = float(np.abs(places).max(initial=0)) or 1.0
            across = round_range([-0.3 * size, 0.1 * size, *(1.1 * places.real)])
            height = round_range([0, 0.3 * size, *np.abs(places.imag)])[1]
            up = -height, height
            plot.rule("axis", 0, theme.RED, upright=True, style=SOLID)
        if not plot.is_dragging:
            plot.fit(across, up)
        if not self.in_z:
            spirals = np.outer(np.exp(1j * np.arccos(-DAMPINGS)), [0, 2 * np.abs(plot.viewRange()).max()])
        guides = _joined(np.vstack([spirals, spirals.conj()]))
        plot.line("damping", guides.real, guides.imag, theme.BORDER, DOTTED)

    def mark(self, key: Hashable, z: Complexes, clock: Clock, colour: str, symbol: str, size: int = 11) -> None:
        places = self.places(z, clock)
        self.plot.dots(key, places.real, places.imag, colour, symbol, size)

    def describe_nearest(self, x: float, y: float, clock: Clock, **named: Complexes) -> str:
        lines = []
        for name, z in named.items():
            places = self.places(z, clock)
            for root in z[self.plot.pixels(places.real, places.imag, x, y) <= REACH][:4].tolist():
                ratio, angle = damping(root)
                lines.append(
                    f"{name.capitalize()} at z = {_pair(root, 6)}, s = {_pair(_in_s(root, clock))}\n"
                    f"    damping {ratio:.3g}, {clock.frequency(angle)}"
                )
        return "\n".join(lines)

    def pole_readouts(self, poles: Complexes, clock: Clock) -> list[Readout]:
        slowest = complex(poles[np.abs(poles).argmax()]) if len(poles) else None
        least = min(poles.tolist(), key=lambda pole: damping(pole)[0], default=None)
        turn = abs(np.angle(least)) if least else 0
        return [
            Readout(
                "Slowest pole",
                ABSENT if slowest is None else _pair(slowest if self.in_z else _in_s(slowest, clock), 3 + self.in_z),
                "The one that dies away last, or grows fastest.",
            ),
            Readout(
                "Least damping",
                ABSENT if least is None else f"{damping(least)[0]:.3g}".replace("-", "−"),
                "The least damping ratio of any pole. The dotted lines are at 0.3 and 0.7.",
            ),
            Readout("Its period", quantity(2 * np.pi / turn if turn else None, "steps"), "Of the least damped pole."),
        ]


class PoleView(PlaneView[Roots]):
    purpose = "Poles (×) and zeros (○). A pole beyond the red edge grows. Point at one for its damping."

    def __init__(self, document: Document) -> None:
        super().__init__(document, "Poles and zeros")
        self.systems = system_box()
        self.systems.activated.connect(self.renew)
        self.option_row.insertWidget(0, self.systems)

    def suit(self, design: Design) -> None:
        names = design.system_names()
        offer(self.systems, names, names.index(CLOSED_LOOP))

    def tracer(self) -> Callable[[Design], Roots]:
        system = self.systems.currentText()
        return lambda design: roots_of(design.system(system))

    def draw(self, design: Design, own: Roots, others: Sequence[tuple[Overlay, Roots]]) -> None:
        plot, clock, colour = self.plot, Clock.of(design), own_colour(others)
        poles = np.concatenate([own.poles, *(roots.poles for _, roots in others)])
        worth = _worth_showing(poles, own.zeros) if not self.in_z else poles
        with plot.drawing([*legend_of("poles ×", others), ("zeros ○", theme.BLUE, SOLID)]):
            self.frame(self.places(worth, clock), clock)
            for overlay, roots in others:
                self.mark(("overlay", overlay.name), roots.poles, clock, overlay.key[1], "x", 9)
            self.mark("zeros", own.zeros, clock, theme.BLUE, "ring")
            self.mark("poles", own.poles, clock, colour, "x", 13)
        places = self.places(np.concatenate([own.poles, own.zeros]), clock)
        (left, right), (low, high) = plot.viewRange()
        seen = (places.real >= left) & (places.real <= right) & (places.imag >= low) & (places.imag <= high)
        method = "How many lie outside this range. A root at z = 0 has no place in s."
        self.readouts.show_readouts(
            [*self.pole_readouts(own.poles, clock), Readout("Out of view", str((~seen).sum()), method)]
        )
        plot.describe = lambda x, y: self.describe_nearest(x, y, clock, pole=own.poles, zero=own.zeros)


@dataclass(frozen=True)
class Paths:
    locus: Locus
    ends: Roots
    margins: Margins


def _paths(design: Design) -> Paths:
    loop = design.system(OPEN_LOOP)
    return Paths(root_locus(loop.negated(), design.margins.gain), roots_of(loop), design.margins)


class LocusView(PlaneView[Paths]):
    purpose = "Where the poles go as every learning rate is scaled. Drag a pole along its path to set the rates."
    compares = False

    def __init__(self, document: Document) -> None:
        super().__init__(document, "Root locus")
        self.plot.take_hold = self._take_hold

    def tracer(self) -> Callable[[Design], Paths]:
        return _paths

    def draw(self, design: Design, own: Paths, others: Sequence[tuple[Overlay, Paths]]) -> None:
        plot, clock, locus = self.plot, Clock.of(design), own.locus
        self.readouts.show_readouts(
            [gain_margin_readout(own.margins, clock), *self.pole_readouts(locus.present, clock)]
        )
        angle = own.margins.gain_angle
        limit = np.exp(np.array([1j, -1j]) * angle) if angle is not None else np.zeros(0, complex)
        worth = (
            locus.present
            if self.in_z
            else _worth_showing(np.append(locus.present, own.ends.poles), np.append(own.ends.zeros, limit))
        )
        legend = [("now ■", theme.ORANGE, SOLID), ("path, from × to ○", theme.BLUE, SOLID), ("limit", theme.RED, SOLID)]
        with plot.drawing(legend):
            self.frame(self.places(worth, clock), clock)
            # A negative z lies at both plus and minus the Nyquist frequency, so the upper half is drawn twice.
            branches = self.places(locus.branches.T.real + 1j * np.abs(locus.branches.T.imag), clock)
            far = np.abs(branches) > 1e3 * np.abs(plot.viewRange()).max()
            leaps = np.abs(np.diff(branches.imag, prepend=0)) > (np.inf if self.in_z else 0.9 * np.pi / clock.step)
            upper = np.where(far | leaps, np.nan, branches)
            path = _joined(np.vstack([upper, upper.conj()]))
            plot.curve("locus", path.real, path.imag, theme.BLUE, width=1)
            self.mark("starts", own.ends.poles, clock, theme.BLUE, "x")
            self.mark("ends", own.ends.zeros, clock, theme.BLUE, "ring")
            self.mark("limit", limit, clock, theme.RED, "d")
            self.mark("poles", locus.present, clock, theme.ORANGE, "s", 10)
        plot.describe = lambda x, y: self.describe_nearest(x, y, clock, pole=locus.present) or self._describe_path(x, y)

    def _finder(self) -> Callable[[float, float], tuple[float, float]]:
        """Gives the gain at the point of the paths, as they are now, that is nearest to a place, and how near it is."""
        assert self._shown
        design, own, _ = self._shown
        gains, places = own.locus.gains[1:], self.places(own.locus.branches[1:], Clock.of(design))
        shares = np.linspace(0, 1, 24, endpoint=False)[:, None]
        fine_gains = gains[:-1] * (gains[1:] / gains[:-1]) ** shares
        fine = places[:-1] + shares[:, :, None] * (places[1:] - places[:-1])

        def find(x: float, y: float) -> tuple[float, float]:
            far = self.plot.pixels(fine.real, fine.imag, x, y).min(axis=2, initial=np.inf)
            # A pole that hardly moves is near at every gain, and then the present one is meant.
            best = (far + 0.1 * np.abs(np.log(fine_gains))).argmin()
            return float(fine_gains.flat[best]), float(far.flat[best])

        return find

    def _describe_path(self, x: float, y: float) -> str:
        gain, far = self._finder()(x, y)
        return f"At {gain:.3g}× the learning rates. Click to set them." if far <= REACH else ""

    def _take_hold(self, x: float, y: float) -> Drag | None:
        find, scale = self._finder(), self.rate_scaler()
        if not scale or find(x, y)[1] > REACH:
            return None
        return lambda x, y, gesture: scale(find(x, y)[0], gesture)


def _worth_showing(poles: Complexes, others: Complexes) -> Complexes:
    """In s, one fast root would squeeze the rest into a dot. Those that grow are always shown."""
    speeds, extras = np.abs(to_s(poles)), np.abs(to_s(others))
    moving = speeds[speeds > 0]
    most = 12 * np.median(moving) if len(moving) else np.inf
    return np.append(poles[(speeds <= most) | (np.abs(poles) > 1 + ON_CIRCLE)], others[extras <= most])


def _joined(lines: Complexes) -> Complexes:
    return np.column_stack([lines, np.full(len(lines), complex(np.nan, np.nan))]).ravel()


def _in_s(root: complex, clock: Clock) -> complex:
    return complex(to_s(np.array([root]), clock.step)[0])


def _pair(root: complex, digits: int = 4) -> str:
    if np.isnan(root):
        return "−∞"
    return (f"{root.real + 0.0:.{digits}g}" + (f" ± {abs(root.imag):.{digits}g}j" if root.imag else "")).replace(
        "-", "−"
    )
