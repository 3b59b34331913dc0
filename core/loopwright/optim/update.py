"""Applies one step of a controller's program to tensors, on whichever back end suits each."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loopwright.diagram import torch_kernel
from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Program

State = dict[str, Any]


class _Loop:
    """One parameter in its controller's loop, ready for this step."""

    def __init__(self, program: Program, parameter: Tensor, gradient: Tensor, state: State, seed: Sequence[int]):
        self.program = program
        self.weights, gradient = _as_real(parameter.detach()), _as_real(gradient.to_dense())
        # Squares of gradients overflow in half precision.
        dtype = torch.promote_types(self.weights.dtype, torch.float32)
        self.gradient = gradient.detach().to(dtype).contiguous().view(-1)
        self.memory = _memory_for(program, state, self.gradient)
        self.step = state.setdefault("step", 0)
        names = [name for name in program.inputs if name.startswith("noise:")]
        self.noise = self.gradient.new_empty(len(names), len(self.gradient))
        for name, noise in zip(names, self.noise, strict=True):
            entropy = np.random.SeedSequence([*seed, self.step, zlib.crc32(name.encode())])
            noise.normal_(generator=torch.Generator(noise.device).manual_seed(int(entropy.generate_state(1)[0])))
        compiled = self.weights.is_cpu and self.weights.dtype == dtype and self.weights.is_contiguous()
        self.run = self._run_compiled if compiled else self._run_in_torch

    @np.errstate(over="ignore")  # an absurd gain becomes infinite, and the run diverges
    def _run_compiled(self, coefficients: Floats, stop: int, watched: list[int], commit: bool) -> Floats:
        from loopwright.diagram import cpu_kernel  # numba is slow to import

        program, gradient = self.program, self.gradient.numpy()
        row_of = {name: row for row, name in enumerate(program.inputs)}
        return cpu_kernel.run_wide(
            program.code,
            coefficients.astype(gradient.dtype),
            program.tables.astype(gradient.dtype),
            stop,
            row_of.get("gradient", -1),
            row_of.get("weights", -1),
            program.outputs["update"] if commit else -1,
            gradient,
            self.weights.view(-1).numpy(),
            self.noise.numpy(),
            self.memory.numpy(),
            np.array(watched, np.uint32),
        )

    def _run_in_torch(self, coefficients: Floats, stop: int, watched: list[int], commit: bool) -> Floats:
        program, noises = self.program, iter(self.noise)
        given = {"gradient": self.gradient, "weights": self.weights.reshape(-1).to(self.gradient.dtype)}
        inputs = [given[name] if name in given else next(noises) for name in program.inputs]
        remembered = program.code[len(inputs) : program.first_computed, 1].tolist()
        wanted = {*watched, *([program.outputs["update"], *remembered] if commit else [])}
        tables = torch.from_numpy(program.tables).to(self.gradient)
        registers = torch_kernel.run_wide(program, coefficients, tables, stop, inputs, self.memory, wanted)
        energies = np.array([float(torch.linalg.vector_norm(registers[row])) ** 2 for row in watched])
        if commit:
            for memory, row in zip(self.memory, remembered, strict=True):
                memory.copy_(registers[row])
            self.weights.sub_(registers[program.outputs["update"]].view(self.weights.shape))
        return energies


def _as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _memory_for(program: Program, state: State, like: Tensor) -> Tensor:
    """The program's memories, one to a row. After a change of gains, each keeps its value by name."""
    rows = {name: row for row, name in enumerate(program.memories)}
    if state.get("rows") != rows:
        memory = like.new_zeros(len(rows), len(like))
        for name in rows.keys() & state.get("rows", {}).keys():
            memory[rows[name]] = state["memory"][state["rows"][name]]
        state["rows"], state["memory"] = rows, memory
    kept: Tensor = state["memory"].to(like)
    state["memory"] = kept
    return kept


def apply_update(
    program: Program, parameters: Sequence[tuple[Tensor, Tensor, State]], seed: Sequence[int] = (0,)
) -> dict[str, float]:
    """Subtract the update from each (parameter, gradient, state), and return the RMS at each scope."""
    loops = [_Loop(program, *entry, seed=(*seed, index)) for index, entry in enumerate(parameters)]
    coefficients = {step: program.coefficients(step) for step in {loop.step for loop in loops}}

    def sweep(stop: int, watched: list[int], commit: bool) -> Floats:
        energies = (loop.run(coefficients[loop.step], stop, watched, commit) for loop in loops)
        return sum(energies, np.zeros(len(watched)))

    # A norm spans every tensor, so it is measured in a sweep of its own that changes nothing.
    for row in program.rows_of(Op.ENERGY):
        (energy,) = sweep(row, [int(program.code[row, 1])], commit=False)
        for values in coefficients.values():
            values[row, 0] = energy

    scopes = {name: row for name, row in program.outputs.items() if name != "update"}
    energies = sweep(len(program.code), list(scopes.values()), commit=True)
    for parameter, _, state in parameters:
        state["step"] += 1
        torch.autograd.graph.increment_version(parameter)  # the CPU kernel writes behind autograd's back
    width = max(sum(len(loop.gradient) for loop in loops), 1)
    return dict(zip(scopes, np.sqrt(energies / width).tolist(), strict=True))
