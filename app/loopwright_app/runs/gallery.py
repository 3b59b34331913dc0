"""The samples of the ticked runs, side by side at one step."""

import math
from bisect import bisect_right

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from loopwright.errors import LoopwrightError
from loopwright.project.comparison import titles
from loopwright.project.language_run import known_truth, stored_passage
from loopwright.project.run import Run
from loopwright_app.language.passage_view import PassageView, whole_sentences
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.panel import describe_scores
from loopwright_app.samples.viewer import SampleViewer
from loopwright_app.widgets import OneLine, Slider, label, tooltip

MOST_TILES, TILE_WIDTH, TILE_HEIGHT = 24, 170, 230


class Tile(QWidget):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run
        self.step: int | None = -1
        self.title, self.caption, self._stripe = OneLine(), OneLine("small"), QWidget()
        self.view = PassageView() if known_truth(run) else SampleViewer()
        self._stripe.setFixedHeight(3)
        self.setMinimumWidth(TILE_WIDTH)
        if isinstance(self.view, SampleViewer):
            self.view.scatter.annotate()  # there is no room to repeat the legend
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        for widget in (self._stripe, self.title, self.view, self.caption):
            column.addWidget(widget, int(widget is self.view))

    def show_step(self, wanted: int, title: str, colour: str) -> None:
        """A run that has no samples at this step shows its latest before it, and says so."""
        run = self.run
        if self._stripe.styleSheet() != (look := f"background: {colour}"):
            self._stripe.setStyleSheet(look)
        self.title.say(" ".join(title.split()))
        count = bisect_right(run.sample_steps, wanted)
        step = run.sample_steps[count - 1] if count else None
        when = f"Step {wanted:,}" if step == wanted else f"Its latest: step {step:,}" if count else ""
        self.caption.say(" · ".join(filter(None, [when, describe_scores(run, wanted)])))
        if step == self.step:
            return
        self.step = step
        try:
            if step is None:
                self.view.say("No samples by this step.")
            elif isinstance(self.view, PassageView):
                self.view.show_tokens(whole_sentences(stored_passage(run, step)))
            else:
                self.view.show_samples(run, step, run.samples(step), with_path=False)
        except LoopwrightError as error:
            self.view.say(str(error))


class Gallery(QWidget):
    """Until it is moved, the slider keeps to the last step that every run has reached."""

    def __init__(self, library: RunLibrary) -> None:
        super().__init__()
        self._library = library
        self._wanted: int | None = None
        self.tiles: dict[Run, Tile] = {}
        self._steps: list[int] = []
        self.slider, self.caption = Slider("Step of the samples", 0), label(style="muted")
        self.slider.setToolTip(tooltip("Runs of one model draw their samples from the same random numbers."))
        self.slider.valueChanged.connect(self._scrub)
        self.caption.setMinimumWidth(110)
        area, sheet = QScrollArea(widgetResizable=True), QWidget()
        self._grid = QGridLayout(sheet)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(12)
        area.setWidget(sheet)
        controls, column = QHBoxLayout(), QVBoxLayout(self)
        controls.addWidget(self.slider, 1)
        controls.addWidget(self.caption)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(area, 1)
        column.addLayout(controls)

    @property
    def step(self) -> int:
        return self._steps[self.slider.value()] if self._steps else 0

    def _scrub(self) -> None:
        self._wanted = self.step
        self._draw()

    def redraw(self) -> None:
        runs = [run for run in self._library.visible() if run.sample_steps][-MOST_TILES:]
        for run in self.tiles.keys() - set(runs):
            self._grid.removeWidget(self.tiles[run])
            self.tiles.pop(run).deleteLater()
        self.tiles = {run: self.tiles.get(run) or Tile(run) for run in runs}
        self._arrange()
        self._steps = sorted(set().union(*(run.sample_steps for run in runs)))
        shared = min((run.sample_steps[-1] for run in runs), default=0)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(max(len(self._steps) - 1, 0))
            self.slider.setValue(bisect_right(self._steps, shared if self._wanted is None else self._wanted) - 1)
        self._draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """In as many rows as make the tiles largest. If they do not fit, they scroll sideways."""
        count = max(len(self.tiles), 1)
        options = range(1, max(self.height() // TILE_HEIGHT, 1) + 1)
        rows = max(options, key=lambda rows: min(self.width() / math.ceil(count / rows), self.height() / rows - 50))
        across = math.ceil(count / rows)
        for place, tile in enumerate(self.tiles.values()):
            if (item := self._grid.itemAtPosition(*divmod(place, across))) is None or item.widget() is not tile:
                self._grid.addWidget(tile, *divmod(place, across))
        for column in range(self._grid.columnCount()):
            self._grid.setColumnStretch(column, int(column < across))

    def _draw(self) -> None:
        self.caption.setText(f"Step {self.step:,}" if self.tiles else "No ticked run has samples.")
        for (run, tile), title in zip(self.tiles.items(), titles([[run] for run in self.tiles]), strict=True):
            tile.show_step(self.step, title, self._library.colour(run))
