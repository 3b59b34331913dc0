"""What the colour behind a token means, and the key to it."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame

from loopwright.language.passage import Token
from loopwright_app import theme
from loopwright_app.widgets import Page, Tabs, label, row, tooltip

DEEPEST = 0.6  # the opacity behind which text still reads well


class Shade(NamedTuple):
    figure: Callable[[Token], float | None]
    top: float
    top_label: str
    colour: str
    method: str

    def of(self, token: Token) -> QColor:
        return self.at(min(max(self.figure(token) or 0, 0) / self.top, 1))

    def at(self, share: float) -> QColor:
        return theme.faded(self.colour, DEEPEST * share)


ENTROPY = Shade(
    lambda token: token.creativity, 1, "1", theme.BLUE, "The entropy over ln|V|: how open the choice of token was."
)
KL = Shade(
    lambda token: token.kl,
    1,
    "1 nat from the truth",
    theme.ORANGE,
    "KL(truth ‖ model) where the token was chosen. The rest of a false sentence has no truth, and no shade.",
)
SHIFT = Shade(
    lambda token: token.shift,
    1,
    "1 nat from α = 0",
    theme.ORANGE,
    "With no source of truth, this is KL(model ‖ tilted model): how far α has moved the model.",
)
SURPRISE = Shade(
    lambda token: token.surprise, 10, "10 nats", theme.PINK, "−ln q of the token. Its mean is the cross-entropy."
)


class ShadeKey(Page):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.tabs = Tabs(["Entropy", "KL", "Surprise"])
        self.tabs.chosen.connect(self._choose)
        self.shade, self._has_truth = ENTROPY, True
        self._scale, self.top = QFrame(), label(style="small")
        self._scale.setFixedSize(48, 9)
        self.body.addLayout(row(self.tabs, None, label("0", "small"), self._scale, self.top))
        self._choose()
        theme.changed.connect(self._choose)

    def set_has_truth(self, has_truth: bool) -> None:
        if has_truth != self._has_truth:
            self._has_truth = has_truth
            self._choose()

    def _choose(self) -> None:
        shades = dict(zip(self.tabs.buttons, (ENTROPY, KL if self._has_truth else SHIFT, SURPRISE), strict=True))
        for name, shade in shades.items():
            self.tabs.buttons[name].setToolTip(tooltip(shade.method))
        self.shade = shades[self.tabs.current()]
        stops = ", ".join(f"stop: {end} {self.shade.at(end).name(QColor.NameFormat.HexArgb)}" for end in (0, 1))
        self._scale.setStyleSheet(f"QFrame {{ background: qlineargradient(x1: 0, x2: 1, {stops}) }}")
        self.top.setText(self.shade.top_label)
        self.setToolTip(tooltip(self.shade.method))
        self.changed.emit()
