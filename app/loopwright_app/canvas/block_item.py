"""A block on the canvas."""

import functools
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from loopwright.diagram.block import Block, Port, PortType
from loopwright.diagram.blocks.nesting import Input, Output, SubDiagram
from loopwright.diagram.blocks.note import Note
from loopwright.diagram.blocks.sources import Scope
from loopwright.diagram.graph import split
from loopwright.diagram.layout import Shape
from loopwright_app import theme
from loopwright_app.widgets import tooltip

HEADER, ROW, LINE, PAD, PORT_RADIUS, TRACE = 26, 20, 16, 12, 5, 36
MIN_WIDTH, MAX_WIDTH, NOTE_WIDTH, PROBLEM_WIDTH = 100, 330, 220, 200
LEGIBLE_ZOOM = 0.3
_LEFT, _RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)
_WRAPPED = Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextExpandTabs


@dataclass(frozen=True)
class Socket:
    """A port where it is drawn."""

    endpoint: str
    port: Port
    is_input: bool
    offset: QPointF
    wired: bool


@dataclass(frozen=True)
class Look:
    """All of the diagram that decides how a block is drawn."""

    block: Block
    wired: frozenset[str] = frozenset()
    in_use: bool = True
    bypassed: bool = False
    show_hidden: bool = False
    for_paper: bool = False


@functools.cache
def font(pixels: int = 11, *, bold: bool = False, italic: bool = False) -> QFont:
    made = QFont()
    made.setPixelSize(pixels)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    made.setItalic(italic)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # hinted text is spaced badly when zoomed
    return made


def _wrapped_height(text: str, width: float, typeface: QFont) -> float:
    return QFontMetricsF(typeface).boundingRect(QRectF(0, 0, width, 1e5), _WRAPPED, text).height()


def _caption(port: Port) -> str:
    return port.name.replace("generator_", "G ").replace("discriminator_", "D ").replace("_", " ")


