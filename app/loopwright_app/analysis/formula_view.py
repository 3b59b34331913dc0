"""The transfer functions, typeset, to be copied as LaTeX or as python-control code."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextDocument,
    QTextOption,
)
from PySide6.QtWidgets import QApplication, QHBoxLayout, QScrollArea, QToolButton, QToolTip, QVBoxLayout, QWidget

from loopwright.simulation.design import CLOSED_LOOP, CONTROLLER, OPEN_LOOP, Design
from loopwright.simulation.formulas import HTML, latex, python_code, written
from loopwright.simulation.roots import Roots, roots_of
from loopwright_app import theme
from loopwright_app.analysis.root_views import plane_tabs
from loopwright_app.analysis.view import Overlay, View
from loopwright_app.document import Document
from loopwright_app.widgets import OneLine, label, tooltip

_SYMBOLS = {CLOSED_LOOP: "T", OPEN_LOOP: "L"}
_MEANINGS = {"C": "gradient to update", "T": "reference to response", "L": "cut at the error"}
GAP = 8


class Fraction(QWidget):
    """A name, and a ratio whose two halves wrap."""

    def __init__(self) -> None:
        super().__init__()
        font = QFont("serif")
        font.setStyleHint(QFont.StyleHint.Serif)
        font.setPixelSize(14)
        self._parts = [QTextDocument(self, documentMargin=1, defaultFont=font) for _ in range(3)]
        self._texts: list[str] = []

    def show_formula(self, symbol: str, roots: Roots) -> None:
        variable, (letter, _, index) = roots.variable, symbol.partition("_")
        sides = ["&thinsp;".join(_set(factor, variable) for factor in side) for side in written(roots, HTML)]
        texts = [f"<i>{letter}</i><sub>{index}</sub>(<i>{variable}</i>)&nbsp;=", *sides]
        if texts != self._texts:
            self._texts = texts
            for part, text in zip(self._parts, texts, strict=True):
                part.setHtml(text)
            self.setAccessibleName(latex(roots, symbol))
            self._lay_out()
            self.update()

    def _lay_out(self) -> None:
        name, *halves = self._parts
        for half in halves:
            half.setDefaultTextOption(QTextOption(Qt.AlignmentFlag.AlignHCenter))
            half.setTextWidth(max(self.width() - name.idealWidth() - 2 * GAP, 60))
        self.setFixedHeight(round(sum(half.size().height() for half in halves if not half.isEmpty())) + 4)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        name, top, bottom = self._parts
        left, width = name.idealWidth() + GAP, max(top.idealWidth(), bottom.idealWidth()) + GAP
        start, bar = left + (width - top.textWidth()) / 2, top.size().height() + 1
        level = 0.0 if bottom.isEmpty() else bar - name.size().height() / 2
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette = self.palette()
        with QPainter(self) as painter:
            if not bottom.isEmpty():
                painter.fillRect(QRectF(left, bar, width, 1), QColor(theme.TEXT))
            for part, place in ((name, QPointF(0, level)), (top, QPointF(start, 0)), (bottom, QPointF(start, bar + 2))):
                painter.resetTransform()
                painter.translate(place)
                part.documentLayout().draw(painter, context)


def _set(factor: str, variable: str) -> str:
    """With its variable in italics, and no break within it."""
    pieces = (piece.replace(variable, f"<i>{variable}</i>") for piece in factor.replace("sup>", "\0").split("\0"))
    return "sup>".join(pieces).replace(" ", "&nbsp;")


class Formula(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self.symbol = name, _SYMBOLS.get(name) or name.replace(CONTROLLER, "C").replace(" ", "_")
        self._roots: Roots | None = None
        self.caption, self._fraction = OneLine("small"), Fraction()
        self.buttons = {"LaTeX": QToolButton(), "Python": QToolButton()}
        row, column = QHBoxLayout(), QVBoxLayout(self)
        row.addWidget(self.caption, 1)
        for (text, button), write in zip(self.buttons.items(), (latex, python_code), strict=True):
            button.setText(text)
            button.setIcon(theme.icon("mdi6.content-copy", theme.MUTED))
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setObjectName("tab")
            button.setAccessibleName(f"Copy the {name.lower()} as {text}")
            button.setToolTip(
                tooltip("Copy as LaTeX." if write is latex else "Copy as python-control code, with every digit.")
            )
            button.clicked.connect(lambda _=False, button=button, write=write: self._copy(button, write))
            row.addWidget(button)
        column.setContentsMargins(0, 0, 2, 4)
        column.setSpacing(0)
        column.addLayout(row)
        column.addWidget(self._fraction)

    def show_roots(self, roots: Roots) -> None:
        self._roots = roots
        left_out = f"; without {roots.left_out} root{'s' * (roots.left_out > 1)} at z ≤ 0" * bool(roots.left_out)
        self.caption.say(f"{self._name}, {_MEANINGS[self.symbol[0]]}{left_out}")
        self._fraction.show_formula(self.symbol, roots)

    def _copy(self, button: QToolButton, write: Callable[[Roots, str], str]) -> None:
        if self._roots:
            QApplication.clipboard().setText(write(self._roots, self.symbol))
            QToolTip.showText(button.mapToGlobal(button.rect().bottomLeft()), "Copied", button)


class FormulaView(View[dict[str, Roots]]):
    purpose = "The transfer functions of the controllers and the loop, to copy as LaTeX or as python-control code."
    compares = False

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.readouts.hide()
        self.planes = plane_tabs()
        self.planes.choose("z")
        self.planes.chosen.connect(self.renew)
        self.option_row.addWidget(self.planes)
        self.formulas: dict[str, Formula] = {}
        self.message, page, scroll = label(style="muted", wrap=True), QWidget(), QScrollArea(widgetResizable=True)
        self._list = QVBoxLayout(page)
        self._list.setContentsMargins(0, 0, 0, 0)
        self._list.addWidget(self.message)
        self._list.addStretch()
        scroll.setAccessibleName("Transfer functions")
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        scroll.setWidget(page)
        self.column.addWidget(scroll)

    def tracer(self) -> Callable[[Design], dict[str, Roots]]:
        in_s = self.planes.current() == "s"

        def trace(design: Design) -> dict[str, Roots]:
            offered = design.system_names()
            names = [CLOSED_LOOP, *(name for name in offered if name.startswith(CONTROLLER)), OPEN_LOOP]
            found = {name: roots_of(design.system(name), design.step).cancelled() for name in names if name in offered}
            return {name: roots.in_s() if in_s else roots for name, roots in found.items()}

        return trace

    def draw(self, design: Design, own: dict[str, Roots], others: Sequence[tuple[Overlay, object]]) -> None:
        self.message.hide()
        self._keep(list(own))
        for name, roots in own.items():
            self.formulas[name].show_roots(roots)

    def _keep(self, names: list[str]) -> None:
        if names != list(self.formulas):
            for formula in self.formulas.values():
                formula.hide()
                formula.deleteLater()
            self.formulas = {name: Formula(name) for name in names}
            for index, formula in enumerate(self.formulas.values()):
                self._list.insertWidget(index, formula)

    def say(self, message: str) -> None:
        super().say(message)
        self._keep([])
        self.message.setText(message)
        self.message.show()
