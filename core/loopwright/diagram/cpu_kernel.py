"""The primitives on the CPU, and an interpreter of them, so that moving a wire or a slider compiles nothing.

numba keeps the machine code beside this file or, if that is read-only, in the user's cache folder. It sees that the
code is stale only when this file changes, so all that it caches stands here.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.np.numpy_support import carray
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Rows

Reals = NDArray[np.floating[Any]]
Job = NDArray[np.int64]
"""Sizes and addresses, as `sweep.run_wide` lays them out. A thread of torch's can be given nothing else."""

CHUNK = 256  # elements at a time, so that all the registers stay in the first-level cache
PIECE = 16 * CHUNK  # elements that one thread takes together. Energies add up by piece, whatever the threads.
HEADER, ENTRY = 18, 6
CONSTANT, SCALE, SUM, PRODUCT = int(Op.CONSTANT), int(Op.SCALE), int(Op.SUM), int(Op.PRODUCT)
NORMALISE, CLIP, ENERGY = int(Op.NORMALISE), int(Op.CLIP), int(Op.ENERGY)


@njit(error_model="numpy", forceinline=True)
def operate(op: Any, a: Any, b: Any, p: Any, q: Any) -> Any:
    """Any operation but a look-up. ENERGY has been measured into p."""
    if op == SUM:
        return p * a + q * b
    if op == SCALE:
        return p * a
    if op == PRODUCT:
        return a * b
    if op == NORMALISE:
        return a / (p * np.sqrt(b) + q)
    if op == CLIP:
        return p if a > p else -p if a < -p else a
    return p


@njit(forceinline=True)
def flushed(value: Any, real: Any) -> Any:
    """An idle weight's momentum decays until it is subnormal, and many processors take a hundred cycles over those."""
    return real(0) if abs(value) < np.finfo(real).tiny else value


@njit(inline="always")
def _locate(
    registers: Reals, row: int, scale: float, side: int, cells: Rows, shares: Reals, axis: int, width: int
) -> None:
    """The table cell of each scale·position in [−1, 1], and how far into it. NaN lands in the first cell."""
    real = registers.dtype.type
    zero, middle, end = real(0), real((side - 1) / 2), real(side - 1)
    for i in range(width):
        place = (scale * registers[row, i]) * middle + middle
        place = place if place > zero else zero
        place = place if place < end else end
        cell = np.int32(place)
        cells[axis, i], shares[axis, i] = cell, place - real(cell)


@njit(cache=True, error_model="numpy", forceinline=True)
def look_up(
    code: Rows,
    gains: Reals,
    tables: Reals,
    registers: Reals,
    cells: Rows,
    shares: Reals,
    row: int,
    located: Any,
    width: int,
) -> None:
    """FuzzyPID reads three tables at one place, which is found once. `located` is the look-up before, or 0."""
    a, b, table, p = code[row, 1], code[row, 2], code[row, 3], gains[row, 0]
    if not (located and code[located, 1] == a and code[located, 2] == b and gains[located, 0] == p):
        _locate(registers, a, p, len(tables), cells, shares, 0, width)
        _locate(registers, b, p, len(tables), cells, shares, 1, width)
    for i in range(width):
        x, y, across, along = cells[0, i], cells[1, i], shares[0, i], shares[1, i]
        by_x = tables[x, y, table, 2] + along * tables[x, y, table, 3]
        registers[row, i] = tables[x, y, table, 0] + along * tables[x, y, table, 1] + across * by_x


@njit(cache=True, fastmath={"reassoc"})
def energy_of(registers: Reals, row: int, width: int) -> float:
    energy = 0.0
    for i in range(width):
        energy += np.float64(registers[row, i]) ** 2
    return energy


@njit(inline="always")
def _each(op: int, code: Rows, gains: Reals, registers: Reals, row: int, width: int) -> None:
    a, b, p, q = code[row, 1], code[row, 2], gains[row, 0], gains[row, 1]
    for i in range(width):
        registers[row, i] = operate(np.uint32(op), registers[a, i], registers[b, i], p, q)


@njit(inline="always")
def _execute(
    code: Rows,
    gains: Reals,
    tables: Reals,
    registers: Reals,
    cells: Rows,
    shares: Reals,
    start: int,
    stop: int,
    width: int,
    whole: bool,
) -> None:
    """`whole` says that the registers hold all of a signal, so that ENERGY need not have been measured."""
    located: Any = np.uint64(0)
    for row in range(np.uint64(start), np.uint64(stop)):
        # Each operation is named, so that it gets a loop of its own, which vectorises.
        op = code[row, 0]
        if op == SUM:
            _each(SUM, code, gains, registers, row, width)
        elif op == SCALE:
            _each(SCALE, code, gains, registers, row, width)
        elif op == PRODUCT:
            _each(PRODUCT, code, gains, registers, row, width)
        elif op == NORMALISE:
            _each(NORMALISE, code, gains, registers, row, width)
        elif op == CLIP:
            _each(CLIP, code, gains, registers, row, width)
        elif op == ENERGY and whole:
            registers[row, 0] = registers[code[row, 1], 0] ** 2
        elif op in (CONSTANT, ENERGY):
            _each(CONSTANT, code, gains, registers, row, width)
        else:
            look_up(code, gains, tables, registers, cells, shares, row, located, width)
            located = row


