"""The few primitive operations from which every block is made."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

STEP_SECONDS = 0.01

Floats = NDArray[np.float64]
Signal = int
Schedule = Callable[[Floats], Floats]
"""A coefficient as a function of consecutive step numbers, counted from 0."""
Coefficient = float | Schedule


class Op(IntEnum):
    """Each gives one signal from operands a and b and coefficients p and q."""

    INPUT = 0  # given from outside
    MEMORY = 1  # a, one step ago
    CONSTANT = 2  # p
    SCALE = 3  # p·a
    SUM = 4  # p·a + q·b
    PRODUCT = 5  # a·b, where b counts as the gain when a loop is linearised
    NORMALISE = 6  # a / (p·√b + q)
    CLIP = 7  # a, held within ±p
    ENERGY = 8  # Σa² over the whole width of the signal
    LOOKUP = 9  # a square table over [−1, 1]², interpolated at (p·a, p·b)
    ALIAS = 10  # a; only there to close feedback, and gone from a linked program


class Operation(NamedTuple):
    op: Op
    operands: tuple[Signal, ...] = ()
    coefficients: tuple[Coefficient, ...] = ()
    owner: str = ""
    name: str = ""
    table: Floats | None = None


class Netlist:
    """Operations in any order. A signal is the index of the operation that gives it."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.scopes: dict[str, Signal] = {}
        self.owner = ""  # the block that users see, for error messages
        self.path = ""  # the innermost block, which names memories and noise
        self._inputs: dict[str, Signal] = {}

    def add(
        self,
        op: Op,
        operands: tuple[Signal, ...] = (),
        coefficients: tuple[Coefficient, ...] = (),
        name: str = "",
        table: Floats | None = None,
    ) -> Signal:
        self.operations.append(Operation(op, operands, coefficients, self.owner, name, table))
        return len(self.operations) - 1

    def input(self, name: str) -> Signal:
        if name not in self._inputs:
            self._inputs[name] = self.add(Op.INPUT, name=name)
        return self._inputs[name]

    def noise(self) -> Signal:
        """Unit Gaussian noise, drawn afresh for every element and step."""
        return self.input(f"noise:{self.path}")

    def placeholder(self) -> Signal:
        """A signal that can be used now and fed later."""
        return self.add(Op.ALIAS)

    def memory(self, index: int = 0) -> Signal:
        """Last step's value of whatever is fed to it. Its name lets the value outlive a change of gains."""
        return self.add(Op.MEMORY, name=f"{self.path}:{index}")

    def feed(self, target: Signal, source: Signal) -> None:
        op, _, *rest = self.operations[target]
        self.operations[target] = Operation(op, (source,), *rest)  # type: ignore[arg-type]

    def scale(self, gain: Coefficient, signal: Signal) -> Signal:
        return self.weighted_sum([(gain, signal)])

    def weighted_sum(self, terms: Iterable[tuple[Coefficient, Signal]]) -> Signal:
        # Dropping zero terms is what frees a strictly proper block of feedthrough.
        kept = [(weight, signal) for weight, signal in terms if weight != 0]
        if not kept:
            return self.add(Op.CONSTANT, (), (0.0,))
        weight, total = kept[0]
        for next_weight, signal in kept[1:]:
            weight, total = 1.0, self.add(Op.SUM, (total, signal), (weight, next_weight))
        return total if weight == 1 else self.add(Op.SCALE, (total,), (weight,))

    def leaky_sum(self, signal: Signal, decay: float, weight: float) -> Signal:
        """y ← decay·y + weight·signal"""
        previous = self.memory()
        total = self.weighted_sum([(decay, previous), (weight, signal)])
        self.feed(previous, total)
        return total

    def iir(self, signal: Signal, b: Sequence[float], a: Sequence[float], first_memory: int = 0) -> Signal:
        """A filter in transposed direct form II, with coefficients as in `scipy.signal.lfilter`."""
        taps = [(top / a[0], bottom / a[0]) for top, bottom in zip_longest(b, a, fillvalue=0.0)]
        delays = [self.memory(first_memory + index) for index in range(len(taps) - 1)]
        carried = [[(1.0, delay)] for delay in delays] + [[]]
        output = self.weighted_sum([(taps[0][0], signal), *carried[0]])
        for delay, (top, bottom), carry in zip(delays, taps[1:], carried[1:], strict=True):
            self.feed(delay, self.weighted_sum([(top, signal), (-bottom, output), *carry]))
        return output

    def memories(self) -> list[Signal]:
        return [signal for signal, operation in enumerate(self.operations) if operation.op is Op.MEMORY]

    def upstream(self, roots: Iterable[Signal]) -> set[Signal]:
        """The roots, and every signal that they depend on now or through a memory."""
        found = set(roots)
        waiting = list(found)
        while waiting:
            for operand in self.operations[waiting.pop()].operands:
                if operand not in found:
                    found.add(operand)
                    waiting.append(operand)
        return found
