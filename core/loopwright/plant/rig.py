"""A real network with its controllers closed around it. Runs, probes and pilot runs all take their steps here."""

import contextlib
import copy
import functools
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from loopwright.diagram.program import Program
from loopwright.models.streams import forked_streams
from loopwright.optim.update import State, apply_update
from loopwright.plant.divergence import DivergenceWatch

LARGE_BYTES = 2**26
"""Of weights. Past this, memory counts for more than a probe's detail."""


class Player:
    """One player's weights, gathered into one buffer so that its controller runs in a single sweep."""

    def __init__(self, parameters: Iterable[Tensor], dtype: torch.dtype | None = None) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.weights = torch.cat([parameter.detach().reshape(-1) for parameter in self.parameters]).to(dtype)
        self.gradient = torch.zeros_like(self.weights)
        self._gradient_places = self._places_in(self.gradient)
        self.state: State = {}
        self._copy: Callable[[], Tensor | None] = lambda: None

    @property
    def is_large(self) -> bool:
        return self.weights.nbytes > LARGE_BYTES

    def copy(self) -> Tensor:
        """Of the weights, to read only. All who ask for the same large weights share one."""
        kept = self._copy()
        if kept is None or not (self.is_large and torch.equal(kept, self.weights)):
            kept = self.weights.clone()
            self._copy = weakref.ref(kept)
        return kept

    def attach(self) -> None:
        """Make the parameters views of `weights`."""
        nn.utils.vector_to_parameters(self.weights, self.parameters)

    def take_gradient(self, loss: Tensor) -> None:
        """Into `gradient`."""
        self._gather(loss, self._gradient_places)

    def gradient_of(self, loss: Tensor, **options: Any) -> Tensor:
        if options:
            return torch.cat([part.reshape(-1) for part in self._parts(loss, **options)])
        gradient = torch.empty_like(self.weights)
        self._gather(loss, self._places_in(gradient))
        return gradient

    def _places_in(self, flat: Tensor) -> list[Tensor]:
        pieces = flat.split([parameter.numel() for parameter in self.parameters])
        return [piece.view_as(parameter) for piece, parameter in zip(pieces, self.parameters, strict=True)]

    def _parts(self, loss: Tensor, **options: Any) -> list[Tensor]:
        # Asking for these gradients alone spares the work of the resting player's.
        return [
            part.to_dense() for part in torch.autograd.grad(loss, self.parameters, materialize_grads=True, **options)
        ]

    def _gather(self, loss: Tensor, places: list[Tensor]) -> None:
        if self.is_large:
            self._gather_sparingly(loss, places)
        else:
            torch._foreach_copy_(places, self._parts(loss))

    def _gather_sparingly(self, loss: Tensor, places: list[Tensor]) -> None:
        """Each part goes to its place as soon as it is found, so that the parts never add up to a second copy."""

        def move(place: Tensor, part: Tensor) -> Tensor:
            return part if part.is_sparse else place.copy_(part)

        with contextlib.ExitStack() as hooks:
            for parameter, place in zip(self.parameters, places, strict=True):
                hooks.enter_context(parameter.register_hook(functools.partial(move, place)))
            parts = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        for place, part in zip(places, parts, strict=True):
            place.zero_() if part is None else place.copy_(part.to_dense())


@dataclass(frozen=True)
class Reading:
    """What one step showed, by player."""

    losses: dict[str, float]
    norms: dict[str, float]
    judged: float | None
    scopes: dict[str, float]


@dataclass(frozen=True)
class Snapshot:
    tensors: list[Tensor]
    states: dict[str, State]


