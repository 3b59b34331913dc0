"""A program of width 1 through time. It is an interpreter, so neither a wire nor a slider compiles anything."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.cpu_operations import COMPUTED, interpolate, locate, operate
from loopwright.diagram.machine_code import FLOAT64, INT32, INT64, Compiled, Function
from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Program


def run_steps(
    program: Program, coefficients: Floats, schedules: Floats, inputs: Floats, bound: float
) -> tuple[Floats, Floats]:
    """Each output's trace from rest, until the first passes `bound`; and the registers at the last step.

    `schedules` and `inputs` have a row for each of the program's, and a column for each step.
    `coefficients` end as those of the last step.
    """
    steps, registers = inputs.shape[1], np.zeros(len(program.code))
    traces = np.empty((len(program.outputs), steps))
    scheduled = np.array([2 * row + column for row, column, _ in program.schedules], np.uint32)
    whole = program.code, scheduled, np.array([*program.outputs.values()], np.uint32)
    real = coefficients, program.cells, schedules, inputs, np.zeros(len(program.memories)), registers, traces
    arrays: list[NDArray[Any]] = [*whole, *real, np.array([bound])]
    assert all(array.flags.c_contiguous for array in arrays)
    sizes = steps, len(program.code), len(scheduled), len(inputs), len(program.memories), len(traces)
    job = np.array([*sizes, *program.cells.shape[1:3], *(array.ctypes.data for array in arrays)], np.int64)
    return traces[:, : _kernel().call(job.ctypes.data)], registers


@functools.cache
def _kernel() -> Compiled:
    function = Function(1)
    job = function.array(function.arguments[0], INT64)
    steps, rows, schedule_count, first_memory, memories, outputs, side, tables = (job[index] for index in range(8))
    code, scheduled, watched = (function.array(job[index], INT32) for index in range(8, 11))
    coefficients, cells, schedules, inputs, memory, registers, traces, bound = (
        function.array(job[index], FLOAT64) for index in range(11, 19)
    )
    with function.counting(0, steps) as step:
        with function.counting(0, schedule_count) as k:
            coefficients[scheduled[k]] = schedules[k * steps + step]
        with function.counting(0, first_memory) as k:
            registers[k] = inputs[k * steps + step]
        with function.counting(0, memories) as k:
            registers[first_memory + k] = memory[k]
        with function.counting(first_memory + memories, rows) as row:
            line, pair = code.after(row * 4), coefficients.after(row * 2)
            for op in function.cases(line[0], COMPUTED):
                a, b, p, q = registers[line[1]], registers[line[2]], pair[0], pair[1]
                if op == Op.LOOKUP:
                    index, across, along = locate(a, b, p, side, tables)
                    registers[row] = interpolate(cells.after(line[3] * 4), [index], across, along)
                else:
                    registers[row] = operate(op, a, b, p, q)
        with function.counting(0, memories) as k:
            memory[k] = registers[code[(first_memory + k) * 4 + 1]]
        with function.counting(0, outputs) as k:
            traces[k * steps + step] = registers[watched[k]]
        function.return_unless(abs(traces[step]) <= bound[0], step)
    return function.compile(steps)
