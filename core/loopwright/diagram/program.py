"""A netlist put in running order. The simulator, the trainer and the optimizer classes all run this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats, Netlist, Op, Operation, Schedule, Signal
from loopwright.errors import DiagramError

Rows = NDArray[np.uint32]


@dataclass(frozen=True, eq=False)
class Program:
    """Row i of `code` computes register i. Inputs come first, then memories, then the rest in order."""

    code: Rows  # (rows, 4): op, operand a, operand b, table
    constants: Floats  # (rows, 2): p and q
    schedules: tuple[tuple[int, int, Schedule], ...]  # row, column of `constants`, and its value by step
    tables: Floats  # (tables, side, side)
    inputs: tuple[str, ...]
    memories: tuple[str, ...]
    outputs: dict[str, int]
    marks: tuple[str, ...] = ()
    """The names of blocks that act on the loop from outside the program, as a governor does."""

    @property
    def first_computed(self) -> int:
        return len(self.inputs) + len(self.memories)

    @cached_property
    def noises(self) -> list[str]:
        return [name for name in self.inputs if name.startswith("noise:")]

    @cached_property
    def memory_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.memories)}

    @cached_property
    def cells(self) -> Floats:
        """(side, side, tables, 4): c of c₀ + c₁·y + c₂·x + c₃·x·y, so that a look-up reads memory in one place."""
        return _cells(self.tables.tobytes(), self.tables.shape)

    def coefficients(self, step: int) -> Floats:
        values = self.constants.copy()
        for row, column, schedule in self.schedules:
            values[row, column] = schedule(np.array([float(step)]))[0]
        return values

    def scaled(self, gain: float) -> "Program":
        """A controller whose update is `gain` times this one's."""
        if gain == 1:
            return self
        return replace(
            self,
            code=np.vstack([self.code, np.array([Op.SCALE, self.outputs["update"], 0, 0], np.uint32)]),
            constants=np.vstack([self.constants, [gain, 0]]),
            outputs=self.outputs | {"update": len(self.code)},
        )

    def rows_of(self, *ops: Op) -> list[int]:
        return [row for row, op in enumerate(self.code[:, 0].tolist()) if op in ops]


@lru_cache(maxsize=4)  # the tables stay the same while a gain moves
def _cells(values: bytes, shape: tuple[int, ...]) -> Floats:
    # The far edges are cells too.
    tables = np.pad(np.frombuffer(values).reshape(shape).transpose(1, 2, 0), [(0, 1), (0, 1), (0, 0)], "edge")
    along = np.diff(tables, axis=1)
    terms = tables[:-1, :-1], along[:-1], np.diff(tables[:, :-1], axis=0), np.diff(along, axis=0)
    return np.ascontiguousarray(np.stack(terms, axis=-1))


def link(net: Netlist, outputs: Mapping[str, Signal], keep: Iterable[Signal] = ()) -> Program:
    """Order the operations that `outputs` and `keep` need. Raises `DiagramError` for an algebraic loop."""
    order = _running_order(net, net.upstream([*outputs.values(), *keep]))
    row_of: dict[Signal, int] = {}
    kept: list[Operation] = []
    for signal in order:
        operation = net.operations[signal]
        if operation.op is Op.ALIAS:
            row_of[signal] = row_of[operation.operands[0]]
        else:
            row_of[signal] = len(kept)
            kept.append(operation)

    code, constants, schedules = [], [], []
    tables: list[Floats] = []
    for row, operation in enumerate(kept):
        a, b, *_ = *(row_of[operand] for operand in operation.operands), 0, 0
        code.append((int(operation.op), a, b, len(tables)))
        if operation.table is not None:
            tables.append(operation.table)
        pair = [0.0, 0.0]
        for column, coefficient in enumerate(operation.coefficients):
            if callable(coefficient):
                schedules.append((row, column, coefficient))
            else:
                pair[column] = coefficient
        constants.append(pair)
    return Program(
        code=np.array(code, np.uint32),
        constants=np.array(constants),
        schedules=tuple(schedules),
        tables=np.array(tables, float) if tables else np.zeros((0, 2, 2)),
        inputs=tuple(operation.name for operation in kept if operation.op is Op.INPUT),
        memories=tuple(operation.name for operation in kept if operation.op is Op.MEMORY),
        outputs={name: row_of[signal] for name, signal in outputs.items()},
        marks=tuple(operation.name for operation in kept if operation.name and operation.op > Op.MEMORY),
    )


def _running_order(net: Netlist, needed: set[Signal]) -> list[Signal]:
    operations = net.operations
    given = {signal for signal in needed if operations[signal].op <= Op.MEMORY}
    sorter = TopologicalSorter({signal: operations[signal].operands for signal in sorted(needed - given)})
    try:
        computed = [signal for signal in sorter.static_order() if signal not in given]
    except CycleError as error:
        owners = list(dict.fromkeys(operations[signal].owner for signal in error.args[1]))
        route = " → ".join([*owners, owners[0]])
        raise DiagramError(
            owners[0], f"algebraic loop ({route}): its output needs itself in the same step. Add a Delay."
        ) from None
    return sorted(given, key=lambda signal: (operations[signal].op, operations[signal].name)) + computed
