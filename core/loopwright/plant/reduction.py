"""A network, linearised in a few directions, and its loops closed. Needs no torch."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loopwright.diagram.netlist import Floats
from loopwright.diagram.program import Program
from loopwright.plant.controllers import Controller, controller_at
from loopwright.simulation.lazy import lazy
from loopwright.simulation.linear import Complexes

RUNAWAY_POLE = 1.03
"""A game's poles sit on the unit circle in a healthy run. A swing that grows faster than this leaves the model."""
NEAR_THE_EDGE = 2
FAST_PERIOD, TRUSTED_PERIOD, LONGEST_PERIOD = 5, 100, 2000


@dataclass(frozen=True, eq=False)
class Reduction:
    """Along orthonormal directions x, the gradient is `gradients[batch] + jacobian·x`."""

    players: tuple[str, ...]
    """In the order in which they move, which is also that of the directions."""
    simultaneous: bool
    step: int
    widths: tuple[int, ...]
    """How many weights each player has."""
    norms: tuple[float, ...]
    """Of each player's gradient on one batch."""
    loss_noise: float
    """The standard deviation of the first player's loss over batches."""
    counts: tuple[int, ...]
    """How many directions each player has."""
    jacobian: Floats
    divisors: Floats
    """The gradient's RMS, weight by weight, as a matrix on the directions. Adam divides by it."""
    gradients: Floats  # (batches, directions)
    slopes: Floats  # (players, directions), of the losses

    def part(self, player: str) -> slice:
        index = self.players.index(player)
        return slice(sum(self.counts[:index]), sum(self.counts[: index + 1]))

    def controller(self, player: str, program: Program, ahead: int) -> Controller:
        index = self.players.index(player)
        return controller_at(program, self.step + ahead, self.norms[index], self.widths[index])

    def closed(self, programs: Mapping[str, Program], ahead: int) -> "ReducedLoop":
        """With the controllers' gains as they will be some steps ahead."""
        return ReducedLoop(self, {name: self.controller(name, programs[name], ahead) for name in self.players})

    def modes(self, player: str, normalised: bool) -> tuple[Floats, Floats]:
        """The curvatures of a player's own loss, rising, and their directions as columns."""
        if (player, normalised) not in self._modes:
            self._modes[player, normalised] = self._solve_modes(player, normalised)
        return self._modes[player, normalised]

    @lazy
    def _modes(self) -> dict[tuple[str, bool], tuple[Floats, Floats]]:
        return {}

    def _solve_modes(self, player: str, normalised: bool) -> tuple[Floats, Floats]:
        own = self.part(player)
        divisor = self.divisors[own, own] if normalised else np.eye(own.stop - own.start)
        unfold = np.linalg.inv(np.linalg.cholesky(divisor))
        curvatures, directions = np.linalg.eigh(unfold @ self.jacobian[own, own] @ unfold.T)
        return curvatures, unfold.T @ directions

    def as_json(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in values.items()}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        kinds: dict[str, Any] = {
            field.name: np.array if field.type is Floats else tuple for field in dataclasses.fields(cls)
        }
        return cls(**{name: kinds[name](value) if isinstance(value, list) else value for name, value in values.items()})


