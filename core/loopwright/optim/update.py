"""Applies one step of a controller's program to tensors, on whichever back end suits each."""

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from loopwright.diagram import torch_kernel
from loopwright.diagram.netlist import Floats, Op
from loopwright.diagram.program import Program
from loopwright.optim.threads import share_out

if TYPE_CHECKING:
    from loopwright.diagram.sweep import Stretch

State = dict[str, Any]
_NO_NOISE = torch.empty(0, 0, device="cpu")


class _Loop:
    """One parameter in its controller's loop, ready for this step."""

    def __init__(self, program: Program, parameter: Tensor, gradient: Tensor, state: State, seed: Sequence[int]):
        self.program, self.weights, self.gradient = program, parameter, gradient
        self.is_compiled = _is_plain(parameter) and _is_plain(gradient) and gradient.dtype is parameter.dtype
        if not self.is_compiled:
            self.weights, gradient = _as_real(parameter.detach()), _as_real(gradient.to_dense())
            # Squares of gradients overflow in half precision.
            dtype = torch.promote_types(self.weights.dtype, torch.float32)
            self.gradient = gradient.detach().to(dtype).contiguous().view(-1)
            self.is_compiled = _is_plain(self.weights) and _is_plain(self.gradient)
        self.length = self.gradient.numel()
        if self.length != self.weights.numel():
            raise ValueError(f"{self.weights.numel():,} weights cannot take a gradient of {self.length:,} numbers.")
        self.memory = _memory_for(program, state, self.gradient)
        self.step = state.setdefault("step", 0)
        self.noise = self._draw_noise(seed) if program.noises else _NO_NOISE

    def _draw_noise(self, seed: Sequence[int]) -> Tensor:
        noises = self.gradient.new_empty(len(self.program.noises), self.length)
        for name, noise in zip(self.program.noises, noises, strict=True):
            entropy = np.random.SeedSequence([*seed, self.step, zlib.crc32(name.encode())])
            noise.normal_(generator=torch.Generator(noise.device).manual_seed(int(entropy.generate_state(1)[0])))
        return noises

    def addresses(self) -> "Stretch":
        gradient, weights = self.gradient.data_ptr(), self.weights.data_ptr()
        return self.length, gradient, weights, self.noise.data_ptr(), self.memory.data_ptr()

    def _run_in_torch(self, coefficients: Floats, stop: int, watched: list[int], commit: bool) -> Floats:
        program, noises = self.program, iter(self.noise)
        given = {"gradient": self.gradient, "weights": self.weights.reshape(-1).to(self.gradient.dtype)}
        inputs = [given[name] if name in given else next(noises) for name in program.inputs]
        wanted = {*watched, *(torch_kernel.committed_rows(program) if commit else [])}
        tables = torch.from_numpy(program.tables).to(self.gradient)
        registers = torch_kernel.run_wide(program, coefficients, tables, stop, inputs, self.memory, wanted)
        norms = [torch.linalg.vector_norm(registers[row]) for row in watched]
        if commit:
            torch_kernel.commit(program, registers, self.memory, self.weights)
        return np.square(torch.stack(norms).tolist() if norms else [])  # only a scope or a norm waits for the device


def _is_plain(tensor: Tensor) -> bool:
    """Whether its numbers lie in a row at its address, as the CPU kernel needs."""
    return (
        tensor.is_cpu
        and tensor.dtype in (torch.float32, torch.float64)
        and type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.layout is torch.strided
        and tensor.is_contiguous()
        and not tensor.is_neg()
        and tensor.data_ptr() != 0  # autograd has zeros that take no memory
    )


def _as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _memory_for(program: Program, state: State, like: Tensor) -> Tensor:
    """The program's memories, one to a row. After a change of gains, each keeps its value by name."""
    rows, length = program.memory_rows, like.numel()
    if "memory" in state and state["memory"].shape != (len(state["rows"]), length):
        raise ValueError(f"The optimizer's state is not that of a parameter with {length:,} weights.")
    if state.get("rows") != rows:
        memory = like.new_zeros(len(rows), length)
        for name in rows.keys() & state.get("rows", {}).keys():
            memory[rows[name]] = state["memory"][state["rows"][name]]
        state["rows"], state["memory"] = dict(rows), memory
    kept: Tensor = state["memory"]
    if kept.dtype is not like.dtype or kept.device != like.device or not kept.is_contiguous():
        kept = state["memory"] = kept.to(like).contiguous()
    return kept


def apply_update(
    program: Program, parameters: Sequence[tuple[Tensor, Tensor, State]], seed: Sequence[int] = (0,)
) -> dict[str, float]:
    """Subtract the update from each (parameter, gradient, state), and return the RMS at each scope."""
    from loopwright.diagram.sweep import run_wide  # numba is slow to import

    loops = [_Loop(program, *entry, seed=(*seed, index)) for index, entry in enumerate(parameters)]
    coefficients = {step: program.coefficients(step) for step in {loop.step for loop in loops}}
    in_torch = [loop for loop in loops if not loop.is_compiled]
    alike: dict[tuple[int, bool], list[Stretch]] = {}  # those that one call of the CPU kernel can serve
    for loop in loops:
        if loop.is_compiled:
            alike.setdefault((loop.step, loop.gradient.dtype is torch.float64), []).append(loop.addresses())

    def sweep(stop: int, watched: list[int], commit: bool) -> Floats:
        energies = [loop._run_in_torch(coefficients[loop.step], stop, watched, commit) for loop in in_torch]
        energies += [
            run_wide(program, coefficients[step], stretches, is_double, stop, watched, commit, share_out)
            for (step, is_double), stretches in alike.items()
        ]
        return sum(energies, np.zeros(len(watched)))

    # A norm spans every tensor, so it is measured in a sweep of its own that changes nothing.
    for row in program.rows_of(Op.ENERGY):
        (energy,) = sweep(row, [int(program.code[row, 1])], commit=False)
        for values in coefficients.values():
            values[row, 0] = energy

    scopes = {name: row for name, row in program.outputs.items() if name != "update"}
    energies = sweep(len(program.code), list(scopes.values()), commit=True)
    for _, _, state in parameters:
        state["step"] += 1
    torch.autograd.graph.increment_version([entry[0] for entry in parameters])  # the kernel writes behind its back
    width = max(sum(loop.length for loop in loops), 1)
    return dict(zip(scopes, np.sqrt(energies / width).tolist(), strict=True))
