"""One step of a program on every weight, as a single loop that reads and writes each number once.

The loop is compiled for the program's wiring. Gains are its arguments, so a slider compiles nothing.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from loopwright.diagram.cpu_operations import interpolate, locate, operate
from loopwright.diagram.machine_code import FLOAT32, FLOAT64, INT32, INT64, Compiled, Function, Value
from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Program

LANES = 16
STRIP = 128  # elements whose look-ups are located together
PIECE = 4096  # elements that one thread takes together. Energies add up by piece, whatever the number of threads.
GRAIN = 32_768  # elements that are worth a thread
LONG_PROGRAM = 400  # rows, past which careful compiling would take seconds

Runner = Callable[[Compiled, int, int, int], object]
"""Given a kernel, a count of pieces, the fewest worth a thread, and a job, it calls `kernel(begin, end, job)`."""

Stretch = tuple[int, int, int, int, int]
"""A tensor's length, and the addresses of its gradient, weights, noise and memory. The last two have a row per name."""


class _Sweep(NamedTuple):
    """All that the machine code depends on."""

    code: bytes
    inputs: tuple[str, ...]
    memories: int
    cells: tuple[int, ...]  # along a side, and tables
    located_by: tuple[tuple[int, int], ...]  # each look-up, and the first that falls in the same place
    stop: int
    watched: tuple[int, ...]
    update: int | None
    is_double: bool


