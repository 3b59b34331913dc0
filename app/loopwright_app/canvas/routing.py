"""Finds each wire a way that crosses no block."""

import functools
import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

CLEARANCE, LANE_WIDTH, LANES, SQUEEZE = 18, 7, 4, 4
BEND_COST, MOST_OBSTACLES, CURVE_PIECES = 40, 24, 12
_HEADINGS = (1, 0), (0, 1), (-1, 0), (0, -1)
_EAST, _WEST = 0, 2


class Route(NamedTuple):
    points: tuple[Point, ...]
    """The corners from start to end or, for a curve, its four control points."""
    is_curve: bool = False


class Router:
    """Remembers the wires that it has routed, so that two signals do not run along one line."""

    def __init__(self, blocks: Sequence[Box]) -> None:
        self._blocks = blocks
        self._taken: list[tuple[Point, Box]] = []

    def route(self, start: Point, end: Point) -> Route:
        pull = max((end[0] - start[0]) / 2, CLEARANCE)
        curve = Route((start, (start[0] + pull, start[1]), (end[0] - pull, end[1]), end), is_curve=True)
        if end[0] >= start[0] + 10 and not self._crossed(_along(curve.points)):
            return curve
        found = None
        for clearance in (*range(CLEARANCE, CLEARANCE + LANES * LANE_WIDTH, LANE_WIDTH), SQUEEZE):
            if found and clearance == SQUEEZE:
                break
            found = self._go_round(start, end, clearance) or found
            if found and not self._overlaps(start, found):
                break
        if found is None:  # a port lies under another block
            return curve
        self._taken += [(start, leg) for leg in _legs(found)]
        return Route(found)

    def _go_round(self, start: Point, end: Point, clearance: float) -> tuple[Point, ...] | None:
        """Only the blocks that turn out to be in the way are reckoned with, which keeps the search small."""
        obstacles: set[Box] = set()
        while len(obstacles) <= MOST_OBSTACLES:
            points = _search(start, end, frozenset(obstacles), clearance)
            if points is None or not (crossed := self._crossed(points, min(clearance, 10)) - obstacles):
                return points
            obstacles |= crossed
        return None

    def _crossed(self, points: Sequence[Point], margin: float = 0) -> set[Box]:
        xs, ys = zip(*points, strict=True)
        left, top, right, bottom = min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin
        near = [box for box in self._blocks if box[0] < right and box[2] > left and box[1] < bottom and box[3] > top]
        legs = list(_legs(points)) if near else []
        return {box for box in near if any(_meet(_grown(box, margin), leg) for leg in legs)}

    def _overlaps(self, start: Point, points: Sequence[Point]) -> bool:
        return any(
            source != start and (leg[0] == leg[2]) == (other[0] == other[2]) and _meet(_grown(leg, 3), other)
            for leg in list(_legs(points))[1:-1]
            for source, other in self._taken
        )


def _along(controls: Sequence[Point]) -> list[Point]:
    (x0, y0), (x1, _), (x2, _), (x3, y3) = controls
    shares = [(piece / CURVE_PIECES, 1 - piece / CURVE_PIECES) for piece in range(1, CURVE_PIECES)]
    between = [
        (s**3 * x0 + 3 * s * t * (s * x1 + t * x2) + t**3 * x3, y0 + (y3 - y0) * t * t * (3 - 2 * t)) for t, s in shares
    ]
    return [(x0, y0), *between, (x3, y3)]


def _legs(points: Sequence[Point]) -> Iterator[Box]:
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        yield min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def _meet(one: Box, other: Box) -> bool:
    return one[0] < other[2] and one[2] > other[0] and one[1] < other[3] and one[3] > other[1]


@functools.lru_cache(maxsize=4096)
def _search(start: Point, end: Point, obstacles: frozenset[Box], clearance: float) -> tuple[Point, ...] | None:
    """A* along the lines that skirt the obstacles, for a short way with few bends."""
    first, last = (start[0] + clearance, start[1]), (end[0] - clearance, end[1])
    skirts = [_grown(box, clearance) for box in obstacles]
    walls = [_grown(box, min(clearance, 8) - 1) for box in obstacles]
    xs = sorted({first[0], last[0], *(x for box in skirts for x in box[::2])})
    between = first[1] - clearance if first[1] == last[1] else (first[1] + last[1]) / 2  # room to turn round in
    ys = sorted({first[1], last[1], between, *(y for box in skirts for y in box[1::2])})
    waiting: list[tuple[float, float, int, int, int, tuple[Point, ...]]]
    waiting, done = [(0.0, 0.0, xs.index(first[0]), ys.index(first[1]), _EAST, (start,))], set()
    while waiting:
        _, cost, column, row, heading, corners = heapq.heappop(waiting)
        if (here := (xs[column], ys[row])) == last and heading != _WEST:
            return *corners, *[last] * (heading != _EAST), end
        if (column, row, heading) in done:
            continue
        done.add((column, row, heading))
        for onward in (heading, (heading + 1) % 4, (heading - 1) % 4):
            across, down = column + _HEADINGS[onward][0], row + _HEADINGS[onward][1]
            if not (0 <= across < len(xs) and 0 <= down < len(ys)):
                continue
            leg = next(_legs([here, there := (xs[across], ys[down])]))
            if any(_meet(wall, leg) for wall in walls):
                continue
            bends = (onward != heading) + (there == last and onward != _EAST)
            spent = cost + leg[2] - leg[0] + leg[3] - leg[1] + BEND_COST * bends
            rest = abs(there[0] - last[0]) + abs(there[1] - last[1])
            heapq.heappush(
                waiting, (spent + rest, spent, across, down, onward, corners + (here,) * (onward != heading))
            )
    return None
