"""The primitives in torch, for GPUs and for tensors that the CPU kernel cannot take."""

import torch
from torch import Tensor

from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Program


def run_wide(
    program: Program,
    coefficients: Floats,
    tables: Tensor,
    stop: int,
    inputs: list[Tensor],
    memory: Tensor,
    wanted: set[int],
) -> dict[int, Tensor]:
    """Run rows up to `stop` for one step, and return the `wanted` registers."""
    registers = dict(enumerate([*inputs, *memory.clone()]))  # a copy, as the caller overwrites the memory
    rows = list(enumerate(program.code.tolist()))[program.first_computed : stop]
    last_use = {operand: row for row, (_, a, b, _) in rows for operand in (a, b)}
    for row, (op, a, b, table) in rows:
        p, q = coefficients[row].tolist()
        match op:
            case Op.SUM:
                result = (p * registers[a]).add_(registers[b], alpha=q)
            case Op.SCALE:
                result = p * registers[a]
            case Op.PRODUCT:
                result = registers[a] * registers[b]
            case Op.NORMALISE:
                result = registers[a] / registers[b].sqrt().mul_(p).add_(q)
            case Op.CLIP:
                result = registers[a].clamp(-p, p)
            case Op.LOOKUP:
                result = _interpolate(tables[table], p * registers[a], p * registers[b])
            case _:  # CONSTANT, or ENERGY once it has been measured into p
                result = memory.new_full((), p).expand(memory.shape[1])
        registers[row] = result
        for operand in {a, b} - wanted - {row}:
            if last_use[operand] == row:
                registers.pop(operand, None)  # each register is as large as the weights
    return {row: registers[row] for row in wanted}


def _interpolate(table: Tensor, first: Tensor, second: Tensor) -> Tensor:
    side = len(table)
    places = (torch.stack([first, second]).nan_to_num(-1.0).clamp(-1, 1) + 1) * (0.5 * (side - 1))
    cells = places.long().clamp(max=side - 2)
    (x, y), (across, along) = cells, places - cells
    near = torch.lerp(table[x, y], table[x, y + 1], along)
    far = torch.lerp(table[x + 1, y], table[x + 1, y + 1], along)
    return torch.lerp(near, far, across)