@dataclass(frozen=True, eq=False)
class ReducedLoop:
    """Its state is the directions x, then each player's memories, then the batch's gradient at x = 0."""

    plant: Reduction
    controllers: Mapping[str, Controller]

    @property
    def is_game(self) -> bool:
        return len(self.controllers) > 1

    def curvature(self, player: str) -> float:
        """The largest that the player's controller meets in its own loss."""
        return float(self.plant.modes(player, self.controllers[player].normalises)[0][-1])

    def own_limit(self, player: str) -> float:
        """The factor on a player's learning rate at which its loop turns unstable while the others stand still."""
        limit, curvature = self.controllers[player].curvature_limit, self.curvature(player)
        return 0.0 if limit is None else limit / curvature if curvature > 0 else np.inf

    @lazy
    def limit(self) -> float:
        """The factor on every learning rate at which the loop turns unstable."""
        high = self.margin
        if not self.is_game or not high:
            return high
        # The players' coupling may set in sooner, or be all there is.
        high = 1.05 * high if np.isfinite(high) else 1e9
        if self.swing_growth(high) <= RUNAWAY_POLE:
            return high / 1.05 if high < 1e9 else np.inf
        low = high / 4
        while low > 1e-12 * high and self.swing_growth(low) > RUNAWAY_POLE:
            high, low = low, low / 4
        for _ in range(5):
            middle = (low * high) ** 0.5
            low, high = (low, middle) if self.swing_growth(middle) > RUNAWAY_POLE else (middle, high)
        return float((low * high) ** 0.5)

    def swing_growth(self, gain: float = 1.0) -> float:
        """What the fastest-growing swing is multiplied by in a step."""
        poles = np.linalg.eigvals(self.transition(gain)[: self.order, : self.order])
        return float(np.abs(poles[_swings(poles)]).max(initial=0))

    @property
    def margin(self) -> float:
        """The linear gain margin of the player that is nearest its own limit."""
        return min(map(self.own_limit, self.controllers))

    @property
    def slow_growth(self) -> float:
        """Of the slow swings alone. A fast one at the edge of stability limits itself, since the network adapts."""
        poles = np.linalg.eigvals(self.transition()[: self.order, : self.order])
        slow = _swings(poles) & (np.abs(np.angle(poles)) < 2 * np.pi / FAST_PERIOD)
        return float(np.abs(poles[slow]).max(initial=0))

    @property
    def is_predictable(self) -> bool:
        """Whether the losses keep to their course. They do at the edge of stability, but not far past it."""
        return self.margin > 1 / 3 and not (self.is_game and self.slow_growth > RUNAWAY_POLE)

    @property
    def order(self) -> int:
        return int(self._memories[-1].stop)

    @lazy
    def _memories(self) -> list[slice]:
        ends = [len(self.plant.jacobian)]
        for name, count in zip(self.plant.players, self.plant.counts, strict=True):
            ends.append(ends[-1] + count * len(self.controllers[name].system.a))
        return list(map(slice, ends, ends[1:]))

    def memory_of(self, player: str) -> slice:
        return self._memories[self.plant.players.index(player)]

    def divided(self, player: str) -> Floats:
        """The matrix that takes a player's controller's output to its move."""
        own = self.plant.part(player)
        normalises = self.controllers[player].normalises
        return np.asarray(np.linalg.inv(self.plant.divisors[own, own]) if normalises else np.eye(own.stop - own.start))

    def transition(self, gain: float = 1.0) -> Floats:
        """One step, with every learning rate times `gain`."""
        plant, directions = self.plant, len(self.plant.jacobian)
        state = np.eye(self.order + directions)
        for turn in [plant.players] if plant.simultaneous else [(name,) for name in plant.players]:
            gradients = plant.jacobian @ state[:directions] + state[self.order :]
            for name in turn:
                system, gradient, rows = (
                    self.controllers[name].system,
                    gradients[plant.part(name)],
                    self.memory_of(name),
                )
                memory = state[rows].reshape(len(system.a), *gradient.shape)
                output = np.tensordot(system.c, memory, 1) + system.d * gradient
                state[plant.part(name)] -= gain * self.divided(name) @ output
                renewed = np.tensordot(system.a, memory, 1) + np.multiply.outer(system.b, gradient)
                state[rows] = renewed.reshape(-1, len(state))
        return state

    def follow(self, start: Floats, steps: int) -> Floats:
        """(steps + 1, directions): where the weights go from a state."""
        transition, states = self.transition(), [start]
        for _ in range(steps):
            states.append(transition @ states[-1])
        return np.array(states)[:, : len(self.plant.jacobian)]

    @lazy
    def leading_mode(self) -> tuple[complex, Complexes]:
        """The pole that shows most, and its direction.

        For one player that is the sharpest direction. In a game it is the swing that moves the losses most.
        """
        plant, directions = self.plant, len(self.plant.jacobian)
        if not self.is_game:
            (player,) = plant.players
            curvatures, modes = plant.modes(player, self.controllers[player].normalises)
            return _slowest_pole(self.controllers[player], curvatures[-1]), modes[:, -1].astype(complex)
        transition = self.transition()
        poles, shapes = np.linalg.eig(transition[: self.order, : self.order])
        # How much a steady gradient and the batches' noise stir each mode, and how much it shows in the losses.
        stirred = np.linalg.lstsq(shapes, transition[: self.order, self.order :])[0]
        mean = plant.gradients.mean(axis=0)
        lasting = 1 / np.maximum(1 - np.abs(poles) ** 2, 1 / 100)
        power = np.abs(stirred @ mean) ** 2 / np.maximum(np.abs(1 - poles), 1e-9) ** 2 * lasting / 100
        power += (np.abs(stirred @ (plant.gradients - mean).T) ** 2).mean(axis=1) * lasting
        shown = (np.abs(plant.slopes @ shapes[:directions]) ** 2).sum(axis=0)
        # A slower swing counts only if there is no other: the network changes before it has turned once.
        is_trusted = np.abs(np.angle(poles)) > 2 * np.pi / TRUSTED_PERIOD
        best = int(np.lexsort((np.abs(poles), power * shown, is_trusted, _rings(poles)))[-1])
        return complex(poles[best]), shapes[:directions, best].astype(complex)

    def sharpest_direction(self, player: str) -> Floats:
        direction = self.plant.modes(player, self.controllers[player].normalises)[1][:, -1]
        return np.asarray(direction / np.linalg.norm(direction))

    def leading_directions(self) -> dict[str, Floats]:
        """One for each player of a game that rings, the last to move first. Else the one nearest its limit."""
        if self.is_game and self.leading_period:
            parts = {name: self.leading_mode[1][self.plant.part(name)] for name in reversed(self.plant.players)}
            turned = {name: (part * np.exp(-0.5j * np.angle(part @ part))).real for name, part in parts.items()}
            if all(part.any() for part in turned.values()):
                (one, first), (other, second) = ((self.plant.part(name), part) for name, part in turned.items())
                jacobian = self.plant.jacobian
                if (first @ jacobian[one, other] @ second) * (second @ jacobian[other, one] @ first) < 0:
                    return {name: part / np.linalg.norm(part) for name, part in turned.items()}
        player = min(self.controllers, key=self.own_limit)
        return {player: self.sharpest_direction(player)}

    @property
    def leading_period(self) -> float | None:
        return _period(self.leading_mode[0])

    @property
    def ringing_steps(self) -> float | None:
        """What the losses should show. A game's curvature varies so much that, near the edge of stability, it keeps
        crossing it, and rings as the controller does there."""
        controller = self.controllers[min(self.controllers, key=self.own_limit)]
        if self.is_game and self.margin < NEAR_THE_EDGE and controller.curvature_limit:
            return _period(_slowest_pole(controller, controller.curvature_limit))
        return self.leading_period


def _period(pole: complex) -> float | None:
    return float(2 * np.pi / abs(np.angle(pole))) if _rings(np.array([pole]))[0] else None


def _slowest_pole(controller: Controller, curvature: float) -> complex:
    system = controller.system
    loop = np.block([[system.a, curvature * system.b[:, None]], [-system.c[None], 1 - curvature * system.d]])
    poles = np.linalg.eigvals(loop)
    return complex(poles[np.lexsort((np.abs(poles), _rings(poles)))[-1]])


def _swings(poles: NDArray[Any]) -> Any:
    """A pole that grows faster than it turns comes from negative curvature, which is learning."""
    return np.abs(np.angle(poles)) > np.log(np.maximum(np.abs(poles), 1))


def _rings(poles: Complexes) -> Any:
    """Whether a pole turns visibly before it dies."""
    angles, decays = np.abs(np.angle(poles)), -np.log(np.maximum(np.abs(poles), 1e-9))
    return _swings(poles) & (angles > 2 * np.pi / LONGEST_PERIOD) & (decays < 0.22) & (decays < angles)