def run_wide(
    program: Program,
    coefficients: Floats,
    stretches: Sequence[Stretch],
    is_double: bool,
    stop: int,
    watched: Sequence[int],
    commit: bool,
    runner: Runner,
) -> Floats:
    """Run rows up to `stop` for one step, and return Σx² of each watched register.

    Only with `commit` do the weights and the memory change. Each ENERGY must have been measured into its p.
    """
    lookups = program.rows_of(Op.LOOKUP) if len(program.tables) else []
    first_at: dict[tuple[float, ...], int] = {}
    sweep = _Sweep(
        program.code.tobytes(),
        program.inputs,
        len(program.memories),
        program.cells.shape[1:3],
        tuple((row, first_at.setdefault((*program.code[row, 1:3], coefficients[row, 0]), row)) for row in lookups),
        stop,
        tuple(watched),
        program.outputs["update"] if commit else None,
        is_double,
    )
    pieces, total, listing = 0, 0, []
    for stretch in stretches:
        listing += [pieces, *stretch]
        pieces, total = pieces - (-stretch[0] // PIECE), total + stretch[0]
    energies = np.zeros((pieces, len(watched), LANES))
    cells = program.cells.astype(float if is_double else np.float32, copy=False)
    arrays = np.ascontiguousarray(coefficients, float), cells, energies
    job = np.array([len(stretches), *(array.ctypes.data for array in arrays), *listing], np.int64)
    runner(_kernel(sweep), pieces, max(1, pieces * GRAIN // max(total, 1)), job.ctypes.data)
    return np.asarray(energies.sum(axis=(0, 2)))


@functools.lru_cache(maxsize=256)
def _kernel(sweep: _Sweep) -> Compiled:
    return _Writer(sweep).compile()


class _Writer:
    """Writes a sweep's function, which reads the job that `run_wide` lays out."""

    def __init__(self, sweep: _Sweep) -> None:
        self.sweep, self.function = sweep, Function(3)
        self.code: list[list[int]] = np.frombuffer(sweep.code, np.uint32).reshape(-1, 4).tolist()
        self.real = FLOAT64 if sweep.is_double else FLOAT32
        self.job = self.function.array(self.function.arguments[2], INT64)
        given, rows = self.function.array(self.job[1], FLOAT64), range(len(sweep.inputs) + sweep.memories, sweep.stop)
        self.gains = {row: [given[2 * row + column].to(self.real) for column in (0, 1)] for row in rows}
        self.cells = self.function.array(self.job[2], self.real)
        self.located_by = {row: first for row, first in sweep.located_by if row < sweep.stop}
        self.places = {
            first: [self.function.scratch(kind, STRIP) for kind in (INT32, self.real, self.real)]
            for first in sorted(set(self.located_by.values()))
        }

    def compile(self) -> Compiled:
        function, job, sweep = self.function, self.job, self.sweep
        begin, end, _ = function.arguments
        # The momentum of an idle weight decays until it is subnormal, and would stay so for good.
        with function.flushing(), function.counting(0, job[0]) as tensor:
            entry = job.after(tensor * 6 + 4)
            first, length = entry[0], entry[1]
            gradient, self.weights, noise, memory = (function.array(entry[at], self.real) for at in range(2, 6))
            given = {"gradient": gradient, "weights": self.weights}
            noises = (noise.after(length * row) for row in itertools.count())
            self.sources = [given[name] if name in given else next(noises) for name in sweep.inputs]
            self.sources += [memory.after(length * row) for row in range(sweep.memories)]
            with function.counting(begin.at_least(first), end.at_most(first + (length + PIECE - 1) / PIECE)) as piece:
                self.energies = function.array(job[3], FLOAT64).after(piece * (len(sweep.watched) * LANES))
                start = (piece - first) * PIECE
                stop, strip = (start + PIECE).at_most(length), STRIP if self.places else PIECE
                with function.counting(start, rest := stop / LANES * LANES, strip) as start:
                    self._strip(start, (start + strip).at_most(rest), LANES)
                self._strip(rest, stop, 1)
        return function.compile(begin, hastily=sweep.stop > LONG_PROGRAM)

    def _strip(self, start: Value, stop: Value, lanes: int) -> None:
        # Look-ups are located in loops of their own. In one loop, the processor would idle until it knew where to read.
        for row, rooms in self.places.items():
            with self.function.counting(start, stop, lanes) as index:
                _, a, b, _ = self.code[row]
                found = self._registers([a, b], start, index, lanes)
                side, tables = map(self.function.number, self.sweep.cells)
                place = locate(found[a], found[b], self._gains(row, lanes)[0], side, tables)
                for room, value in zip(rooms, place, strict=True):
                    room[index - start] = value
        with self.function.counting(start, stop, lanes) as index:
            for array in (*self.sources, self.weights) if self.places else ():
                array.prefetch(index + 2 * STRIP)  # the processor does not foresee reading that comes in bursts
            self._step(start, index, lanes)

    def _step(self, start: Value, index: Value, lanes: int) -> None:
        sweep = self.sweep
        memories = range(len(sweep.inputs), len(self.sources))
        remembered = [self.code[row][1] for row in memories]
        committed = [] if sweep.update is None else [sweep.update, *remembered]
        found = self._registers([*sweep.watched, *committed], start, index, lanes)
        for number, row in enumerate(sweep.watched):
            value = found[row].to(FLOAT64)
            self.energies[number * LANES] = value.times_plus(value, self.energies.by(lanes)[number * LANES])
        if sweep.update is not None:
            self.weights[index] = self.weights.by(lanes)[index] - found[sweep.update]
            for row, source in zip(memories, remembered, strict=True):
                self.sources[row][index] = found[source]

    def _gains(self, row: int, lanes: int) -> list[Value]:
        return [gain.spread(lanes) for gain in self.gains[row]]

    def _registers(self, wanted: list[int], start: Value, index: Value, lanes: int) -> dict[int, Value]:
        """The wanted rows at `index`, and those that they need."""
        needed = set(wanted)
        for row in reversed(self.gains):
            if row in needed and self.code[row][0] not in (Op.CONSTANT, Op.ENERGY, Op.LOOKUP):
                needed.update(self.code[row][1:3])
        found: dict[int, Value] = {}
        for row in sorted(needed):
            op, a, b, table = self.code[row]
            if row < len(self.sources):
                found[row] = self.sources[row].by(lanes)[index]
            elif op in (Op.CONSTANT, Op.ENERGY):
                found[row] = self._gains(row, lanes)[0]
            elif op == Op.LOOKUP:
                cells, across, along = (room.after(index - start) for room in self.places[self.located_by[row]])
                indices = [cells[lane] for lane in range(lanes)]
                found[row] = interpolate(self.cells.after(4 * table), indices, across.by(lanes)[0], along.by(lanes)[0])
            else:
                found[row] = operate(op, found[a], found[b], *self._gains(row, lanes))
        return found
