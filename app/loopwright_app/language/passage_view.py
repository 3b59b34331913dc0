"""Shaded tokens, with a verdict after each sentence that can be checked. Text goes in as text, never as markup."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QColor, QMouseEvent, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit, QToolTip

from loopwright.language.facts import Verdict
from loopwright.language.passage import Token, sentences
from loopwright_app import theme
from loopwright_app.language.shading import ShadeKey
from loopwright_app.language.token_card import printable, token_card
from loopwright_app.widgets import Page

VERDICTS = {
    Verdict.SEEN: ("true, seen", theme.FAINT),
    Verdict.NEW: ("✓ true, new", theme.GREEN),
    Verdict.FALSE: ("✗ false", theme.RED),
    Verdict.MALFORMED: ("✗ not a sentence", theme.RED),
}


class Span(NamedTuple):
    text: str
    token: Token | None
    """None for the note after a sentence."""
    colour: str = theme.TEXT
    is_false: bool = False


def whole_sentences(tokens: Sequence[Token]) -> list[Token]:
    """Without the sentence that the count of tokens cut short. Text that has no verdicts stays whole."""
    return [token for run, verdict in sentences(tokens) if verdict for token in run] or list(tokens)


def _spans(tokens: Sequence[Token], stale: Sequence[Token]) -> Iterator[Span]:
    for run, verdict in sentences(tokens):
        note, colour = VERDICTS[verdict] if verdict else ("", "")
        for place, token in enumerate(run):
            text = token.text if place else token.text.lstrip(" ")
            yield Span(printable(text), token, is_false=theme.current(colour) == theme.RED)
        if verdict:
            yield Span(f"   {note}\n", None, colour)
    yield from (Span(printable(token.text), token, theme.FAINT) for token in stale)


class TokenText(QTextEdit):
    def __init__(self, key: ShadeKey) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False)
        self.setObjectName("passage")
        self.setAccessibleName("Shaded tokens")
        self.setMinimumHeight(60)
        self.document().setDocumentMargin(8)
        self.viewport().setMouseTracking(True)
        self._key = key
        self.spans: list[Span] = []
        self.ends: list[int] = []
        spacing = QTextBlockFormat()
        spacing.setLineHeight(3, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
        QTextCursor(self.document()).setBlockFormat(spacing)
        key.changed.connect(lambda: self._write(self.spans, 0))

    def show_spans(self, spans: list[Span]) -> None:
        pairs = enumerate(zip(self.spans, spans, strict=False))
        self._write(spans, next((index for index, (old, new) in pairs if old != new), min(len(self.spans), len(spans))))

    def _write(self, spans: list[Span], kept: int) -> None:
        """One edit, so that no frame shows the text half replaced and the view keeps its place."""
        self.spans = spans
        del self.ends[kept:]
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        cursor.setPosition(self.ends[-1] if self.ends else 0)
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        for span in spans[kept:]:
            cursor.insertText(span.text, self._format(span))
            self.ends.append(cursor.position())
        cursor.endEditBlock()

    def _format(self, span: Span) -> QTextCharFormat:
        made = QTextCharFormat()
        made.setForeground(QColor(theme.current(span.colour)))
        if span.token is None:
            made.setFont(theme.small_font())
        elif span.token.in_prompt:
            made.setFontWeight(700)
        else:
            made.setBackground(self._key.shade.of(span.token))
        if span.is_false:
            made.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            made.setUnderlineColor(QColor(theme.RED))
        return made

    def token_at(self, point: QPoint) -> Token | None:
        scrolled = point + QPoint(0, self.verticalScrollBar().value())
        position = self.document().documentLayout().hitTest(scrolled, Qt.HitTestAccuracy.ExactHit)
        index = bisect_right(self.ends, position)
        return self.spans[index].token if position >= 0 and index < len(self.spans) else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        token = None if event.buttons() else self.token_at(event.position().toPoint())
        QToolTip.showText(event.globalPosition().toPoint(), token_card(token) if token else "", self.viewport())

    def viewportEvent(self, event: QEvent) -> bool:
        # The card is up already, and Qt's own late tooltip would take it down.
        return event.type() == QEvent.Type.ToolTip or super().viewportEvent(event)


class PassageView(Page):
    def __init__(self) -> None:
        super().__init__()
        self.key = ShadeKey()
        self.text = TokenText(self.key)
        self.tokens: list[Token] = []
        self.stale: list[Token] = []
        self.body.addWidget(self.text, 1)
        self.body.addWidget(self.key)

    def show_tokens(self, tokens: Sequence[Token], stale: Sequence[Token] = ()) -> None:
        """`stale` tokens follow, dimmed."""
        self.tokens, self.stale = list(tokens), list(stale)
        if tokens:
            self.key.set_has_truth(any(token.kl is not None for token in tokens))
        self.text.show_spans(list(_spans(tokens, stale)))

    def say(self, message: str) -> None:
        self.show_tokens([])
        self.text.setPlaceholderText(message)
