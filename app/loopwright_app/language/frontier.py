"""The α slider of a language model, over the frontier that its run has stored. Moving it needs no model."""

from PySide6.QtCore import Qt

from loopwright.errors import LoopwrightError
from loopwright.language.frontier import Frontier
from loopwright.metrics.tradeoff import objective
from loopwright.project.language_run import known_truth, stored_frontier
from loopwright_app import theme
from loopwright_app.document import Document
from loopwright_app.language.controls import KeyLabel
from loopwright_app.language.subject import Subject
from loopwright_app.plots.marker import Marker
from loopwright_app.plots.plot import Curves, Plot
from loopwright_app.readouts import OBJECTIVE, SCORES, measures_of
from loopwright_app.runs.library import RunLibrary
from loopwright_app.samples.alpha_slider import AlphaSlider
from loopwright_app.widgets import OneLine, Readouts, row, tooltip

SAMPLERS = {"temperature": theme.ORANGE, "top_p": theme.PINK, "alpha": theme.BLUE}  # from back to front
_MEANING = (
    "Weighs hallucination against creativity in J = (1 − α)·H − α·C. It tilts the model's output at once or, if the "
    "GPT's objective is J, changes the loss."
)


class FrontierPlot(Plot):
    """One figure against creativity, along each sampler that has it."""

    def __init__(self, name: str, figure: str, scale: float = 1) -> None:
        super().__init__(name, "creativity")
        self._figure, self._scale = figure, scale
        self.curves, self.marker, self.rival = Curves(self), Marker(theme.TEXT), Marker(theme.ORANGE, 10)
        self.addItem(self.rival)
        self.addItem(self.marker)
        self.setMouseEnabled(False, False)
        self.hideButtons()

    def show_frontier(self, frontier: Frontier) -> None:
        curves = {name: curve for name in SAMPLERS if self._figure in (curve := getattr(frontier, name) or {})}
        self.curves.keep(list(curves))
        self.paper_keys = [(name.replace("_", "-"), SAMPLERS[name], Qt.PenStyle.SolidLine) for name in curves]
        for name, curve in curves.items():
            self.curves[name].draw(
                curve["creativity"], self._scale * curve[self._figure], theme.current(SAMPLERS[name])
            )
            self.curves[name].setSymbol(None)
        # A cold sampler's KL runs off the top, and would flatten the rest.
        low = min(curve[self._figure].min() for curve in curves.values())
        span = self._scale * low, self._scale * frontier.alpha[self._figure].max()
        least = min(curve["creativity"].min() for curve in curves.values())
        self.setRange(xRange=(least, 1), yRange=span, padding=0.06)
        self.annotate()

    def mark(self, figures: dict[str, float], rival: dict[str, float] | None) -> None:
        for marker, point in ((self.marker, figures), (self.rival, rival)):
            points = [point] if point and self._figure in point else []
            marker.setData([one["creativity"] for one in points], [self._scale * one[self._figure] for one in points])


class FrontierPanel(AlphaSlider):
    def __init__(self, document: Document, library: RunLibrary, subject: Subject) -> None:
        super().__init__(document, _MEANING)
        self._subject = subject
        self.frontier: Frontier | None = None
        self.plot = FrontierPlot("Hallucination against creativity", "hallucination")
        self.facts = FrontierPlot("False statements against creativity", "false_statements", 100)
        self.facts.y_name = "False statements, %"
        self._top_p = KeyLabel("━ top-p", SAMPLERS["top_p"])
        self._keys = KeyLabel("━ α", SAMPLERS["alpha"]), KeyLabel("━ temperature T", SAMPLERS["temperature"])
        self.figures, self.setting = Readouts(), OneLine("small")
        self.caption.setObjectName("small")
        self.body.addWidget(self.figures)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.facts, 1)
        self.body.addLayout(row(None, *self._keys, self._top_p, None))
        self.body.addWidget(self.caption)
        self.body.addWidget(self.setting)
        subject.replaced.connect(self._redraw)
        subject.advanced.connect(self._redraw)
        subject.alpha_moved.connect(self._mark)
        library.grew.connect(self._follow_training)

    def _redraw(self) -> None:
        run, message = self._subject.run, "The trade-off is measured at each checkpoint of a run."
        if not run and self._subject.is_pretrained:
            message += " To measure the pretrained model as it is, train for 0 steps."
        try:
            self.frontier = stored_frontier(run) if run else None
        except LoopwrightError as error:
            self.frontier, message = None, str(error)
        has_facts = bool(self.frontier and self.frontier.top_p)
        self.facts.setVisible(has_facts)
        self._top_p.setVisible(has_facts)
        for widget in (self.figures, *self._keys):
            widget.setVisible(self.frontier is not None)
        if run and self.frontier:
            measures = measures_of(known_truth(run))
            self.plot.y_name = f"{measures['hallucination'].label}, nats"
            for plot, name in [(self.plot, "hallucination")] + [(self.facts, "false_statements")] * has_facts:
                plot.show_frontier(self.frontier)
                where = (
                    f"At step {run.choices[-1].step:,}. The large dot is α, and the orange one the temperature like it."
                )
                plot.setToolTip(tooltip(f"{measures[name].method} {where}"))
        else:
            self.plot.annotate(message=message)
            self.plot.setToolTip("")
        self._mark()

    def _follow_training(self) -> None:
        if self._subject.run and self._subject.trains_on_alpha:
            self._mark()

    def _mark(self) -> None:
        subject, frontier, run = self._subject, self.frontier, self._subject.run
        self.editor.show_value(subject.alpha)
        self.caption.say("")
        self.setting.say("")
        figures, rival = frontier.at(subject.tilt) if frontier else {}, None
        if run and subject.trains_on_alpha:
            # The weights move between checkpoints, so the marker leaves the stored curve.
            figures = {name: latest for name in run.names() if (latest := run.latest(name)) is not None}
            is_live = run.info.status.is_live
            self.setting.say("α changes the running loss." if is_live else "Trained on J: a new α needs a new run.")
        elif frontier:
            rival = frontier.temperature_like(subject.alpha)
            self.setting.say(_describe_rival(rival))
        if not (run and "hallucination" in figures):
            return
        measures = measures_of(known_truth(run))
        cost = objective(figures["hallucination"], figures["creativity"], subject.alpha)
        self.figures.show_readouts(
            [*(measures[name].readout(figures[name]) for name in SCORES), OBJECTIVE.readout(cost)]
        )
        self.figures.show()
        if "false_statements" in figures:
            false, new = figures["false_statements"], figures["new_statements"]
            self.caption.say(f"Statements: {false:.1%} false, {new:.1%} true and new")
        for plot in (self.plot, self.facts):
            plot.mark(figures, rival)


def _describe_rival(rival: dict[str, float] | None) -> str:
    if rival is None:
        return "No temperature that was tried is as creative."
    false = f", {rival['false_statements']:.1%} false" if "false_statements" in rival else ""
    return f"As creative, T = {rival['setting']:.2f}: {rival['hallucination']:.3f} nats{false}"
