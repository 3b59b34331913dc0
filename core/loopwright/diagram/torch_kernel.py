"""The primitives in torch, for GPUs and for tensors that the CPU kernel cannot take."""

from typing import Any

import torch
from torch import Tensor

from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Program


def run_wide(
    program: Program,
    coefficients: Floats | Tensor,
    tables: Tensor,
    stop: int,
    inputs: list[Tensor],
    memory: Tensor,
    wanted: set[int],
) -> dict[int, Tensor]:
    """Run rows up to `stop` for one step, and return the `wanted` registers. Nothing is read back from the device.

    Given a tensor of coefficients, as in a CUDA graph, the inputs must be whole signals, and ENERGY is measured here.
    """
    registers = dict(enumerate([*inputs, *memory]))
    pairs: Any = coefficients if isinstance(coefficients, Tensor) else coefficients.tolist()
    rows = list(enumerate(program.code.tolist()))[program.first_computed : stop]
    last_use = {operand: row for row, (_, a, b, _) in rows for operand in (a, b)}
    for row, (op, a, b, table) in rows:
        p, q = pairs[row]
        match op:
            case Op.SUM if isinstance(q, Tensor):
                result = (p * registers[a]).addcmul_(registers[b], q)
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
            case Op.ENERGY if isinstance(p, Tensor):
                result = torch.linalg.vector_norm(registers[a]).square().expand(memory.shape[1])
            case _:  # CONSTANT, or ENERGY once it has been measured into p
                result = (p if isinstance(p, Tensor) else memory.new_full((), p)).expand(memory.shape[1])
        registers[row] = result
        for operand in {a, b} - wanted - {row}:
            if last_use[operand] == row:
                registers.pop(operand, None)  # each register is as large as the weights
    # `commit` overwrites the weights and the memory, so what comes straight from them is copied.
    return {row: registers[row].clone() if row < program.first_computed else registers[row] for row in wanted}


def committed_rows(program: Program) -> list[int]:
    """The registers that `commit` needs: the update, then what each memory is fed."""
    return [program.outputs["update"], *program.code[len(program.inputs) : program.first_computed, 1].tolist()]


def commit(program: Program, registers: dict[int, Tensor], memory: Tensor, weights: Tensor) -> None:
    update, *remembered = committed_rows(program)
    for kept, row in zip(memory, remembered, strict=True):
        kept.copy_(registers[row])
    weights.sub_(registers[update].view(weights.shape))


def _interpolate(table: Tensor, first: Tensor, second: Tensor) -> Tensor:
    side = len(table)
    places = (torch.stack([first, second]).nan_to_num(-1.0).clamp(-1, 1) + 1) * (0.5 * (side - 1))
    cells = places.long().clamp(max=side - 2)
    (x, y), (across, along) = cells, places - cells
    near = torch.lerp(table[x, y], table[x, y + 1], along)
    far = torch.lerp(table[x + 1, y], table[x + 1, y + 1], along)
    return torch.lerp(near, far, across)
