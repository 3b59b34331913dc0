"""Replays a whole step as one CUDA graph, which spares the host the launch of each of its hundreds of kernels.

A graph repeats the same kernels on the same addresses, and runs no Python. So whatever changes from step to step, such
as the batch, the gains and the schedules, is copied into fixed tensors before each replay.
"""

import gc
import math
import warnings
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.utils._pytree import tree_leaves, tree_map_only

from loopwright.diagram import torch_kernel
from loopwright.diagram.program import Program
from loopwright.plant.rig import Player, Reading, Rig

Work = Callable[[], None]
Recorder = Callable[[Work, torch.device], Work]
"""Gives what repeats a piece of work. It may also do that work."""

SETTLING_STEPS = 3
"""Taken eagerly before each capture, so that libraries are ready, and a changing loss is not captured at every step."""
TOLERANCES = 0.02, 0.2
"""Of a trial replay's readings, and of its moves. A GPU sums in any order, and Adam magnifies that where it nears 0."""


def record_cuda_graph(work: Work, device: torch.device) -> Work:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
    generator = torch.cuda.default_generators[device.index]
    gc.collect()  # freeing an old graph in mid-capture would spoil this one
    torch.cuda.synchronize(device)
    try:
        with torch.cuda.device(device), torch.cuda.stream(stream):  # a failed `graph` leaves its stream in force
            _rehearse(work)
            unspoilt = generator.clone_state()
            try:
                with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                    work()
            except RuntimeError:
                generator.graphsafe_set_state(unspoilt)  # older versions of torch leave it capturing
                raise
    finally:
        torch.cuda.synchronize(device)
    return graph.replay


def _rehearse(work: Work) -> None:
    """Readies the stream's workspaces. A wait for the device raises here, where it does less harm than in a capture."""
    mode = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        work()
    finally:
        torch.cuda.set_sync_debug_mode(mode)


class _FixedLoop:
    """A player's controller, with all its numbers in fixed tensors. It serves any program of the same `_form`."""

    def __init__(self, player: Player, program: Program) -> None:
        self._player, self._program, like = player, program, player.weights
        self._coefficients = like.new_zeros(program.constants.shape)
        self._tables = like.new_tensor(program.tables)
        self._memory = player.state["memory"]
        self.scopes = {name: row for name, row in program.outputs.items() if name != "update"}

    def load(self, program: Program) -> None:
        state = self._player.state
        self._coefficients.copy_(torch.from_numpy(program.coefficients(state["step"])))
        if program.tables is not self._program.tables:
            self._tables.copy_(torch.from_numpy(program.tables))
        if state["memory"] is not self._memory:  # a probe or a governor has put a copy in its place
            state["memory"] = self._memory.copy_(state["memory"])
        self._program = program

    def update(self) -> list[Tensor]:
        """Gives the norm at each scope."""
        program, player = self._program, self._player
        inputs = [{"gradient": player.gradient, "weights": player.weights}[name] for name in program.inputs]
        wanted = {*self.scopes.values(), *torch_kernel.committed_rows(program)}
        registers = torch_kernel.run_wide(
            program, self._coefficients, self._tables, len(program.code), inputs, self._memory, wanted
        )
        torch_kernel.commit(program, registers, self._memory, player.weights)
        return [vector_norm(registers[row]) for row in self.scopes.values()]


class FixedStep:
    """`load` is the host's part of a step. `run` is the device's: it reads nothing back."""

    def __init__(self, rig: Rig, programs: Mapping[str, Program]) -> None:
        self._rig = rig
        self._batch = tree_map_only(Tensor, torch.clone, rig.draw(rig.step))
        self._loops = {name: _FixedLoop(player, programs[name]) for name, player in rig.players.items()}
        self._scopes = [
            (scope, len(rig.players[name].weights)) for name, loop in self._loops.items() for scope in loop.scopes
        ]
        self.readings = torch.zeros(2 * len(rig.players) + len(self._scopes), device=rig.device)

    def load(self, step: int, programs: Mapping[str, Program]) -> None:
        for fixed, drawn in zip(tree_leaves(self._batch), tree_leaves(self._rig.draw(step)), strict=True):
            if isinstance(fixed, Tensor):
                fixed.copy_(drawn)
        for name, loop in self._loops.items():
            loop.load(programs[name])

    def run(self) -> None:
        norms: list[Tensor] = []
        readings = self._rig.play(self._batch, lambda name: norms.extend(self._loops[name].update()))
        torch.stack(readings + norms, out=self.readings)

    def finish(self) -> Reading:
        values, count = self.readings.tolist(), 2 * len(self._loops)
        for player in self._rig.players.values():
            player.state["step"] += 1
        norms = zip(self._scopes, values[count:], strict=True)
        return self._rig.count_step(values[:count], {scope: norm / math.sqrt(width) for (scope, width), norm in norms})


class Replaying:
    """Captures a rig's step, and again whenever its form changes. After one failure, it gives up."""

    def __init__(self, rig: Rig, record: Recorder = record_cuda_graph) -> None:
        self._rig, self._record = rig, record
        self._form: object = None
        self._settled = 0
        self._captured: tuple[FixedStep, Work] | None = None
        self.has_failed = False
        self.replays = 0

    def take_step(self, loss_form: object) -> Reading | None:
        """None if this step has to be taken eagerly, and then nothing has changed."""
        rig, programs = self._rig, self._rig.acting_programs
        form = loss_form, [_form(program) for program in programs.values()]
        if form != self._form:
            self._form, self._settled, self._captured = form, 0, None
        self._settled += 1
        fits = all(_fits(player, programs[name]) for name, player in rig.players.items())
        if self.has_failed or self._settled <= SETTLING_STEPS or not fits:
            return None
        try:
            step, replay = self._captured = self._captured or self._capture(programs)
        except RuntimeError as error:
            self.has_failed = True
            warnings.warn(f"Training goes on without a CUDA graph, and so more slowly: {error}", stacklevel=1)
            return None
        step.load(rig.step, programs)
        replay()
        self.replays += 1
        return step.finish()

    def _capture(self, programs: Mapping[str, Program]) -> tuple[FixedStep, Work]:
        """The graph has to do on another batch what the step does without it. The rig is left as it was."""
        rig = self._rig
        before, step = rig.snapshot(), FixedStep(rig, programs)

        def outcome(work: Work) -> tuple[Tensor, Tensor]:
            rig.restore(before)
            step.load(rig.step + 1, programs)
            work()
            moves = [player.weights - home for player, home in zip(rig.players.values(), before.tensors, strict=False)]
            return step.readings.clone(), torch.cat(moves)

        try:
            step.load(rig.step, programs)
            replay = self._record(step.run, rig.device)
            for found, expected, share in zip(outcome(replay), outcome(step.run), TOLERANCES, strict=True):
                if not vector_norm(found - expected) <= share * vector_norm(expected):
                    raise RuntimeError("its trial replay gave other numbers.")
        finally:
            rig.restore(before)
        return step, replay


def _form(program: Program) -> object:
    """All of a program but its numbers."""
    return program.code.tobytes(), program.inputs, program.memories, program.outputs, program.tables.shape


def _fits(player: Player, program: Program) -> bool:
    """Noise has a stream of its own, which a graph cannot seed. And memories are laid out by an eager step."""

    return player.state.get("rows") == program.memory_rows and not program.noises
