"""Distances and nearest neighbours between rows of features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Features = NDArray[np.floating[Any]]  # (items, dimensions)

TREE_DIMENSIONS = 4  # above this, a matrix product beats a k-d tree
BLOCK_ROWS = 128  # a block of distances then stays in the processor's cache


def squared_distances(queries: Features, items: Features) -> Features:
    """(queries, items). Features should be centred, or rounding swamps the small distances."""
    distances: Features = queries @ (-2 * items.T)
    distances += np.square(items).sum(axis=1)
    distances += np.square(queries).sum(axis=1, keepdims=True)
    return distances


def nearest_items(queries: Features, items: Features, count: int) -> NDArray[np.int64]:
    """(queries, count): indices into `items`, nearest first."""
    if items.shape[1] <= TREE_DIMENSIONS:
        return np.asarray(KDTree(items).query(queries, k=range(1, count + 1))[1], np.int64)

    # The nearest item has the largest q·x − |x|²/2, which one more column turns into a single product.
    queries = np.column_stack([queries, np.ones(len(queries), queries.dtype)])
    items = np.column_stack([items, np.einsum("ij,ij->i", items, items) / -2])
    nearest = np.empty((len(queries), count), np.int64)
    for start in range(0, len(queries), BLOCK_ROWS):
        closeness = queries[start : start + BLOCK_ROWS] @ items.T
        for rank in range(count):  # for so few, repeated argmax is much faster than argpartition
            nearest[start : start + BLOCK_ROWS, rank] = best = closeness.argmax(axis=1)
            closeness[np.arange(len(best)), best] = -np.inf
    return nearest


def neighbour_distances(items: Features, rank: int) -> Features:
    """The distance from each item to its `rank`-th nearest other item."""
    neighbours = nearest_items(items, items, rank + 1)[:, rank]
    distances: Features = np.linalg.norm(items - items[neighbours], axis=1)
    return distances
