"""A wire on the canvas, and its route."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem, QStyleOptionGraphicsItem, QWidget

from loopwright.diagram.graph import Wire
from loopwright_app import theme

STUB, CLEARANCE, CORNER = 24, 18, 12


def route(start: QPointF, end: QPointF, blocks: Sequence[QRectF] = (), lane: int = 0) -> QPainterPath:
    """A curve forward, or a way back round the blocks. Feedback wires differ in `lane` so as not to overlap."""
    path = QPainterPath(start)
    if end.x() >= start.x() + 10:
        pull = QPointF(max((end.x() - start.x()) / 2, STUB), 0)
        path.cubicTo(start + pull, end - pull, end)
        return path

    extra = 7 * (lane % 4)
    right, left = start.x() + STUB + extra, end.x() - STUB - extra
    in_the_way = [block for block in blocks if block.right() > left and block.left() < right]

    def corners(level: float) -> list[QPointF]:
        return [
            QPointF(right, start.y()),
            QPointF(right, level),
            QPointF(left, level),
            QPointF(left, end.y()),
        ]

    def cost(level: float) -> float:
        points = corners(level)
        legs = [QRectF(points[k], points[k + 1]).normalized().adjusted(-6, -6, 6, 6) for k in range(3)]
        crossings = sum(leg.intersects(block) for leg in legs for block in in_the_way)
        return 10_000 * crossings + abs(level - start.y()) + abs(level - end.y())

    levels = [
        edge for block in in_the_way for edge in (block.top() - CLEARANCE - extra, block.bottom() + CLEARANCE + extra)
    ]
    points = [start, *corners(min(levels, key=cost, default=(start.y() + end.y()) / 2)), end]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path.lineTo(_toward(corner, before))
        path.quadTo(corner, _toward(corner, after))
    path.lineTo(end)
    return path


def _toward(corner: QPointF, other: QPointF) -> QPointF:
    line = QLineF(corner, other)
    return line.pointAt(min(CORNER / line.length(), 0.5)) if line.length() else corner


class WireItem(QGraphicsPathItem):
    def __init__(self, wire: Wire | None) -> None:
        super().__init__()
        self.wire = wire
        self.setZValue(-1)
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsSelectable, wire is not None)

    def set_colour(self, colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
        self.setPen(QPen(QColor(colour), 1.8, style, Qt.PenCapStyle.RoundCap))

    def shape(self) -> QPainterPath:
        stroker = QPainterPathStroker()
        stroker.setWidth(12)
        return stroker.createStroke(self.path())

    def boundingRect(self) -> QRectF:
        return self.path().controlPointRect().adjusted(-8, -8, 8, 8)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        path, pen = self.path(), QPen(QColor(theme.TEXT), 2.6) if self.isSelected() else self.pen()
        painter.strokePath(path, pen)
        if path.length() > 50:  # an arrowhead halfway shows which way the signal runs
            painter.translate(path.pointAtPercent(0.5))
            painter.rotate(-path.angleAtPercent(0.5))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(pen.color())
            painter.drawPolygon([QPointF(5, 0), QPointF(-4, 4.5), QPointF(-4, -4.5)])
