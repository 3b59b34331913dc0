"""The scores of documents, a row for each."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from loopwright.language.scores import Row
from loopwright_app.readouts import ABSENT, Measure
from loopwright_app.widgets import tooltip

COLUMNS = {
    "tokens": Measure("Tokens", ",", "How many tokens the model reads the document as."),
    "creativity": Measure("Creativity", ".3f", "The model's entropy over ln|V|, averaged over the tokens."),
    "cross_entropy": Measure("Cross-entropy", ".3f", "The mean of −ln q over the tokens, in nats.", "nats"),
    "kl": Measure("KL", ".3f", "The mean KL(truth ‖ model) over the tokens, in nats.", "nats"),
    "false_sentences": Measure("False", ",", "Sentences that are not true in the world of facts."),
    "unknown_tokens": Measure("Unknown", ",", "Characters that the model has no token for."),
}
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ScoreTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAccessibleName("Scores by document")
        self.setMinimumHeight(60)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHeaderLabels(["Document", *(measure.label for measure in COLUMNS.values())])
        header = self.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(self.fontMetrics().horizontalAdvance("000.000"))
        header.setResizeContentsPrecision(20)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, measure in enumerate(COLUMNS.values(), 1):
            self.headerItem().setToolTip(column, tooltip(measure.method))
            self.headerItem().setTextAlignment(column, _RIGHT)
        self.empty()

    def empty(self) -> None:
        self.clear()
        for column in range(4, self.columnCount()):  # these appear with the first row that has them
            self.hideColumn(column)

    def add(self, score: Row) -> None:
        item = QTreeWidgetItem([score["document"]])
        item.setToolTip(0, tooltip(score["document"]))
        for column, (name, measure) in enumerate(COLUMNS.items(), 1):
            value = score[name]
            item.setText(column, ABSENT if value is None else format(value, measure.form))
            item.setTextAlignment(column, _RIGHT)
            if value if name == "unknown_tokens" else value is not None:
                self.showColumn(column)
        self.addTopLevelItem(item)
