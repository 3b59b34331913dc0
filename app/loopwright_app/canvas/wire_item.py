"""A wire on the canvas."""

import itertools

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterPathStroker, QPen, QTransform
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem, QStyleOptionGraphicsItem, QWidget

from loopwright.diagram.graph import Wire
from loopwright_app import theme
from loopwright_app.canvas.routing import Route

CORNER, GRIP = 12, 12


def _path(route: Route) -> QPainterPath:
    points = list(itertools.starmap(QPointF, route.points))
    path = QPainterPath(points[0])
    if route.is_curve:
        path.cubicTo(points[1], points[2], points[3])
        return path
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path.lineTo(_toward(corner, before))
        path.quadTo(corner, _toward(corner, after))
    path.lineTo(points[-1])
    return path


def _toward(corner: QPointF, other: QPointF) -> QPointF:
    line = QLineF(corner, other)
    return line.pointAt(min(CORNER / line.length(), 0.5)) if line.length() else corner


class WireItem(QGraphicsPathItem):
    def __init__(self, wire: Wire | None) -> None:
        super().__init__()
        self.wire, self.is_target = wire, False
        self._route: Route | None = None
        self._arrow = QPainterPath()
        self.setZValue(-1)
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsSelectable, wire is not None)
        self.setPen(QPen(Qt.GlobalColor.transparent, GRIP))  # Qt takes the bounds from it, with no call to Python
        self._pen = QPen()

    def set_colour(self, colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
        if (pen := QPen(QColor(colour), 1.8, style, Qt.PenCapStyle.RoundCap)) != self._pen:
            self._pen = pen
            self.update()

    def set_route(self, route: Route) -> None:
        if route == self._route:
            return
        self._route, path = route, _path(route)
        self._arrow = QPainterPath()
        if path.length() > 50:  # an arrowhead halfway shows which way the signal runs
            middle = path.pointAtPercent(0.5)
            self._arrow.addPolygon([QPointF(5, 0), QPointF(-4, 4.5), QPointF(-4, -4.5)])
            self._arrow = (
                QTransform.fromTranslate(middle.x(), middle.y()).rotate(-path.angleAtPercent(0.5)).map(self._arrow)
            )
        self.setPath(path)

    def shape(self) -> QPainterPath:
        stroker = QPainterPathStroker()  # Qt's own shape takes in all that a bent wire encloses
        stroker.setWidth(GRIP)
        return stroker.createStroke(self.path())

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        pen = QPen(QColor(theme.TEXT), 2.6) if self.is_target or self.isSelected() else self._pen
        painter.strokePath(self.path(), pen)
        painter.fillPath(self._arrow, pen.color())
