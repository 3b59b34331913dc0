"""Distances and nearest neighbours between rows of features, which should be centred to limit rounding."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.floating[Any]]  # (items, dimensions)
Matmul = Callable[[Features, Features], Features]

TREE_DIMENSIONS = 4  # above this, a matrix product beats a k-d tree
BLOCK_ROWS = 128  # a block of distances then stays in the processor's cache


def within_radii(queries: Features, items: Features, radii: Features, matmul: Matmul) -> NDArray[np.bool_]:
    """(queries, items): which queries lie strictly within each item's radius."""
    # |q − x| < r  ⇔  q·x + (r² − |x|²)/2 > |q|²/2
    scores = matmul(_with_column(queries, 1), _with_column(items, (radii**2 - _squared_norms(items)) / 2).T)
    return scores > _squared_norms(queries)[:, None] / 2


def nearest_items(queries: Features, items: Features, count: int, matmul: Matmul = np.matmul) -> NDArray[np.int64]:
    """(queries, count): indices into `items`, nearest first."""
    if items.shape[1] <= TREE_DIMENSIONS:
        from scipy.spatial import KDTree  # slow to import

        return np.asarray(KDTree(items).query(queries, k=range(1, count + 1))[1], np.int64)

    # The nearest item has the largest q·x − |x|²/2.
    queries, items = _with_column(queries, 1), _with_column(items, _squared_norms(items) / -2)
    nearest = np.empty((len(queries), count), np.int64)
    for start in range(0, len(queries), BLOCK_ROWS):
        closeness = matmul(queries[start : start + BLOCK_ROWS], items.T)
        for rank in range(count):  # for so few, repeated argmax is much faster than argpartition
            nearest[start : start + BLOCK_ROWS, rank] = best = closeness.argmax(axis=1)
            closeness[np.arange(len(best)), best] = -np.inf
    return nearest


def neighbour_distances(items: Features, rank: int) -> Features:
    """The distance from each item to its `rank`-th nearest other item."""
    neighbours = nearest_items(items, items, rank + 1)[:, rank]
    distances: Features = np.linalg.norm(items - items[neighbours], axis=1)
    return distances


def _squared_norms(rows: Features) -> Features:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _with_column(rows: Features, values: Features | float) -> Features:
    """An extra column lets a matrix product add an offset, which saves a pass over its large result."""
    return np.column_stack([rows, np.full(len(rows), values, rows.dtype)])