class BlockItem(QGraphicsItem):
    def __init__(self, name: str, look: Look) -> None:
        super().__init__()
        self.name, self.problem, self.state, self.is_target = name, "", "", False
        self.trace: list[QPointF] = []
        """A scope's signal, within the unit square."""
        self.frame = self._callout = self._bounds = QRectF()
        self.setFlags(QGraphicsItem.GraphicsItemFlag.ItemIsMovable | QGraphicsItem.GraphicsItemFlag.ItemIsSelectable)
        if not look.for_paper:
            self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)  # so that a pan paints no text
        self.set_look(look)

    def set_look(self, look: Look) -> None:
        self.look, block = look, look.block
        is_named = isinstance(block, SubDiagram | Input | Output)
        self._title, self._subtitle = (self.name, "") if is_named else (block.title, self.name)
        self._formula, self._summary = block.formula(), block.summary()
        inputs, outputs = (
            [port for port in ports if not port.hidden or look.show_hidden or port.name in look.wired]
            for ports in (block.inputs(), block.outputs())
        )
        rows = max(len(inputs), len(outputs), 1)
        if isinstance(block, Note):
            height = _wrapped_height(block.text, NOTE_WIDTH - 2 * PAD, font(12))
            self.frame = QRectF(0, 0, NOTE_WIDTH, round(max(height, LINE) + 2 * PAD))
        else:
            below = LINE * (bool(self._formula) + bool(self._summary)) + TRACE * self._has_trace()
            self.frame = QRectF(0, 0, self._width(inputs, outputs), HEADER + rows * ROW + below + 8)
        self.sockets = [
            Socket(
                f"{self.name}.{port.name}",
                port,
                ports is inputs,
                QPointF(
                    0 if ports is inputs else self.frame.width(),
                    round(HEADER + 3 + ROW * (0.5 + _row(index, len(ports), rows))),
                ),
                port.name in look.wired,
            )
            for ports in (inputs, outputs)
            for index, port in enumerate(ports)
        ]
        self.setOpacity(1 if look.in_use else 0.65)
        self.set_problem(self.problem)

    def _has_trace(self) -> bool:
        return isinstance(self.look.block, Scope) and not self.look.for_paper

    def _width(self, inputs: list[Port], outputs: list[Port]) -> float:
        measure = QFontMetricsF(font()).horizontalAdvance
        ports = sum(max((measure(_caption(port)) for port in side), default=0) for side in (inputs, outputs)) + 24
        title = QFontMetricsF(font(13, bold=True)).horizontalAdvance(self._title) + measure(self._subtitle) + 30
        # Coarse steps, so that the block does not twitch while a slider changes its numbers.
        formula = 20 * -(-QFontMetricsF(font(italic=True)).horizontalAdvance(self._formula) // 20)
        summary = max(7.0 * 8 * -(-len(self._summary) // 8) - 2 * PAD, measure(self._summary))
        width = max(MIN_WIDTH, 10 * round((max(ports, title, formula, summary) + 2 * PAD + 5) / 10))
        return width if self.look.for_paper else min(width, MAX_WIDTH)

    def set_problem(self, problem: str) -> None:
        look, self.problem = self.look, problem
        width = max(self.frame.width(), PROBLEM_WIDTH)
        height = _wrapped_height(problem, width - 16, font()) + 10
        self._callout = QRectF(0, self.frame.height() + 4, width, height) if problem else QRectF()
        if (bounds := self.frame.united(self._callout).adjusted(-8, -12, 8, 3)) != self._bounds:
            self.prepareGeometryChange()
            self._bounds = bounds
        self.setZValue(0.5 if problem else -2 if isinstance(look.block, Note) else 0)
        remark = "Bypassed: its input goes straight on." if look.bypassed else "Not in a loop yet, so it has no effect."
        lines = (self.name, problem or look.block.purpose(), self._formula, remark * (look.bypassed or not look.in_use))
        self.setToolTip(tooltip("\n".join(filter(None, lines))))
        self.update()

    def set_state(self, state: str) -> None:
        if state != self.state:
            self.state = state
            self.update()

    def area(self) -> QRectF:
        return self.frame.translated(self.pos())

    def outline(self) -> Shape:
        inputs, outputs = (
            {split(one.endpoint)[1]: one.offset.y() for one in self.sockets if one.is_input == side}
            for side in (True, False)
        )
        return Shape(self.frame.width(), self.frame.height(), inputs, outputs)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def shape(self) -> QPainterPath:
        path = QPainterPath()
        path.addRect(self.frame)
        return path

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        look, block = self.look, self.look.block
        accent, icon = theme.CATEGORIES[block.category]
        outline = QPainterPath()
        outline.addRoundedRect(self.frame, 8, 8)
        if isinstance(block, Note):
            painter.fillPath(outline, QColor(theme.blend(theme.CARD, theme.ORANGE, 0.16)))
        else:
            painter.fillPath(outline, QColor(theme.CARD))
            heading = QPainterPath()
            heading.addRect(0, 0, self.frame.width(), HEADER)
            tint = theme.blend(theme.CARD, theme.FAINT if look.bypassed else accent, 0.2)
            painter.fillPath(outline.intersected(heading), QColor(tint))
        edge = theme.FAINT if look.for_paper or look.bypassed else theme.BORDER
        edge = theme.TEXT if self.isSelected() or self.is_target else theme.RED if self.problem else edge
        style = Qt.PenStyle.DashLine if look.bypassed or self.is_target else Qt.PenStyle.SolidLine
        painter.strokePath(outline, QPen(QColor(edge), 1.6 if edge in (theme.TEXT, theme.RED) else 1, style))
        if look.for_paper or painter.worldTransform().m11() >= LEGIBLE_ZOOM:
            self._paint_note(painter, block) if isinstance(block, Note) else self._paint_words(painter, icon, accent)
        self._paint_sockets(painter)
        if self.problem:
            self._paint_label(painter, self._callout, theme.RED)
            painter.drawText(self._callout.adjusted(8, 5, -8, 0), _WRAPPED, self.problem)
        if state := "bypassed" if look.bypassed else self.state:
            width = min(QFontMetricsF(font(10)).horizontalAdvance(state) + 12, self.frame.width() - 8)
            self._paint_label(painter, chip := QRectF(self.frame.width() - width - 6, -11, width, 15), accent)
            _write(painter, chip, state, Qt.AlignmentFlag.AlignCenter, theme.TEXT, font(10))

    def _paint_note(self, painter: QPainter, note: Note) -> None:
        painter.setFont(font(12))
        painter.setPen(QColor(theme.TEXT if note.text else theme.MUTED))
        painter.drawText(self.frame.adjusted(PAD, PAD, -PAD, 0), _WRAPPED, note.text or "Double-click to write.")

    def _paint_words(self, painter: QPainter, icon: str, accent: str) -> None:
        look, frame = self.look, self.frame
        if not look.for_paper:  # an icon is a letter of a font that a reader lacks
            drawn = theme.icon("mdi6.alert", theme.RED) if self.problem else theme.icon(icon, accent)
            drawn.paint(painter, QRect(9, 5, 16, 16))
        heading = QRectF(0, 0, frame.width() - PAD, HEADER).adjusted(PAD if look.for_paper else 30, 0, 0, 0)
        _write(painter, heading, self._title, _LEFT, theme.TEXT, font(13, bold=True))
        heading.adjust(QFontMetricsF(font(13, bold=True)).horizontalAdvance(self._title) + 8, 0, 0, 0)
        _write(painter, heading, self._subtitle, _RIGHT, theme.MUTED, font())
        line = QRectF(PAD, frame.height() - LINE - 5, frame.width() - 2 * PAD, LINE)
        for text, typeface in ((self._summary, font()), (self._formula, font(italic=True))):
            if text:
                _write(painter, line, text, _LEFT, theme.MUTED, typeface)
                line.translate(0, -LINE)
        if look.bypassed:
            inlet, outlet = self.sockets[0], next(one for one in self.sockets if not one.is_input)
            painter.setPen(QPen(QColor(theme.MUTED), 1.8))
            painter.drawLine(inlet.offset, outlet.offset)
            return
        for socket in self.sockets:
            row = QRectF(PAD, socket.offset.y() - ROW / 2, frame.width() - 2 * PAD, ROW)
            _write(painter, row, _caption(socket.port), _LEFT if socket.is_input else _RIGHT, theme.TEXT, font())
        if self._has_trace():
            screen = QRectF(PAD, frame.height() - TRACE - 6, frame.width() - 2 * PAD, TRACE - 2)
            painter.fillRect(screen, QColor(theme.GROUND))
            painter.setPen(QPen(QColor(accent), 1.2))
            width, height = screen.width(), screen.height() - 6
            points = [screen.topLeft() + QPointF(at.x() * width, 3 + at.y() * height) for at in self.trace]
            painter.drawPolyline(QPolygonF(points))

    def _paint_sockets(self, painter: QPainter) -> None:
        for socket in self.sockets:
            colour = QColor(theme.port_colour(self.look.block, socket.port))
            painter.setPen(QPen(colour, 1.5))
            painter.setBrush(colour if socket.wired else QColor(theme.GROUND))
            dot = QRectF(-PORT_RADIUS, -PORT_RADIUS, 2 * PORT_RADIUS, 2 * PORT_RADIUS).translated(socket.offset)
            rounding = PORT_RADIUS if socket.port.type is PortType.SIGNAL else 1.5  # the shape tells the type too
            painter.drawRoundedRect(dot, rounding, rounding)

    @staticmethod
    def _paint_label(painter: QPainter, box: QRectF, colour: str) -> None:
        """The ground for a few words, with the painter left ready to write them."""
        painter.setPen(QPen(QColor(theme.blend(theme.CARD, colour, 0.7)), 1))
        painter.setBrush(QColor(theme.blend(theme.CARD, colour, 0.14)))
        painter.drawRoundedRect(box, 5, 5)
        painter.setPen(QColor(theme.TEXT))
        painter.setFont(font())


def _write(painter: QPainter, box: QRectF, text: str, align: Qt.AlignmentFlag, colour: str, typeface: QFont) -> None:
    painter.setFont(typeface)
    painter.setPen(QColor(colour))
    painter.drawText(box, align, QFontMetricsF(typeface).elidedText(text, Qt.TextElideMode.ElideRight, box.width()))


def _row(index: int, count: int, rows: int) -> float:
    """The side with fewer ports is spread out, so that a player's two ports stand level."""
    return index * (rows - 1) / (count - 1) if count > 1 else (rows - 1) / 2
