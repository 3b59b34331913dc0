"""A loop's stability over a grid of two parameters."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats
from loopwright.errors import LoopwrightError
from loopwright.simulation.analysis import Stability, stability_of
from loopwright.simulation.axes import Axis
from loopwright.simulation.design import Design
from loopwright.simulation.linear import ON_CIRCLE, is_linear

SIDE = 100
VERDICTS = (*Stability, None)
"""By the numbers that a map holds. None is for values that a block refuses."""
QUICK_ORDER = 24  # a loop of more states than this is mapped coarsely first
USUAL_SHARE = 0.15  # of the cells that refining solves

Cells = NDArray[np.intp]
Codes = NDArray[np.int8]
DesignAt = Callable[[float, float], Design]
Judge = Callable[[Cells, Cells], tuple[Codes, Floats]]
"""The verdicts and growths of the cells at some columns and rows."""


@dataclass(frozen=True)
class StabilityMap:
    x: Axis
    y: Axis
    verdicts: Codes  # (x, y)
    growths: Floats
    """ln|z| of the slowest pole: what the response grows by in a step. NaN on a measured plant."""
    done: float = 1.0

    def at(self, x: float, y: float) -> tuple[Stability | None, float]:
        """The verdict and the growth of the cell at a place on the plot."""
        cell = tuple(
            int(np.interp(place, [axis.place(axis.low), axis.place(axis.high)], [0, len(self.verdicts) - 0.5]))
            for axis, place in ((self.x, x), (self.y, y))
        )
        return VERDICTS[self.verdicts[cell]], float(self.growths[cell])


def stability_map(design_at: DesignAt, x: Axis, y: Axis, side: int = SIDE) -> Iterator[StabilityMap | None]:
    """Ever finer maps, with None between them wherever the work may be given up.

    A small linear loop gives one map, with every cell solved. Any other is solved at every fourth cell, and then at
    every cell along the borders between verdicts.
    """
    xs, ys = x.centres(side), y.centres(side)
    try:
        across, up = yield from _transitions(design_at, x, y, side)
    except (_NotSmooth, LoopwrightError):
        judge, batch = _one_by_one(design_at, xs, ys), 1
    else:
        order = up.shape[-1]

        def judge(columns: Cells, rows: Cells) -> tuple[Codes, Floats]:
            return _by_growth(np.einsum("ck,ckij->cij", across[columns], up[rows]))

        if order <= QUICK_ORDER:
            solved, terms = [], up.swapaxes(0, 1).reshape(across.shape[1], -1)
            for first in range(0, side, 4):
                matrices = across[first : first + 4] @ terms
                solved.append(_by_growth(matrices.reshape(len(matrices) * side, order, order)))
                yield None
            verdicts, growths = (np.concatenate(part).reshape(side, side) for part in zip(*solved, strict=True))
            yield StabilityMap(x, y, verdicts, growths)
            return
        batch = max(10**7 // order**3, 1)
    for refined in _refine(judge, side, batch):
        yield refined and StabilityMap(x, y, *refined)


def _one_by_one(design_at: DesignAt, xs: Floats, ys: Floats) -> Judge:
    @functools.cache  # whole numbers fill many cells
    def solve(x: float, y: float) -> tuple[int, float]:
        try:
            design = design_at(x, y)
            if design.outlook:
                return VERDICTS.index(design.outlook.stability), np.nan
            radius = np.abs(design.poles).max(initial=1e-9) if design.inner.is_sound else np.inf
            return VERDICTS.index(stability_of(design)), float(np.log(radius))
        except LoopwrightError:
            return VERDICTS.index(None), np.nan

    def judge(columns: Cells, rows: Cells) -> tuple[Codes, Floats]:
        verdicts, growths = zip(*map(solve, xs[columns].tolist(), ys[rows].tolist()), strict=True)
        return np.array(verdicts, np.int8), np.array(growths)

    return judge


def _refine(judge: Judge, side: int, batch: int) -> Iterator[tuple[Codes, Floats, float] | None]:
    """A cell that is not solved takes after the nearest that is."""
    from scipy.ndimage import distance_transform_edt, maximum_filter, minimum_filter  # slow to import

    verdicts, growths, known = np.zeros((side, side), np.int8), np.zeros((side, side)), np.zeros((side, side), bool)

    def filled() -> tuple[Codes, Floats, float]:
        nearest = tuple(distance_transform_edt(~known, return_distances=False, return_indices=True))
        return verdicts[nearest], growths[nearest], min(float(known.mean()) / USUAL_SHARE, 0.99)

    # The finest pass is repeated, since a border may run on past the cells just solved.
    for stride in itertools.chain([32, 16, 8, 4, 2], itertools.repeat(1)):
        lines, wanted = np.unique([*range(0, side, stride), side - 1]), np.zeros_like(known)
        wanted[np.ix_(lines, lines)] = True
        if stride < 4:
            guess = filled()[0]
            wanted &= maximum_filter(guess, 2 * stride + 1) != minimum_filter(guess, 2 * stride + 1)
        columns, rows = np.nonzero(wanted & ~known)
        if stride == 1 and not len(columns):
            break
        for count, start in enumerate(range(0, len(columns), batch), 1):
            cells = columns[start : start + batch], rows[start : start + batch]
            (verdicts[cells], growths[cells]), known[cells] = judge(*cells), True
            yield filled() if count % 40 == 0 or start + batch >= len(columns) else None
    yield *filled()[:2], 1.0


class _NotSmooth(Exception):
    """The loop is measured or not linear, or its matrix is no smooth function of the two parameters."""


def _transitions(design_at: DesignAt, x: Axis, y: Axis, side: int) -> Generator[None, None, tuple[Floats, Floats]]:
    """A[column, row] = Σₖ across[column, k]·up[row, k], from a few compilations in place of one for each cell.

    A is a polynomial of low degree in most parameters, and analytic in the rest, so Chebyshev's points give it to nine
    digits. Cells that were not used are compiled as a check.
    """
    shapes = set()

    @functools.cache
    def compiled(at_x: float, at_y: float) -> Floats:
        design = design_at(at_x, at_y)
        if design.plant or not is_linear(program := design.clean.loop.program) or not design.inner.is_sound:
            raise _NotSmooth
        shapes.add(tuple(program.memories[state] for state in design.inner.states))
        if len(shapes) > 1:
            raise _NotSmooth
        return design.inner.a

    if x.whole or y.whole:
        raise _NotSmooth
    some_x, some_y = (float(_nodes(axis, 3)[0]) for axis in (x, y))
    x_nodes = yield from _enough_nodes(x, side, lambda value: compiled(value, some_y))
    y_nodes = yield from _enough_nodes(y, side, lambda value: compiled(some_x, value))
    if len(x_nodes) * len(y_nodes) > 10 * side:
        raise _NotSmooth
    samples = []
    for at_x in x_nodes.tolist():
        samples.append([compiled(at_x, at_y) for at_y in y_nodes.tolist()])
        yield None
    across, up = _weights(x, x_nodes, side), np.einsum("yl,klij->ykij", _weights(y, y_nodes, side), np.array(samples))
    for column, row in ((0, side - 1), (side - 1, 0), (side // 3, side // 2)):
        exact = compiled(x.centres(side)[column], y.centres(side)[row])
        if not np.allclose(np.tensordot(across[column], up[row], 1), exact, rtol=1e-6, atol=1e-8):
            raise _NotSmooth
    return across, up


def _scaled(axis: Axis, values: Floats) -> Floats:
    return (2 * values - axis.low - axis.high) / (axis.high - axis.low)


def _nodes(axis: Axis, count: int) -> Floats:
    """None lies at an end, where a gain of 0 would take memories out. Each set holds those of a third its size."""
    shares = (1 + np.cos(np.pi * (np.arange(1, 2 * count, 2) / (2 * count)))) / 2
    return np.asarray(axis.low + (axis.high - axis.low) * shares)


def _enough_nodes(axis: Axis, side: int, matrix_at: Callable[[float], Floats]) -> Generator[None, None, Floats]:
    for count in (3, 9, 27):
        nodes, samples = _nodes(axis, count), []
        for node in nodes.tolist():
            samples.append(matrix_at(node).ravel())
            yield None
        terms = np.abs(np.linalg.solve(chebyshev.chebvander(_scaled(axis, nodes), count - 1), samples))
        needed = 1 + np.flatnonzero((terms > 1e-9 * terms.max(axis=0) + 1e-14).any(axis=1)).max(initial=0)
        if needed < count:
            return nodes[np.linspace(0, count - 1, needed).round().astype(int)] if needed < 14 else nodes
    return axis.centres(side)


def _weights(axis: Axis, nodes: Floats, side: int) -> Floats:
    """(cells, nodes): what each node counts for in each cell."""
    if np.array_equal(nodes, axis.centres(side)):
        return np.eye(side)
    at_nodes, at_cells = (
        chebyshev.chebvander(_scaled(axis, one), len(nodes) - 1) for one in (nodes, axis.centres(side))
    )
    return np.asarray(np.linalg.solve(at_nodes.T, at_cells.T).T, float)


def _by_growth(matrices: Floats) -> tuple[Codes, Floats]:
    growths = growth_rates(matrices)
    return (growths > -ON_CIRCLE).astype(np.int8) + (growths > ON_CIRCLE), growths


@np.errstate(all="ignore")
def growth_rates(matrices: Floats) -> Floats:
    """ln of each matrix's spectral radius, to a few percent, at a fraction of the cost of its eigenvalues.

    A is squared until Aᴺ has grown or shrunk by e⁶⁰, which no transient does. Then ρ = (‖Aᴺ‖/‖A^(N/2)‖)^(2/N).
    """
    rates, active = np.zeros(len(matrices)), np.arange(len(matrices))
    powers = matrices
    before = _log_norms(powers)
    for squarings in range(31):
        powers = powers @ powers
        sizes = _log_norms(powers)
        rates[active] = (sizes - before) / 2**squarings
        before, going = sizes, np.abs(sizes) < 60
        if not going.all():
            powers, active, before = powers[going], active[going], sizes[going]
            if not len(active):
                break
    return np.where(np.isnan(rates), np.where(np.abs(matrices).max(axis=(1, 2), initial=0) > 1, np.inf, -np.inf), rates)


def _log_norms(matrices: Floats) -> Floats:
    rows = matrices.reshape(len(matrices), matrices.shape[1] ** 2)
    return np.asarray(np.log(np.vecdot(rows, rows)) / 2)
