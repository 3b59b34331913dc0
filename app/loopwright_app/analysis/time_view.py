"""The response in time, with its overshoot, rise and settling marked."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt

from loopwright.diagram.blocks.sources import Square
from loopwright.diagram.netlist import Floats
from loopwright.plant.reduction import RUNAWAY_POLE
from loopwright.simulation.analysis import figures_of, final_value
from loopwright.simulation.design import Design
from loopwright.simulation.figures import BAND, StepFigures, hovering, rise_times, seconds_worth_showing
from loopwright.simulation.response import Response
from loopwright_app import theme
from loopwright_app.analysis.sketch import DASHED, DOTTED, SOLID, round_range
from loopwright_app.analysis.view import Clock, Overlay, View, own_colour
from loopwright_app.document import Document
from loopwright_app.readouts import Readout, figure_readouts, quantity
from loopwright_app.widgets import Tabs, tooltip

WILD = 30  # a rival that swings this far does not get to set the axes
_RUNAWAY = (
    "No reliable prediction. The loop is past its linear limit, where a real network adapts or diverges. "
    "Lower the learning rate to see a response, or choose the textbook plant."
)


@dataclass(frozen=True)
class Trace:
    response: Response
    figures: StepFigures
    final: float | None
    seconds: float
    """How much of it is worth showing."""


def _trace(design: Design) -> Trace:
    response = design.response
    seconds = seconds_worth_showing(response.times, response.values) if len(response.times) > 1 else 0.0
    return Trace(response, figures_of(design), final_value(design), seconds)


class TimeView(View[Trace]):
    purpose = "How the loop follows a step, a sine, a square wave or noise."
    is_linear = False

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.plot = self.add_plot("Simulated response", "seconds (100 steps each)")
        self.sources = Tabs(["Step", "Sine", "Square", "Noise"])
        self.sources.setToolTip(tooltip("The reference that the response should follow."))
        self.sources.chosen.connect(self._choose_source)
        self.option_row.addWidget(self.sources)
        self.readouts.show_readouts(figure_readouts(StepFigures()))
        document.changed.connect(self._show_source)

    def _choose_source(self, name: str) -> None:
        self.document.edit("Set source", self.document.project.with_values({"simulation.source": name.lower()}))

    def _show_source(self) -> None:
        if self.sources.current() != (source := self.document.project.simulation.source.capitalize()):
            self.sources.choose(source)

    def tracer(self) -> Callable[[Design], Trace]:
        return _trace

    def draw(self, design: Design, own: Trace, others: Sequence[tuple[Overlay, Trace]]) -> None:
        plot, clock, response = self.plot, Clock.of(design), own.response
        self.readouts.show_readouts(step_readouts(own.figures, clock))
        if design.plant and _grows_fast(design) and not others:
            plot.say(_RUNAWAY)
            return
        if len(response.times) < 2:
            plot.say("The response runs away in its first step.")
            return
        plot.x_name = "training steps" if design.loop.measured else "seconds (100 steps each)"
        plot.describe = lambda x, _: _describe(response, clock, x)
        tame = [trace for _, trace in others if trace.seconds and np.abs(trace.response.values).max() < WILD]
        seconds = max(own.seconds, float(np.median([trace.seconds for trace in tame] or [0])))
        count = round(seconds / response.times[1]) + 1
        styles = _styles(response, others)
        shown = [response.traces[name][:count] for name in styles] + [trace.response.values[:count] for trace in tame]
        plot.fit((0, clock.time(seconds)), round_range(np.concatenate([[0.0], *shown]), 8))
        count = max(round(plot.viewRange()[0][1] / clock.step) + 2, 2)

        def draw(key: object, times: Floats, values: Floats, *style: object) -> None:
            plot.curve(key, clock.time(times[:count]), values[:count], *style, is_even=True)  # type: ignore[arg-type]

        legend = [(name.removeprefix("scope/"), *style[:2]) for name, style in reversed(styles.items())]
        with plot.drawing(legend + [overlay.key for overlay, _ in others]):
            for name, style in styles.items():
                draw(name, response.times, response.traces[name], *style)
            low, high = plot.viewRange()[1]
            for overlay, trace in others:
                values = trace.response.values.clip(2 * low - high, 2 * high - low)  # Qt draws far points slowly
                draw(("overlay", overlay.name), trace.response.times, values, *overlay.key[1:], 1)
            self._mark(design, own, clock, own_colour(others))

    def _mark(self, design: Design, own: Trace, clock: Clock, colour: str) -> None:
        """A square wave begins with a step, and is marked as far as that lasts."""
        plot, settings, figures, final, response = self.plot, design.settings, own.figures, own.final, own.response
        (_, right), (low, high) = plot.viewRange()
        driven = design.loop.error_row is not None
        if driven and (settings.disturbance or settings.source in ("sine", "noise")):
            error = float(np.sqrt(np.mean((response.traces["reference"] - response.values) ** 2)))
            plot.note("error", right, high, f"RMS error {error:.3g}", (1, 0))
            return
        if not final or figures.rise_seconds is None:
            return
        last = Square().period / 2 if driven and settings.source == "square" else response.times[-1]
        up = final > 0

        def label(key: str, seconds: float, level: float, text: str, above: bool) -> None:
            plot.note(key, clock.time(seconds), level, text, (float(clock.time(seconds) > 0.72 * right), float(above)))

        start, end = rise_times(response.times, response.values, final)
        if start is not None and end is not None and end <= last:
            times, levels = clock.time(np.array([start, end])), final * np.array([0.1, 0.9])
            plot.line("rise", times[[0, 1, 1]], levels[[0, 0, 1]], theme.MUTED, DOTTED)
            plot.dots("rise ends", times, levels, colour, size=7)
            label("rise text", end, levels[0], f"rise {clock.duration(figures.rise_seconds)}", up)
        if (peak := figures.peak_seconds) is not None and peak <= last and (figures.overshoot_percent or 0) >= 0.1:
            top = final * (1 + (figures.overshoot_percent or 0) / 100)
            plot.line("overshoot", [clock.time(peak)] * 2, [final, top], theme.MUTED, DOTTED)
            plot.dots("peak", [clock.time(peak)], [top], colour, "t1" if up else "t", 10)
            label("peak text", peak, top, f"overshoot {quantity(figures.overshoot_percent, '%')}", up)
        if (settling := figures.settling_seconds) is not None and settling <= last:
            ends, edges = clock.time(np.array([0, last, np.nan] * 2)), final * (1 + BAND * np.repeat([-1, 1], 3))
            plot.line("band", np.minimum(ends, right), edges, theme.FAINT, DOTTED)
            level = float(np.interp(settling, response.times, response.values))
            plot.dots("settled", [clock.time(settling)], [level], colour, "s", 8)
            crowded = abs(final) < 0.3 * (high - low)  # then the rise's label is just below
            at = level + (0.09 * (high - low) * np.sign(final) if crowded and peak else 0)
            label("settling text", settling, at, f"settles {clock.duration(settling)}", up == crowded)
        elif settings.source == "step" and (cycle := hovering(response.values)):
            text = f"keeps swinging ±{100 * cycle[1] / abs(final):.2g}%"
            plot.note("swing", right, final - cycle[1], text, (1, 0))


def _grows_fast(design: Design) -> bool:
    return bool(np.abs(design.poles).max(initial=0) > RUNAWAY_POLE)


def _styles(response: Response, others: Sequence[object]) -> dict[str, tuple[str, Qt.PenStyle, int]]:
    """Each player's curve wears the colour of its wires. On a textbook plant the response is the discriminator's."""
    styles, scopes = {}, list(response.traces)
    if {"reference", "response", "error"} <= response.traces.keys():
        players = [name for name in scopes if name not in ("reference", "response", "error") and "/" not in name]
        theirs, own = theme.PLAYERS[:: -1 if "discriminator" in players else 1]
        styles = {"reference": (theme.FAINT, DASHED, 1)} | dict.fromkeys(players * (not others), (theirs, SOLID, 1))
        styles["response"] = own_colour(others) if others else own, SOLID, 2
        scopes = [name for name in scopes if name.startswith("scope/")]
    return styles | {name: (colour, SOLID, 2) for name, colour in zip(scopes, itertools.cycle(theme.CURVES[2:]))}


def _describe(response: Response, clock: Clock, place: float) -> str:
    step = min(max(round(place / clock.step), 0), len(response.times) - 1)
    values = (f"{name.removeprefix('scope/')} {trace[step]:.4g}" for name, trace in response.traces.items())
    return "\n".join([f"Step {step:,}", *values])


def step_readouts(figures: StepFigures, clock: Clock) -> list[Readout]:
    readouts = figure_readouts(figures)
    for index, field in enumerate(dataclasses.fields(figures)):
        value, unit = getattr(figures, field.name), field.metadata["unit"]
        if unit == "s":
            readouts[index] = readouts[index]._replace(text=clock.duration(value))
        elif unit == "/s" and value is not None:
            readouts[index] = readouts[index]._replace(text=quantity(value / clock.time(1), f"/{clock.per}"))
    return readouts
