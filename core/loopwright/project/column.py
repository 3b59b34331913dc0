"""One logged quantity, as it grows."""

import functools
from typing import Self

import numpy as np

from loopwright.diagram.netlist import Floats

_MOST_SHARED = 2**26


class Column:
    """What `steps` and `values` give is read-only and never changes, so it needs no copy, even for another thread."""

    def __init__(self) -> None:
        self.size = 0
        self._values = np.zeros(0)
        self._steps: Floats | None = None  # while they are 1, 2, 3 and so on, as most are

    @classmethod
    def unpacked(cls, steps: Floats, values: Floats) -> Self:
        if not (steps.dtype == values.dtype == float and values.ndim == 1 and steps.shape in ((0,), values.shape)):
            raise ValueError("These arrays are not a column's.")
        column = cls()
        column.size, column._values, column._steps = len(values), values, steps if len(steps) else None
        return column

    def packed_steps(self) -> Floats:
        return np.zeros(0) if self._steps is None else self.steps

    @property
    def steps(self) -> Floats:
        return _frozen((_counting(self.size.bit_length()) if self._steps is None else self._steps)[: self.size])

    @property
    def values(self) -> Floats:
        return _frozen(self._values[: self.size])

    def extend(self, steps: Floats, values: Floats) -> None:
        end = self.size + len(values)
        if self._steps is None and (end > _MOST_SHARED or (steps != np.arange(self.size + 1, end + 1)).any()):
            self._steps = self.steps.copy()
        if self._steps is not None:
            self._steps = _written(self._steps, self.size, steps)
        self._values, self.size = _written(self._values, self.size, values), end

    def forget_after(self, step: float) -> None:
        if (kept := int(np.searchsorted(self.steps, step, "right"))) < self.size:
            self.size, self._values = kept, self._values[:kept].copy()
            self._steps = None if self._steps is None else self._steps[:kept].copy()


@functools.cache
def _counting(bits: int) -> Floats:
    return np.arange(1.0, 2**bits)


def _frozen(view: Floats) -> Floats:
    view.flags.writeable = False
    return view


def _written(store: Floats, start: int, more: Floats) -> Floats:
    end = start + len(more)
    if end > len(store):
        spare = end // 3 + end * (id(store) % 97) // 300  # unlike, so that a log's columns do not all move at once
        store, old = np.empty(end + spare), store
        store[:start] = old[:start]
    store[start:end] = more
    return store
