"""One step of a program on every weight, on the CPU: lays the job out, and picks the kernel for it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import cfunc, types

from loopwright.diagram.cpu_kernel import PIECE, interpret_doubles, interpret_singles
from loopwright.diagram.fusion import Shape, fuse
from loopwright.diagram.netlist import Floats
from loopwright.diagram.program import Program

GRAIN = 32_768  # elements that are worth a thread
FUSED_FROM = 2**20  # elements. Fusing takes about a second, which fewer would take thousands of steps to repay.
MOST_FUSED_ROWS = 100

Kernel = Any
"""A numba `cfunc` of (begin, end, job), which does those pieces."""
Runner = Callable[[Kernel, int, int, int], object]
"""Takes a kernel, a count of pieces, the fewest that are worth a thread, and a job."""
Stretch = tuple[int, int, int, int, int]
"""A tensor's length, and the addresses of its gradient, weights, noise and memory. The last two have a row per name."""

_SIGNATURE = types.void(types.int64, types.int64, types.voidptr)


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
    pieces, total, entries = 0, 0, []
    for stretch in stretches:
        entries += [pieces, *stretch]
        pieces, total = pieces - (-stretch[0] // PIECE), total + stretch[0]
    real, code, inputs = "float64" if is_double else "float32", program.code, program.inputs
    with np.errstate(over="ignore"):  # an absurd gain becomes infinite, and the run diverges
        gains = coefficients.astype(real)
    tables, rows = program.cells.astype(real, copy=False), np.array(watched, np.uint32)
    energies, update = np.zeros((pieces, len(rows))), program.outputs["update"] if commit else None
    header = [
        len(stretches),
        *(code.ctypes.data, len(code), gains.ctypes.data),
        *(tables.ctypes.data, *tables.shape[1:3]),
        *(rows.ctypes.data, len(rows), energies.ctypes.data, pieces),
        *(len(program.noises), len(program.memories)),
        *(inputs.index(name) if name in inputs else -1 for name in ("gradient", "weights")),
        *(len(inputs), stop, -1 if update is None else update),
    ]
    if total >= FUSED_FROM and len(code) <= MOST_FUSED_ROWS:
        lines = tuple(map(tuple, code.tolist()))
        kernel = _fused(Shape(lines, inputs, len(program.memories), tuple(watched), update, real))
    else:
        kernel = _interpreter(is_double)
    job = np.array(header + entries, np.int64)
    runner(kernel, pieces, max(1, pieces * GRAIN // max(total, 1)), job.ctypes.data)
    return np.asarray(energies.sum(axis=0))


@functools.cache
def _interpreter(is_double: bool) -> Kernel:
    return cfunc(_SIGNATURE, cache=True, error_model="numpy")(interpret_doubles if is_double else interpret_singles)


@functools.lru_cache(maxsize=64)
def _fused(shape: Shape) -> Kernel:
    return cfunc(_SIGNATURE, error_model="numpy")(fuse(shape))
