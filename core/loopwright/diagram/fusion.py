"""Writes one wiring's step out as a Python loop, for numba to compile.

The interpreter reads a chunk, computes, and writes it back, and memory rests while it computes. One loop does all
three at once, with the same primitives and so the same numbers. Gains are its arguments, so a slider compiles nothing.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from loopwright.diagram import cpu_kernel
from loopwright.diagram.netlist import Op

_FUNCTION = """
def fused(begin, end, address):
    job, code, gains, tables, watched, energies = open_job(address, np.{real})
    registers = np.empty((len(code), CHUNK), np.{real})
    cells, shares = np.empty((2, CHUNK), np.uint32), np.empty((2, CHUNK), np.{real})
    {gains}
    for piece in range(begin, end):
        first, last, gradient, weights, noise, memory = open_piece(job, piece, np.{real})
        for start in range(first, last, CHUNK):
            width = min(CHUNK, last - start)
            {body}
"""


class Shape(NamedTuple):
    """All that the loop depends on."""

    code: tuple[tuple[int, ...], ...]
    inputs: tuple[str, ...]
    memories: int
    watched: tuple[int, ...]
    update: int | None
    real: str


def fuse(shape: Shape) -> Callable[..., None]:
    names: dict[str, Any] = dict(vars(cpu_kernel), __name__=__name__)
    exec(source_of(shape), names)  # only numbers of rows go into it, and no user's text
    return names["fused"]  # type: ignore[no-any-return]


def source_of(shape: Shape) -> str:
    code, memories = shape.code, range(len(shape.inputs), len(shape.inputs) + shape.memories)
    noises = iter(range(len(shape.inputs)))
    sources = [f"noise[{next(noises)}]" if name.startswith("noise:") else name for name in shape.inputs]
    sources += [f"memory[{k}]" for k in range(shape.memories)]
    stores = [f"registers[{row}, i] = r{row}" for row in shape.watched]
    wanted = list(shape.watched)
    if shape.update is not None:
        stores += [f"s{row}[i] = flushed(r{code[row][1]}, np.{shape.real})" for row in memories]
        stores += [f"moved[i] -= r{shape.update}"]
        wanted += [shape.update, *(code[row][1] for row in memories)]

    def needed(rows: Iterable[int], through_look_ups: bool) -> list[int]:
        found = set(rows)
        for row in reversed(range(len(sources), len(code))):
            if row in found and (through_look_ups or code[row][0] != Op.LOOKUP):
                found.update(_operands(code[row]))
        return sorted(found)

    def value(row: int) -> str:
        if row < len(sources) or code[row][0] == Op.LOOKUP:
            return f"s{row}[i]" if row < len(sources) else f"registers[{row}, i]"
        a, b, *_ = *(f"r{operand}" for operand in _operands(code[row])), f"p{row}", f"p{row}"
        return f"operate(np.uint32({code[row][0]}), {a}, {b}, p{row}, q{row})"

    def loop(rows: Iterable[int], lines: list[str]) -> list[str]:
        steps = [f"r{row} = {value(row)}" for row in needed(rows, False)]
        return ["for i in range(width):", *(f"    {line}" for line in steps + lines)]

    body = [f"s{row} = {source}[start:]" for row, source in enumerate(sources)] + ["moved = weights[start:]"]
    # A loop that reads a table does not vectorise, so each look-up stands apart, after a loop for its operands.
    located, stored = 0, set[int]()
    for row in needed(wanted, True):
        if code[row][0] == Op.LOOKUP:
            if operands := sorted(set(code[row][1:3]) - stored):
                body += loop(operands, [f"registers[{operand}, i] = r{operand}" for operand in operands])
            rows = f"np.uint64({row}), np.uint64({located})"  # numba would compile anew for each bare number
            body += [f"look_up(code, gains, tables, registers, cells, shares, {rows}, width)"]
            located, stored = row, stored | set(operands)
    body += loop(wanted, stores)
    body += [f"energies[piece, {k}] += energy_of(registers, watched[{k}], width)" for k in range(len(shape.watched))]
    gains = [f"p{row}, q{row} = gains[{row}, 0], gains[{row}, 1]" for row in range(len(sources), len(code))]
    return _FUNCTION.format(real=shape.real, gains="\n    ".join(gains), body="\n            ".join(body))


def _operands(line: tuple[int, ...]) -> tuple[int, ...]:
    op = line[0]
    return () if op in (Op.CONSTANT, Op.ENERGY) else line[1:2] if op in (Op.SCALE, Op.CLIP) else line[1:3]
