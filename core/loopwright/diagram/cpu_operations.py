"""The primitives on the CPU, written once for the simulator's single numbers and the trainer's vectors."""

from typing import NamedTuple

from loopwright.diagram.machine_code import INT32, Array, Value
from loopwright.diagram.netlist import Op

COMPUTED = [op for op in Op if Op.MEMORY < op < Op.ALIAS]


class Place(NamedTuple):
    """Where a look-up falls in `Program.cells`: the index of its cell, and how far into the cell."""

    cell: Value
    across: Value
    along: Value


def operate(op: int, a: Value, b: Value, p: Value, q: Value) -> Value:
    """Any operation but a look-up. ENERGY is that of a signal of width 1."""
    match op:
        case Op.SUM:
            return p.times_plus(a, q * b)
        case Op.SCALE:
            return p * a
        case Op.PRODUCT:
            return a * b
        case Op.NORMALISE:
            return a / p.times_plus(b.sqrt(), q)
        case Op.CLIP:
            return a.unless(a < -p, -p).unless(a > p, p)
        case Op.ENERGY:
            return a * a
    return p


def locate(a: Value, b: Value, p: Value, side: Value, tables: Value) -> Place:
    """NaN lands in the first cell."""
    end = a.like(side - 1)
    x, y = ((p * (end / 2)).times_plus(position, end / 2).at_least(0).at_most(end) for position in (a, b))
    row, column = x.to(INT32), y.to(INT32)
    return Place((row * side + column) * (tables * 4), x - row, y - column)


def interpolate(table: Array, indices: list[Value], across: Value, along: Value) -> Value:
    """Reading each lane's four terms and shuffling them into place is faster than a processor's own gather."""
    flat, by_y, by_x, by_both = _transposed([table.by(4)[index] for index in indices])
    return across.times_plus(along.times_plus(by_both, by_x), along.times_plus(by_y, flat))


def _transposed(fours: list[Value]) -> list[Value]:
    lanes = len(fours)
    if lanes == 1:
        return [fours[0].lane(term) for term in range(4)]
    rows = [_joined(fours[i::4]) for i in range(4)]

    def mixed(left: Value, right: Value, picks: tuple[int, ...]) -> Value:
        """Within each group of four lanes, where shuffles are cheap. Picks from 4 up are of `right`."""
        return left.shuffled(right, [at + i % 4 + i // 4 * lanes for at in range(0, lanes, 4) for i in picks])

    halves = [
        (mixed(rows[0], rows[1], picks), mixed(rows[2], rows[3], picks)) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))
    ]
    return [mixed(*half, picks) for half in halves for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]


def _joined(parts: list[Value]) -> Value:
    while len(parts) > 1:
        parts = [one.shuffled(other, range(2 * one.lanes)) for one, other in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]
