"""Where a new block goes, and how the others make room for it."""

import functools
import itertools
from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF

from loopwright.diagram.block import Block
from loopwright.diagram.graph import Diagram, Position
from loopwright.diagram.layout import COLUMN_GAP, ROW_GAP
from loopwright_app.canvas.block_item import BlockItem, Look

GRID = 10


def snapped(point: QPointF) -> Position:
    return GRID * round(point.x() / GRID), GRID * round(point.y() / GRID)


def area_of(diagram: Diagram, names: Collection[str]) -> QRectF:
    nodes = ((name, diagram.blocks[name]) for name in names)
    areas = (frame_of(name, node.params).translated(*node.position) for name, node in nodes)
    return functools.reduce(QRectF.united, areas, QRectF())


def frame_of(name: str, block: Block) -> QRectF:
    return BlockItem(name, Look(block)).frame


def port_offset(name: str, block: Block, port: str, *, is_input: bool) -> QPointF:
    sockets = BlockItem(name, Look(block)).sockets
    return next(one.offset for one in sockets if (one.port.name, one.is_input) == (port, is_input))


def clear_of(area: QRectF, others: Collection[QRectF]) -> QRectF:
    """`area`, moved down, right, left or up by the least that frees it."""
    taken = [other.adjusted(-COLUMN_GAP, -2 * ROW_GAP, COLUMN_GAP, 2 * ROW_GAP) for other in others]
    headings = (0, 2), (3, 0), (-3, 0), (0, -2)  # a canvas is wider than it is high
    places = (area.translated(x * far, y * far) for far in itertools.count(0, GRID // 2) for x, y in headings)
    return next(place for place in places if not any(map(place.intersects, taken)))


def make_room(diagram: Diagram, names: Collection[str], others: dict[str, QRectF]) -> Diagram:
    """Push what the named blocks would cover to the right or, if it is in their column, up or down."""
    area = area_of(diagram, names)
    room = area.adjusted(0, -ROW_GAP / 2, COLUMN_GAP - GRID, ROW_GAP / 2)
    others = {name: QRectF(frame) for name, frame in others.items() if name in diagram.blocks and name not in names}
    if ahead := [one.left() for one in others.values() if one.intersects(room) and one.left() >= area.left() + GRID]:
        for frame in [frame for frame in others.values() if frame.left() >= min(ahead)]:
            frame.translate(area.right() + COLUMN_GAP - min(ahead), 0)
    column = [frame for frame in others.values() if frame.left() < area.right() and frame.right() > area.left()]
    above = [frame for frame in column if frame.top() < area.top()]
    below = [frame for frame in column if frame.top() >= area.top()]
    for frames, shift in (
        (above, min([0, *(room.top() - frame.bottom() for frame in above)])),
        (below, max([0, *(room.bottom() - frame.top() for frame in below)])),
    ):
        for frame in frames:
            frame.translate(0, shift)
    return diagram.move({name: (frame.left(), frame.top()) for name, frame in others.items()})