@njit(cache=True, nogil=True, error_model="numpy")
def run_steps(
    code: Rows,
    gains: Floats,
    tables: Floats,
    scheduled: Rows,
    schedules: Floats,
    inputs: Floats,
    memory: Floats,
    watched: Rows,
    bound: float,
    registers: Floats,
    traces: Floats,
) -> int:
    """Run a signal of width 1 through time. Stops before the first trace passes `bound`; returns the steps run."""
    first_memory, cells, shares = inputs.shape[0], np.empty((2, 1), np.uint32), np.empty((2, 1))
    for step in range(traces.shape[1]):
        for k in range(len(scheduled)):
            gains[scheduled[k, 0], scheduled[k, 1]] = schedules[k, step]
        for k in range(first_memory):
            registers[k, 0] = inputs[k, step]
        for k in range(len(memory)):
            registers[first_memory + k, 0] = memory[k]
        _execute(code, gains, tables, registers, cells, shares, first_memory + len(memory), len(code), 1, True)
        for k in range(len(memory)):
            memory[k] = registers[code[first_memory + k, 1], 0]
        for k in range(len(watched)):
            traces[k, step] = registers[watched[k], 0]
        if not abs(traces[0, step]) <= bound:
            return step
    return int(traces.shape[1])


@njit(locals={"pointer": types.voidptr})
def _pointer(address: int) -> Any:
    pointer = np.uintp(address)
    return pointer  # noqa: RET504 (the name gives it its type)


@njit(inline="always")
def _at(address: int, shape: Any, kind: Any) -> Any:
    return carray(_pointer(address), shape, kind)


@njit(cache=True)
def open_job(address: Any, real: Any) -> Any:
    """The job, and its code, gains, tables, watched rows and energies."""
    job = carray(address, HEADER + ENTRY * carray(address, 1, np.int64)[0], np.int64)
    code, gains = _at(job[1], (job[2], 4), np.uint32), _at(job[3], (job[2], 2), real)
    tables = _at(job[4], (job[5], job[5], job[6], 4), real)
    return job, code, gains, tables, _at(job[7], job[8], np.uint32), _at(job[9], (job[10], job[8]), np.float64)


@njit(cache=True)
def open_piece(job: Job, piece: int, real: Any) -> Any:
    """Its first and last element within its tensor, and that tensor's gradient, weights, noise and memory."""
    low, high = 0, job[0]
    while high - low > 1:  # numba takes a second to compile searchsorted
        middle = (low + high) // 2
        low, high = (middle, high) if job[HEADER + ENTRY * middle] <= piece else (low, middle)
    entry = job[HEADER + ENTRY * low :]
    start, length = (piece - entry[0]) * PIECE, entry[1]
    noise, memory = _at(entry[4], (job[11], length), real), _at(entry[5], (job[12], length), real)
    return start, min(start + PIECE, length), _at(entry[2], length, real), _at(entry[3], length, real), noise, memory


@njit(inline="always")
def _load(source: Reals, registers: Reals, row: int, width: int) -> None:
    for i in range(width):
        registers[row, i] = source[i]


@njit(inline="always")
def _interpret(begin: int, end: int, address: Any, real: Any) -> None:
    """One step on some pieces. A row of −1 is absent. Only with an update do the weights and the memory change."""
    job, code, gains, tables, watched, energies = open_job(address, real)
    gradient_row, weights_row, first_memory, stop, update_row = job[13:HEADER]
    registers = np.empty((len(code), CHUNK), real)
    cells, shares = np.empty((2, CHUNK), np.uint32), np.empty((2, CHUNK), real)
    for piece in range(begin, end):
        first, last, gradient, weights, noise, memory = open_piece(job, piece, real)
        for start in range(first, last, CHUNK):
            width = min(CHUNK, last - start)
            if gradient_row >= 0:
                _load(gradient[start:], registers, gradient_row, width)
            if weights_row >= 0:
                _load(weights[start:], registers, weights_row, width)
            for k in range(len(noise)):  # inputs are in the order of their names
                _load(noise[k, start:], registers, gradient_row + 1 + k, width)
            for k in range(len(memory)):
                _load(memory[k, start:], registers, first_memory + k, width)
            _execute(code, gains, tables, registers, cells, shares, first_memory + len(memory), stop, width, False)
            for k in range(len(watched)):
                energies[piece, k] += energy_of(registers, watched[k], width)
            if update_row >= 0:
                for k in range(len(memory)):
                    target, source = memory[k, start:], code[first_memory + k, 1]
                    for i in range(width):
                        target[i] = flushed(registers[source, i], real)
                target = weights[start:]
                for i in range(width):
                    target[i] -= registers[np.uint64(update_row), i]


def interpret_singles(begin: int, end: int, address: Any) -> None:
    _interpret(begin, end, address, np.float32)


def interpret_doubles(begin: int, end: int, address: Any) -> None:
    _interpret(begin, end, address, np.float64)
