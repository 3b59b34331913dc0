"""The primitives on the CPU: one compiled interpreter, so moving a wire or a slider compiles nothing.

numba keeps the machine code beside this file or, if that is read-only, in the user's cache folder.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Rows

Reals = NDArray[np.floating[Any]]

CHUNK = 256  # elements at a time, so that all the registers stay in the first-level cache
CONSTANT, SCALE, SUM, PRODUCT = int(Op.CONSTANT), int(Op.SCALE), int(Op.SUM), int(Op.PRODUCT)
NORMALISE, CLIP, ENERGY = int(Op.NORMALISE), int(Op.CLIP), int(Op.ENERGY)


@njit(inline="always")
def _locate(positions: Reals, scale: float, side: int, cells: Rows, shares: Reals, width: int) -> None:
    """The table cell of each scale·position in [−1, 1], and how far into it. NaN lands in the first cell."""
    zero, middle, end = (positions.dtype.type(0), positions.dtype.type((side - 1) / 2), positions.dtype.type(side - 1))
    for i in range(width):
        place = (scale * positions[i]) * middle + middle
        place = place if place > zero else zero
        place = place if place < end else end
        cell = np.int32(min(np.int32(place), np.int32(side - 2)))
        cells[i], shares[i] = cell, place - positions.dtype.type(cell)


@njit(inline="always")
def _execute(
    code: Rows,
    coefficients: Reals,
    tables: Reals,
    registers: Reals,
    cells: Rows,
    shares: Reals,
    start: int,
    stop: int,
    width: int,
    whole: bool,
) -> None:
    """`whole` says that the registers hold all of a signal. Otherwise ENERGY has been measured into p."""
    located: Any = np.uint64(0)  # the row whose look-up `cells` and `shares` hold
    for row in range(np.uint64(start), np.uint64(stop)):
        op, a, b = code[row, 0], code[row, 1], code[row, 2]
        p, q = coefficients[row, 0], coefficients[row, 1]
        if op == SUM:
            for i in range(width):
                registers[row, i] = p * registers[a, i] + q * registers[b, i]
        elif op == SCALE:
            for i in range(width):
                registers[row, i] = p * registers[a, i]
        elif op == PRODUCT:
            for i in range(width):
                registers[row, i] = registers[a, i] * registers[b, i]
        elif op == NORMALISE:
            for i in range(width):
                registers[row, i] = registers[a, i] / (p * np.sqrt(registers[b, i]) + q)
        elif op == CLIP:
            for i in range(width):
                value = registers[a, i]
                registers[row, i] = p if value > p else -p if value < -p else value
        elif op == ENERGY and whole:
            registers[row, 0] = registers[a, 0] * registers[a, 0]
        elif op in (CONSTANT, ENERGY):
            for i in range(width):
                registers[row, i] = p
        else:
            # FuzzyPID reads three tables at one place, which is found once, in loops that vectorise.
            if not (located and code[located, 1] == a and code[located, 2] == b and coefficients[located, 0] == p):
                _locate(registers[a], p, tables.shape[1], cells[0], shares[0], width)
                _locate(registers[b], p, tables.shape[1], cells[1], shares[1], width)
                located = row
            table, one = code[row, 3], np.uint32(1)
            for i in range(width):
                x, y, across, along = cells[0, i], cells[1, i], shares[0, i], shares[1, i]
                near = tables[table, x, y] + along * (tables[table, x, y + one] - tables[table, x, y])
                far = tables[table, x + one, y] + along * (tables[table, x + one, y + one] - tables[table, x + one, y])
                registers[row, i] = near + across * (far - near)


@njit(cache=True, nogil=True, error_model="numpy")
def run_steps(
    code: Rows,
    coefficients: Floats,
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
    first_memory = inputs.shape[0]
    first_computed = first_memory + len(memory)
    cells, shares = np.empty((2, 1), np.uint32), np.empty((2, 1))
    for step in range(traces.shape[1]):
        for k in range(len(scheduled)):
            coefficients[scheduled[k, 0], scheduled[k, 1]] = schedules[k, step]
        for k in range(first_memory):
            registers[k, 0] = inputs[k, step]
        for k in range(len(memory)):
            registers[first_memory + k, 0] = memory[k]
        _execute(code, coefficients, tables, registers, cells, shares, first_computed, len(code), 1, True)
        for k in range(len(memory)):
            memory[k] = registers[code[first_memory + k, 1], 0]
        for k in range(len(watched)):
            traces[k, step] = registers[watched[k], 0]
        if not abs(traces[0, step]) <= bound:
            return step
    return int(traces.shape[1])


@njit(inline="always")
def _copy(source: Reals, target: Reals, width: int) -> None:
    for i in range(width):
        target[i] = source[i]


@njit(cache=True, nogil=True, error_model="numpy")
def run_wide(
    code: Rows,
    coefficients: Reals,
    tables: Reals,
    stop: int,
    gradient_row: int,
    weights_row: int,
    update_row: int,
    gradient: Reals,
    weights: Reals,
    noise: Reals,
    memory: Reals,
    watched: Rows,
) -> Floats:
    """Run rows up to `stop` on every element for one step, and return Σx² of each watched register.

    A row of −1 is absent. Only with an `update_row` do the weights and the memory change.
    """
    first_noise = int(gradient_row >= 0)  # inputs are in the order of their names
    first_memory = first_noise + len(noise) + int(weights_row >= 0)
    registers = np.empty((len(code), CHUNK), gradient.dtype)
    cells, shares = np.empty((2, CHUNK), np.uint32), np.empty((2, CHUNK), gradient.dtype)
    energies = np.zeros(len(watched))
    for start in range(0, len(gradient), CHUNK):
        width = min(CHUNK, len(gradient) - start)
        if gradient_row >= 0:
            _copy(gradient[start:], registers[gradient_row], width)
        if weights_row >= 0:
            _copy(weights[start:], registers[weights_row], width)
        for k in range(len(noise)):
            _copy(noise[k, start:], registers[first_noise + k], width)
        for k in range(len(memory)):
            _copy(memory[k, start:], registers[first_memory + k], width)
        _execute(code, coefficients, tables, registers, cells, shares, first_memory + len(memory), stop, width, False)
        for k in range(len(watched)):
            energy = 0.0
            for i in range(width):
                energy += np.float64(registers[watched[k], i]) ** 2
            energies[k] += energy
        if update_row >= 0:
            for k in range(len(memory)):
                _copy(registers[code[first_memory + k, 1]], memory[k, start:], width)
            target, update = weights[start:], registers[update_row]
            for i in range(width):
                target[i] -= update[i]
    return energies
