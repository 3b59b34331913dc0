"""A study's samples, curves, frontiers and predictions. Only the view on show is drawn."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget

from loopwright.study.agreement import SCORE_METHODS
from loopwright.study.agreement_charts import agreement_figure
from loopwright.study.charts import Figure, by_model, curve_names, curves_figure, frontier_figure
from loopwright.study.contact_sheet import SHEET_METHOD
from loopwright.study.results import Row, StudyResults
from loopwright.study.table import figure_column
from loopwright_app import theme
from loopwright_app.studies.chart_view import ChartView
from loopwright_app.studies.follower import Follower
from loopwright_app.studies.sheet import ContactSheet
from loopwright_app.studies.slices import Slices
from loopwright_app.studies.table import StudyTable
from loopwright_app.widgets import Dropdown, OneLine, Panel, Tabs, label, tooltip

SAMPLES, CURVES, FRONTIER, AGREEMENT = VIEWS = "Samples", "Curves", "Frontier", "Predicted against measured"
_NOTHING = {
    CURVES: "Curves appear as runs end.",
    FRONTIER: "Frontiers appear as runs end, for a model that has hallucination and creativity.",
    AGREEMENT: "Each row appears here once it has a prediction and a run that has ended.",
}


class StudyViews(Panel):
    def __init__(self, follower: Follower, table: StudyTable) -> None:
        super().__init__("Plots")
        self._follower, self._table, self._drawing = follower, table, Slices(self)
        self._is_stale = False
        self.tabs, self.model, self.curve = Tabs(VIEWS), Dropdown("Model"), Dropdown("Curve")
        self.sheet, self.charts, self.message = ContactSheet(), ChartView(), label("", "muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption, self.pages = OneLine("small"), QStackedWidget()
        for page in (self.message, self.sheet, self.charts):
            self.pages.addWidget(page)
        self.header.addWidget(self.tabs)
        self.header.addStretch()
        for box in (self.model, self.curve):
            box.setSizeAdjustPolicy(Dropdown.SizeAdjustPolicy.AdjustToContents)
            box.setMaximumWidth(200)
            box.activated.connect(self.redraw)
            box.hide()
            self.header.addWidget(box)
        self.body.addWidget(self.pages, 1)
        self.body.addWidget(self.caption)
        for change in (self.tabs.chosen, theme.changed):
            change.connect(self.redraw)
        table.picked.connect(self._suit_selection)
        for change in (follower.changed, table.picked, table.horizontalHeader().sectionClicked):
            change.connect(self._follow)

    @property
    def is_current(self) -> bool:
        return self.sheet.is_current and not self._drawing.is_busy

    @property
    def what(self) -> str:
        """The view on show, by its name in `loopwright export`."""
        names = {SAMPLES: "samples", FRONTIER: "frontier", AGREEMENT: "agreement"}
        return names.get(self.tabs.current()) or self.curve.currentData() or "losses"

    def showEvent(self, event: QShowEvent) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self.isVisible():
            self._drawing.start(self._keep_drawing())

    def _follow(self) -> None:
        """A drawing under way is finished first, or a stream of results would never let one through."""
        self._is_stale = True
        if not self._drawing.is_busy:
            self.redraw()

    def _suit_selection(self) -> None:
        if (models := by_model(self._table.picked_rows())) and self.model.currentData() not in models:
            self.model.setCurrentIndex(self.model.findData(next(iter(models))))

    def _keep_drawing(self) -> Iterator[None]:
        self._is_stale = True
        while self._is_stale:
            self._is_stale = False
            yield from self._draw()

    def rows(self) -> list[Row]:
        """Those in view: of one model, and only the selected ones if there are any. A rank needs them all."""
        models = by_model(self._follower.rows)
        _offer(self.model, {name: name for name in models})
        self.model.setVisible(len(models) > 1)
        own = models.get(self.model.currentData(), [])
        picked = by_model(self._table.picked_rows()).get(self.model.currentData())
        return own if self.tabs.current() == AGREEMENT else picked or own

    def _draw(self) -> Iterator[None]:
        results, rows, view = self._follower.results, self.rows(), self.tabs.current()
        self.curve.setVisible(view == CURVES and any(row.ended for row in rows))
        if not (results and rows):
            self._say("Samples, curves and predictions appear here as the study runs.")
            return
        is_whole = len(rows) == len(self._follower.rows) or not self._table.picked_rows()
        which = "" if view == AGREEMENT else "Select rows to see only those. " if is_whole else "The selected rows. "
        if view == SAMPLES:
            self.sheet.show_rows(results, self._in_order(rows))
            self.pages.setCurrentWidget(self.sheet)
            self.caption.say(which + SHEET_METHOD)
            return
        yield
        figure = self._figure(results, rows)
        yield
        if not figure.charts:
            self._say(_NOTHING[view])
            return
        yield from self.charts.draw(figure.charts)
        self.pages.setCurrentWidget(self.charts)
        self.caption.say(which + figure.caption)
        if view == AGREEMENT:
            methods = (f"{name}: {text}" for name, text in SCORE_METHODS.items())
            for line in (self.caption, *self.charts.titles):
                line.setToolTip(tooltip("\n\n".join([line.text(), *methods])))

    def _in_order(self, rows: list[Row]) -> list[Row]:
        """That of the table if it is sorted. Otherwise those that compare with each other stand together."""
        if not self._table.shown.sorter:
            return sorted(rows, key=lambda row: row.combination.compare)
        wanted = set(map(id, rows))
        return [row for row in self._table.shown.rows if id(row) in wanted]

    def _figure(self, results: StudyResults, rows: list[Row]) -> Figure:
        if self.tabs.current() == AGREEMENT:
            return agreement_figure(rows, self._table.picked_rows())
        if self.tabs.current() == FRONTIER:
            return frontier_figure(results, rows)
        if names := curve_names(rows):
            _offer(self.curve, {name: figure_column(name, rows).title for name in names})
        return curves_figure(results, rows, self.what)

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self.pages.setCurrentWidget(self.message)
        self.caption.say("")


def _offer(box: Dropdown, titles: dict[str, str]) -> None:
    """The choice stays, if it can."""
    if [(box.itemData(place), box.itemText(place)) for place in range(box.count())] != list(titles.items()):
        chosen = box.currentData()
        box.clear()
        for name, title in titles.items():
            box.addItem(title, name)
        box.setCurrentIndex(max(box.findData(chosen), 0))
