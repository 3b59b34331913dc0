"""Lays a diagram out in columns, so that signals run from left to right and wires run level."""

import statistics
from collections import defaultdict
from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from loopwright.diagram.graph import Diagram, Position, Wire, split

COLUMN_GAP, ROW_GAP, FEEDBACK_ROOM = 60, 22, 70


class Shape(NamedTuple):
    """A block as it is drawn. Its ports are given by their distance from its top."""

    width: float
    height: float
    inputs: Mapping[str, float]
    outputs: Mapping[str, float]


def tidy(diagram: Diagram, shapes: Mapping[str, Shape]) -> Diagram:
    """The parts that no wire joins stand one below another, and lone blocks in a row beneath them all."""
    places: dict[str, Position] = {}
    top = left = 0.0
    for names in sorted(_components(diagram), key=len, reverse=True):
        if len(names) == 1:
            places[names[0]] = left, top
            left += shapes[names[0]].width + COLUMN_GAP / 2
            continue
        found = _arrange(names, _forward_wires(diagram, names), shapes)
        highest = min(y for _, y in found.values())
        places |= {name: (x, y - highest + top) for name, (x, y) in found.items()}
        top = max(places[name][1] + shapes[name].height for name in names) + FEEDBACK_ROOM
    return diagram.move({name: (round(x), round(y)) for name, (x, y) in places.items()})


def _ends(wire: Wire) -> tuple[str, str]:
    return split(wire.source)[0], split(wire.target)[0]


def _components(diagram: Diagram) -> list[list[str]]:
    parts = {name: {name} for name in diagram.blocks}
    for first, second in map(_ends, diagram.wires):
        if parts[first] is not parts[second]:
            parts[first] |= parts[second]
            parts |= dict.fromkeys(parts[second], parts[first])
    members = defaultdict(list)
    for name, part in parts.items():
        members[id(part)].append(name)
    return list(members.values())


def _forward_wires(diagram: Diagram, names: list[str]) -> list[Wire]:
    """Without those that close a loop: a plant's updates, and then any that a walk from the sources finds."""
    leaving: dict[str, list[Wire]] = {name: [] for name in names}
    for wire in diagram.wires:
        if _ends(wire)[0] in leaving and not diagram.port(wire.target, "input").player:
            leaving[_ends(wire)[0]].append(wire)
    fed = {_ends(wire)[1] for wires in leaving.values() for wire in wires}
    forward, seen = [], set()
    for start in sorted(names, key=lambda name: name in fed):
        trail = {} if start in seen else {start: iter(leaving[start])}
        seen.add(start)
        while trail:
            if (step := next(trail[next(reversed(trail))], None)) is None:
                trail.popitem()
            elif (reached := _ends(step)[1]) not in trail:
                forward.append(step)
                if reached not in seen:
                    seen.add(reached)
                    trail[reached] = iter(leaving[reached])
    return forward


def _arrange(names: list[str], wires: list[Wire], shapes: Mapping[str, Shape]) -> dict[str, Position]:
    # For each block, its neighbours, with how far below each one's top its own top lies when their wire is level.
    before: dict[str, list[tuple[str, float]]] = {name: [] for name in names}
    after: dict[str, list[tuple[str, float]]] = {name: [] for name in names}
    for wire in wires:
        (source, output), (target, inlet) = split(wire.source), split(wire.target)
        drop = shapes[source].outputs[output] - shapes[target].inputs[inlet]
        before[target].append((source, drop))
        after[source].append((target, -drop))

    column: dict[str, int] = {}
    order = list(TopologicalSorter({name: [one for one, _ in before[name]] for name in names}).static_order())
    for name in order:
        column[name] = max((column[one] + 1 for one, _ in before[name]), default=0)
    for name in reversed(order):  # what branches out moves up to the blocks that it feeds, which shortens wires
        if len(after[name]) > len(before[name]):
            column[name] = min(column[one] for one, _ in after[name]) - 1
    columns = [[name for name in names if column[name] == index] for index in sorted(set(column.values()))]

    tops: dict[str, float] = {}
    starts = {name: [] if before[name] else after[name] for name in names}
    for sweep, neighbours in ((columns, before), (columns[::-1], after), (columns, before), (columns[::-1], starts)):
        for members in sweep:
            wanted = {}
            for name in members:
                levels = [tops[one] + drop for one, drop in neighbours[name] if one in tops]
                wanted[name] = statistics.fmean(levels) if levels else tops.get(name, 0)
            tops |= _stack(wanted, shapes)

    places: dict[str, Position] = {}
    left = 0.0
    for members in columns:
        places |= {name: (left, tops[name]) for name in members}
        left += max(shapes[name].width for name in members) + COLUMN_GAP
    return places


def _stack(wanted: dict[str, float], shapes: Mapping[str, Shape]) -> dict[str, float]:
    """The tops nearest to those wanted at which no blocks overlap: those that would are moved as one pile."""
    piles: list[list[float]] = []
    offsets, depth = {}, 0.0
    for name in sorted(wanted, key=lambda name: wanted[name] + shapes[name].height / 2):
        offsets[name] = depth
        piles.append([wanted[name] - depth])
        depth += shapes[name].height + ROW_GAP
        while len(piles) > 1 and statistics.fmean(piles[-2]) > statistics.fmean(piles[-1]):
            piles[-2:] = [piles[-2] + piles[-1]]
    shifts = [shift for pile in piles for shift in [statistics.fmean(pile)] * len(pile)]
    return {name: offset + shift for (name, offset), shift in zip(offsets.items(), shifts, strict=True)}
