"""The Bode and Nyquist plots, with the margins marked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from loopwright.simulation.design import OPEN_LOOP, Design
from loopwright.simulation.frequency import FrequencyResponse, frequency_response
from loopwright.simulation.linear import Margins
from loopwright_app import theme
from loopwright_app.analysis.sketch import DASHED, DOTTED, REACH, SOLID, Drag, Sketch, round_range
from loopwright_app.analysis.view import Clock, Overlay, View, legend_of, offer, own_colour
from loopwright_app.document import Document
from loopwright_app.readouts import Readout, quantity
from loopwright_app.widgets import Dropdown, tooltip

CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 97))
FLOOR_DB = 140  # a notch is cut off this far below the top


@dataclass(frozen=True)
class Spectrum:
    curve: FrequencyResponse
    margins: Margins


def _spectrum(design: Design, system: str) -> Spectrum:
    return Spectrum(frequency_response(design.system(system)), design.margins)


def system_box() -> Dropdown:
    box = Dropdown("System")
    box.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
    meanings = (
        "Open loop: L, cut at the error.\nClosed loop: from the reference to the response.\nSensitivity: 1/(1 + L).\n"
        "Controller: from a player's gradient to its update, with the learning rate."
    )
    box.setToolTip(tooltip(meanings))
    return box


def gain_margin_readout(margins: Margins, clock: Clock) -> Readout:
    method = "The factor on every learning rate at which the loop's stability changes."
    if clock.unit != "s":
        method += " It is that of the leading mode alone. The status bar's limit weighs every mode, and trial runs."
    return Readout("Gain margin", quantity(margins.gain, "×"), method)


def _margin_readouts(margins: Margins, clock: Clock) -> list[Readout]:
    lag = "The extra lag that would make the loop unstable."
    return [
        gain_margin_readout(margins, clock),
        Readout("Phase crossover", clock.frequency(margins.gain_angle), "Where the open loop lags by 180°."),
        Readout("Phase margin", quantity(margins.phase_degrees, "°"), lag),
        Readout("Gain crossover", clock.frequency(margins.phase_angle), "Where the open loop's gain is 1."),
    ]


class BodeView(View[Spectrum]):
    purpose = "Gain and phase by frequency. Drag the open loop's gain up or down to scale every learning rate."

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.gain, self.phase = self.add_plot("Bode gain", "", "gain, dB"), self.add_plot("Bode phase", "", "phase, °")
        for plot in self.plots:
            plot.setLogMode(x=True)
            plot.setMinimumHeight(50)
        self.gain.getAxis("bottom").setStyle(showValues=False)
        self.column.setStretch(0, 4)
        self.column.setStretch(1, 5)  # it also holds the frequencies
        self.phase.setXLink(self.gain)
        self.gain.take_hold = self._take_hold
        self.systems = system_box()
        self.systems.activated.connect(self.renew)
        self.option_row.addWidget(self.systems)

    def suit(self, design: Design) -> None:
        if self.systems.count() == 1:  # the only one on offer was no choice of the user's
            self.systems.clear()
        offer(self.systems, design.system_names())

    def tracer(self) -> Callable[[Design], Spectrum]:
        system = self.systems.currentText()
        return lambda design: _spectrum(design, system)

    def draw(self, design: Design, own: Spectrum, others: Sequence[tuple[Overlay, Spectrum]]) -> None:
        clock, curve, system = Clock.of(design), own.curve, self.systems.currentText()
        is_open = system == OPEN_LOOP
        self.readouts.show_readouts(_margin_readouts(own.margins, clock) if is_open else _shape_readouts(curve, clock))
        if not curve.values.any():
            self.gain.say("Nothing passes: the gain is zero.")
            self.phase.say(" ")
            return
        self.phase.x_name = f"rad/{clock.per}"
        curves = [curve, *(spectrum.curve for _, spectrum in others if spectrum.curve.values.any())]
        crossovers = curve.angles[1:][np.diff(curve.decibels > 0) & is_open]
        lowest = min(curve.lowest_angle_worth_showing(), 0.3 * crossovers.min(initial=1))
        across = float(np.floor(np.log10(lowest / clock.step))), float(np.log10(3.6 / clock.step))
        gains = np.concatenate([[0.0] * is_open, *(one.decibels[one.angles >= lowest] for one in curves)])
        phases = np.concatenate([[-180.0] * is_open, *(one.degrees[one.angles >= lowest] for one in curves)])
        floor = float(gains.max()) - FLOOR_DB
        if not self.phase.is_held and not self.gain.is_dragging:
            self.gain.fit(across, round_range([*gains.clip(floor), gains.max() - 3], 6))
        if not self.gain.is_held:
            ends = 90 * np.floor(phases.min() / 90 + 0.02), 90 * np.ceil(phases.max() / 90 - 0.02) + 15
            self.phase.fit(across, self.phase.above_name(*ends))
        low, high = self.phase.viewRange()[1]
        self.phase.getAxis("left").setTickSpacing(
            levels=[(45 * 2 ** np.ceil(np.log2((high - low) / 45 / max(self.phase.height() / 28, 2))), 0)]
        )

        with self.gain.drawing(legend_of(system.lower(), others)), self.phase.drawing():
            lines = [("own", curve, (own_colour(others), SOLID, 2))]
            lines += [(("overlay", one.name), spectrum.curve, (*one.key[1:], 1)) for one, spectrum in others]  # type: ignore[misc]
            for key, one, style in lines:
                self.gain.curve(key, one.angles / clock.step, one.decibels.clip(floor - FLOOR_DB), *style)
                self.phase.curve(key, one.angles / clock.step, one.degrees, *style)
            if is_open:
                self._mark(own, clock)
        for plot in self.plots:
            plot.describe = lambda x, _: _describe(
                curve, int(np.abs(np.log10(curve.angles / clock.step) - x).argmin()), clock
            )

    def _mark(self, own: Spectrum, clock: Clock) -> None:
        curve, margins = own.curve, own.margins
        self.gain.rule("unity", 0, theme.FAINT, upright=False)
        self.phase.rule("half turn", -180, theme.FAINT, upright=False)
        if margins.gain and margins.gain_angle:
            place, level = float(np.log10(margins.gain_angle / clock.step)), -20 * float(np.log10(margins.gain))
            colour = theme.GREEN if margins.gain >= 1 else theme.RED
            self.gain.line("margin", [place, place], [0, level], colour, SOLID)
            self.gain.dots("margin end", [place], [level], colour)
            self._mark_crossover(self.gain, place, f"gain margin {-level:.3g} dB", colour)
        if margins.phase_degrees is not None and margins.phase_angle:
            place = float(np.log10(margins.phase_angle / clock.step))
            level = float(np.interp(margins.phase_angle, curve.angles, curve.degrees))
            edge = 360 * round((level + 180) / 360) - 180
            self.phase.line("margin", [place, place], [edge, level], theme.GREEN, SOLID)
            self.phase.dots("margin end", [place], [level], theme.GREEN)
            self._mark_crossover(self.phase, place, f"phase margin {margins.phase_degrees:.3g}°", theme.GREEN)

    def _mark_crossover(self, labelled: Sketch, place: float, text: str, colour: str) -> None:
        """Both curves tend to fall, which leaves room for the text at the top."""
        for plot in self.plots:
            plot.rule(("crossover", labelled is self.gain), place, theme.FAINT, upright=True, style=DOTTED)
        (left, right), (_, top) = labelled.viewRange()
        labelled.note("margin text", place, top, text, (float(place > left + 0.7 * (right - left)), 0), colour)

    def _take_hold(self, x: float, y: float) -> Drag | None:
        if self.systems.currentText() != OPEN_LOOP or not (scale := self.rate_scaler()):
            return None
        frequencies, gains = self.gain.drawn["own"].points
        if self.gain.pixels(x, np.interp(x, np.log10(frequencies), gains), x, y) > REACH:
            return None
        return lambda _, level, gesture: scale(10 ** (min(max(level - y, -200), 200) / 20), gesture)


def _shape_readouts(curve: FrequencyResponse, clock: Clock) -> list[Readout]:
    sizes = np.abs(curve.values)
    top = int(sizes.argmax()) if sizes.any() else None
    return [
        Readout("Gain at rest", f"{sizes[0]:.3g}" if len(sizes) else "", "At a millionth of a radian a step."),
        Readout("Peak gain", f"{sizes.max(initial=0):.3g}", "The largest at any frequency."),
        Readout("Peak at", clock.frequency(float(curve.angles[top]) if top else None), "The frequency of the peak."),
        Readout("Bandwidth", clock.frequency(curve.bandwidth), "Where the gain first falls 3 dB below that at rest."),
    ]


def _describe(curve: FrequencyResponse, index: int, clock: Clock) -> str:
    angle = float(curve.angles[index])
    return (
        f"{clock.frequency(angle)}, a period of {quantity(2 * np.pi / angle, 'steps')}\n"
        f"Gain {abs(curve.values[index]):.3g} ({curve.decibels[index]:.1f} dB), phase {curve.degrees[index]:.0f}°"
    )


class NyquistView(View[Spectrum]):
    purpose = "The open loop's response in the complex plane. The nearer it passes to −1, the nearer the limit."

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.plot = self.add_plot("Nyquist plot", "real", "imaginary")
        self.plot.setAspectLocked(True)

    def tracer(self) -> Callable[[Design], Spectrum]:
        return lambda design: _spectrum(design, OPEN_LOOP)

    def draw(self, design: Design, own: Spectrum, others: Sequence[tuple[Overlay, Spectrum]]) -> None:
        plot, clock, values, margins = self.plot, Clock.of(design), own.curve.values, own.margins
        nearest = quantity(float(np.abs(1 + values).min()) if len(values) else None, "")
        method = "The curve's least distance from −1: one over the peak of the sensitivity."
        self.readouts.show_readouts([*_margin_readouts(margins, clock)[::2], Readout("Nearest to −1", nearest, method)])
        # What matters happens round −1, however large the rest of the curve is.
        near = values[np.abs(values) < max(2, 2 / (margins.gain or 1))]
        height = round_range([0, 1, *np.abs(near.imag)])[1]
        plot.fit(round_range([-1.1, 1, *near.real]), (-height, height))
        reach = 20 * float(np.abs(plot.viewRange()).max())
        colour = own_colour(others)

        def drawn(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            points = np.where(np.abs(points) < reach, points, np.nan)
            return points.real, points.imag

        with plot.drawing([*legend_of("open loop", others), ("ω < 0", theme.FAINT, DASHED)]):
            plot.line("unit circle", CIRCLE.real, CIRCLE.imag, theme.FAINT, DOTTED)
            plot.line("mirror", *drawn(values.conj()), theme.FAINT)
            plot.curve("own", *drawn(values), colour)
            for overlay, spectrum in others:
                plot.curve(("overlay", overlay.name), *drawn(spectrum.curve.values), *overlay.key[1:], 1)
            plot.dots("critical", [-1], [0], theme.RED, "+", 14)
            self._point_the_way(near, colour)
            if margins.gain:
                good = theme.GREEN if margins.gain >= 1 else theme.RED
                plot.line("gain margin", [-1, -1 / margins.gain], [0, 0], good, SOLID)
                plot.dots("gain crossing", [-1 / margins.gain], [0], good)
            if margins.phase_angle:
                crossing = np.exp(1j * np.radians(np.interp(margins.phase_angle, own.curve.angles, own.curve.degrees)))
                plot.line("phase margin", [0, crossing.real], [0, crossing.imag], theme.GREEN, SOLID)
                plot.dots("phase crossing", [crossing.real], [crossing.imag], theme.GREEN)
        plot.describe = lambda x, y: _describe(own.curve, int(np.abs(values - complex(x, y)).argmin()), clock)

    def _point_the_way(self, points: np.ndarray, colour: str) -> None:
        """An arrowhead halfway along, toward rising frequency."""
        travel = np.abs(np.diff(points)).cumsum()
        if len(travel) and travel[-1] > 0.3:
            index = int(np.searchsorted(travel, travel[-1] / 2))
            way = (points[index + 1] - points[index]) / abs(points[index + 1] - points[index])
            size = 9 * self.plot.getViewBox().viewPixelSize()[0]
            head = points[index] + size * way * np.array([-1 + 0.55j, 0, -1 - 0.55j])
            self.plot.line("arrow", head.real, head.imag, colour, SOLID)