class Rig:
    """A subclass gives the batches and the losses."""

    simultaneous = False
    replays = True
    """Whether drawing a step again gives the same batch and noise."""
    seed = 0

    def __init__(self, players: dict[str, Player], programs: dict[str, Program]) -> None:
        self.players, self.programs = players, programs
        self.gains: dict[str, float] = {}
        """Factors on the players' updates, where they are not 1."""
        self.watch = DivergenceWatch()
        self.observers: list[Callable[[str], None]] = []
        """Each hears a player's name when its gradient is taken and its update is still to come."""
        self.step = 0
        self.passes = 0
        """How often the gradients have been taken: the cost so far, in steps."""

    def draw(self, step: int) -> Any:
        """Seed the random streams for this step, and give its batch."""
        raise NotImplementedError

    def loss(self, player: str, batch: Any) -> Tensor:
        raise NotImplementedError

    def training_loss(self, player: str, batch: Any) -> Tensor:
        """The loss that a step follows. A run may take it in a lower precision than measurements do."""
        return self.loss(player, batch)

    def judged_loss(self) -> float | None:
        """What tells whether one player has diverged at the latest step, where its loss cannot."""
        return None

    def buffers(self) -> list[Tensor]:
        """Whatever a step changes besides the weights."""
        return []

    def damp(self, extra: float) -> None:
        """Set how much damping a game has on top of its own."""

    def after_step(self) -> dict[str, float]:
        """Upkeep that samples need, such as an average of the weights. Gives what to log."""
        return {}

    def remembered(self, player: str, memory: str) -> tuple[Tensor, int] | None:
        """One memory of a player's controller, and how many steps it has seen."""
        state = self.players[player].state
        row = state.get("rows", {}).get(memory)
        return None if row is None else (state["memory"][row], state["step"])

    @property
    def is_large(self) -> bool:
        return any(player.is_large for player in self.players.values())

    @property
    def acting_programs(self) -> dict[str, Program]:
        return {name: program.scaled(self.gains.get(name, 1)) for name, program in self.programs.items()}

    @property
    def device(self) -> torch.device:
        return next(iter(self.players.values())).weights.device

    def take_step(self) -> Reading:
        scopes: dict[str, float] = {}

        def update(name: str) -> None:
            for observe in self.observers:
                observe(name)
            player, program = self.players[name], self.programs[name].scaled(self.gains.get(name, 1))
            scopes.update(apply_update(program, [(player.weights, player.gradient, player.state)], [self.seed]))

        readings = self.play(self.draw(self.step), update)
        return self.count_step(torch.stack(readings).tolist(), scopes)  # one wait for the device

    def play(self, batch: Any, update: Callable[[str], None]) -> list[Tensor]:
        """The players take their gradients and their updates. Gives each one's loss, then its gradient's norm."""
        readings: list[Tensor] = []
        for turn in [list(self.players)] if self.simultaneous else [[name] for name in self.players]:
            for name in turn:
                loss, player = self.training_loss(name, batch), self.players[name]
                player.take_gradient(loss)
                readings += [loss.detach().to(player.gradient).reshape(()), torch.linalg.vector_norm(player.gradient)]
            for name in turn:
                update(name)
        return readings

    def count_step(self, readings: list[float], scopes: dict[str, float]) -> Reading:
        self.step += 1
        self.passes += 1
        losses, norms = (dict(zip(self.players, readings[start::2], strict=True)) for start in (0, 1))
        return Reading(losses, norms, self.judged_loss(), scopes)

    def take_checked_step(self) -> Reading:
        """Raises `Diverged`."""
        reading = self.take_step()
        self.watch.check_step(self.step, reading.losses, reading.norms, reading.judged)
        return reading

    def gradients(self, step: int) -> tuple[Tensor, dict[str, Tensor]]:
        """Every player's loss and gradient on one step's batch, with nobody moving."""
        batch, losses, gradients = self.draw(step), [], {}
        for name, player in self.players.items():
            loss = self.loss(name, batch)
            gradients[name] = player.gradient_of(loss)
            losses.append(loss.detach().reshape(()))
        self.passes += 1
        return torch.stack(losses), gradients

    def _moving_tensors(self) -> list[Tensor]:
        return [*(player.weights for player in self.players.values()), *self.buffers()]

    def snapshot(self) -> Snapshot:
        states = {name: copied(player.state) for name, player in self.players.items()}
        weights = [player.copy() for player in self.players.values()]
        return Snapshot(weights + [buffer.detach().clone() for buffer in self.buffers()], states)

    @torch.no_grad()
    def restore(self, snapshot: Snapshot) -> None:
        torch._foreach_copy_(self._moving_tensors(), snapshot.tensors)
        for name, player in self.players.items():
            player.state = copied(snapshot.states[name])

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        """Whatever is done within, the weights, buffers, controllers and random streams end as they began."""
        snapshot = self.snapshot()
        kept = self.programs, self.gains, self.watch, self.observers, self.step
        self.gains, self.watch, self.observers = dict(self.gains), copy.deepcopy(self.watch), []
        try:
            with forked_streams(self.device), torch.enable_grad():
                yield
        finally:
            self.restore(snapshot)
            self.programs, self.gains, self.watch, self.observers, self.step = kept


def copied(state: State) -> State:
    return {key: value.clone() if isinstance(value, Tensor) else value for key, value in state.items()}
