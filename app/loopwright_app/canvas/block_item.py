"""A block on the canvas."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from loopwright.diagram.block import Block, Port, PortType
from loopwright_app import theme
from loopwright_app.widgets import tooltip

HEADER, ROW, FOOTER, PAD, PORT_RADIUS = 28, 22, 22, 12, 5
MIN_WIDTH, MAX_WIDTH = 120, 330
_LEFT, _RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)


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
    """All that decides how a block is drawn."""

    block: Block
    wired: frozenset[str]
    in_use: bool
    show_hidden: bool


def _font(pixels: int, weight: QFont.Weight = QFont.Weight.Normal) -> QFont:
    font = QFont()
    font.setPixelSize(pixels)
    font.setWeight(weight)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # hinted text is spaced badly when zoomed
    return font


def _caption(port: Port) -> str:
    return port.name.replace("generator_", "G ").replace("discriminator_", "D ").replace("_", " ")


class BlockItem(QGraphicsItem):
    def __init__(self, name: str, look: Look) -> None:
        super().__init__()
        self.name, self.problem = name, ""
        self.setFlags(QGraphicsItem.GraphicsItemFlag.ItemIsMovable | QGraphicsItem.GraphicsItemFlag.ItemIsSelectable)
        self._title_font, self._font = _font(13, QFont.Weight.DemiBold), _font(11)
        self.frame = QRectF()
        self.set_look(look)

    def set_look(self, look: Look) -> None:
        self.look, block = look, look.block
        self._summary = block.summary()
        inputs, outputs = (
            [port for port in ports if not port.hidden or look.show_hidden or port.name in look.wired]
            for ports in (block.inputs(), block.outputs())
        )
        rows = max(len(inputs), len(outputs), 1)
        frame = QRectF(0, 0, self._width(inputs, outputs), HEADER + rows * ROW + (FOOTER if self._summary else 6))
        if frame != self.frame:
            self.prepareGeometryChange()
            self.frame = frame
        self.sockets = [
            Socket(
                f"{self.name}.{port.name}",
                port,
                ports is inputs,
                QPointF(
                    0 if ports is inputs else frame.width(),
                    HEADER + 3 + ROW * (0.5 + _row(index, len(ports), rows)),
                ),
                port.name in look.wired,
            )
            for ports in (inputs, outputs)
            for index, port in enumerate(ports)
        ]
        self.setOpacity(1 if look.in_use else 0.6)
        self.set_problem(self.problem)

    def _width(self, inputs: list[Port], outputs: list[Port]) -> float:
        measure = QFontMetricsF(self._font).horizontalAdvance
        ports = sum(max((measure(_caption(port)) for port in side), default=0) for side in (inputs, outputs)) + 24
        title = QFontMetricsF(self._title_font).horizontalAdvance(self.look.block.title) + measure(self.name) + 34
        # Coarse steps, so that the block does not twitch while a slider changes its summary.
        summary = 7.0 * 8 * -(-len(self._summary) // 8) - 2 * PAD
        return min(max(MIN_WIDTH, 10 * round((max(ports, title, summary) + 2 * PAD + 5) / 10)), MAX_WIDTH)

    def set_problem(self, problem: str) -> None:
        self.problem = problem
        unused = "" if self.look.in_use else "\nNot in a loop yet, so it has no effect."
        self.setToolTip(tooltip(problem or self.look.block.purpose() + unused))
        self.update()

    def boundingRect(self) -> QRectF:
        return self.frame.adjusted(-8, -3, 8, 3)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        block, frame = self.look.block, self.frame
        accent, icon = theme.CATEGORIES[block.category]
        outline = QPainterPath()
        outline.addRoundedRect(frame, 8, 8)
        painter.fillPath(outline, QColor(theme.RAISED))
        painter.save()
        painter.setClipRect(QRectF(0, 0, frame.width(), HEADER))
        painter.fillPath(outline, theme.faded(accent, 0.2))
        painter.restore()
        edge = theme.RED if self.problem else theme.TEXT if self.isSelected() else theme.BORDER
        painter.strokePath(outline, QPen(QColor(edge), 1 if edge == theme.BORDER else 1.6))

        theme.icon("mdi6.alert" if self.problem else icon, theme.RED if self.problem else accent).paint(
            painter, QRect(9, 6, 16, 16)
        )
        heading = QRectF(30, 0, frame.width() - 30 - PAD, HEADER)
        self._write(painter, heading, block.title, _LEFT, theme.TEXT, self._title_font)
        heading.adjust(QFontMetricsF(self._title_font).horizontalAdvance(block.title) + 8, 0, 0, 0)
        self._write(painter, heading, self.name, _RIGHT, theme.MUTED, self._font)
        footer = QRectF(PAD, frame.height() - FOOTER, frame.width() - 2 * PAD, FOOTER - 4)
        self._write(painter, footer, self._summary, _LEFT, theme.MUTED, self._font)

        for socket in self.sockets:
            row = QRectF(PAD, socket.offset.y() - ROW / 2, frame.width() - 2 * PAD, ROW)
            self._write(
                painter,
                row,
                _caption(socket.port),
                _LEFT if socket.is_input else _RIGHT,
                theme.TEXT,
                self._font,
            )
            colour = QColor(theme.port_colour(block, socket.port))
            painter.setPen(QPen(colour, 1.5))
            painter.setBrush(colour if socket.wired else QColor(theme.GROUND))
            dot = QRectF(-PORT_RADIUS, -PORT_RADIUS, 2 * PORT_RADIUS, 2 * PORT_RADIUS).translated(socket.offset)
            rounding = PORT_RADIUS if socket.port.type is PortType.SIGNAL else 1.5  # the shape tells the type too
            painter.drawRoundedRect(dot, rounding, rounding)

    @staticmethod
    def _write(painter: QPainter, box: QRectF, text: str, align: Qt.AlignmentFlag, colour: str, font: QFont) -> None:
        painter.setFont(font)
        painter.setPen(QColor(colour))
        painter.drawText(box, align, QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width()))


def _row(index: int, count: int, rows: int) -> float:
    """The side with fewer ports is spread out, so that a player's two ports stand level."""
    return index * (rows - 1) / (count - 1) if count > 1 else rows - 1
