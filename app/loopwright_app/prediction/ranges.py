"""The stable, marginal and unstable ranges, under a learning-rate slider."""

import itertools
import math

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from loopwright.diagram.graph import Diagram
from loopwright.plant.measured import Outlook
from loopwright.simulation.rivals import loop_rates
from loopwright_app import theme
from loopwright_app.inspector.editors import NumberEditor
from loopwright_app.inspector.panel import Inspector
from loopwright_app.widgets import tooltip

HANDLE_WIDTH = 12


class RangeStrip(QWidget):
    """Lies over a slider. Its ranges differ in height too, for those who cannot tell the colours apart."""

    def __init__(self, editor: NumberEditor) -> None:
        super().__init__(editor.slider)
        self._editor = editor
        self.edges: tuple[float, float] | None = None
        """The rates at which the stable range ends and the unstable one begins."""
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(editor.slider.size())
        editor.slider.installEventFilter(self)
        self.show()

    def show_edges(self, edges: tuple[float, float] | None) -> None:
        self.edges, text = edges, ""
        if edges and math.isfinite(edges[1]):
            text = f"Stable up to {edges[0]:.2g}, then marginal. Runs diverge from about {edges[1]:.2g}."
        self._editor.slider.setToolTip(tooltip(text))
        self._editor.slider.setAccessibleDescription(text)
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.resize(watched.size())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.edges:
            return
        shares = [0, *map(self._editor.share_of, self.edges), 1]
        places = [HANDLE_WIDTH / 2 + share * (self.width() - HANDLE_WIDTH) for share in shares]
        looks = (theme.GREEN, 2), (theme.ORANGE, 3), (theme.RED, 4)
        with QPainter(self) as painter:
            for (left, right), (colour, height) in zip(itertools.pairwise(places), looks, strict=True):
                painter.fillRect(QRectF(left, self.height() - height, right - left, height), QColor(colour))


def show_ranges(inspector: Inspector, diagram: Diagram, outlook: Outlook | None) -> None:
    edges = {
        key: (rate * limits.stable, rate * limits.divergence)
        for player, limits in (outlook.by_player.items() if outlook else ())
        for key, rate in loop_rates(diagram, player).items()
        if rate > 0
    }
    for key, editor in inspector.editors.items():
        if key.endswith((".lr", ".gain")) and isinstance(editor, NumberEditor):
            (editor.slider.findChild(RangeStrip) or RangeStrip(editor)).show_edges(edges.get(key))
