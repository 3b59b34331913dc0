"""A user's own network and loss function as a rig."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loopwright.errors import LoopwrightError
from loopwright.plant.isolation import Isolation
from loopwright.plant.replaying import CANNOT_REPLAY, Pinning, Widening
from loopwright.plant.rig import Player, Rig
from loopwright.plant.subspace import has_second_derivatives

PLAYER = "model"

LossFn = Callable[[], Tensor]


class ScriptRig(Rig):
    """Works on its own copy of the weights, which the network reads only while the rig is `attached`."""

    is_in_mid_run = False
    """Then every rank must do the same, whatever its own batch gave."""

    def __init__(
        self,
        loss_fn: LossFn | Mapping[str, LossFn],
        params: Iterable[Tensor] | Mapping[str, Iterable[Tensor]],
        seed: int | None = None,
    ) -> None:
        """For a game, both are by player."""
        self._losses = dict(loss_fn) if isinstance(loss_fn, Mapping) else {PLAYER: loss_fn}
        by_player: Any = params if isinstance(loss_fn, Mapping) else {PLAYER: params}
        trainable = {name: _trainable(by_player[name]) for name in self._losses}
        every = [parameter for own in trainable.values() for parameter in own]
        if len(devices := {str(parameter.device) for parameter in every}) > 1:
            raise LoopwrightError(f"The weights must be on one device; got {', '.join(sorted(devices))}.")
        types = {parameter.dtype for parameter in every}
        wide = torch.float64 if torch.float64 in types else torch.float32
        if types != {wide} and is_distributed():  # widening them would cut DistributedDataParallel's hooks
            raise LoopwrightError("Under torch.distributed, the weights must be all float32 or all float64.")
        super().__init__({name: Player(own, wide) for name, own in trainable.items()}, {})
        with torch.random.fork_rng([]):
            self.seed = int(torch.randint(2**31, ())) if seed is None else seed
        self.isolation = Isolation(self.device, *self._losses.values())
        self._widening: Widening | None = Widening(
            (types | {torch.float16, torch.bfloat16}) - {wide}, wide, self.device
        )
        self._pins: dict[tuple[str, int], Pinning] | None = None
        with self.attached():
            self._find_how_to_replay(is_mixed=types != {wide})

    def _find_how_to_replay(self, is_mixed: bool) -> None:
        first = self._first_losses()
        if not (self.is_in_mid_run or np.isfinite(first).all()):
            raise LoopwrightError(f"The loss is {first.sum()} before any step, so there is nothing to measure.")
        if not (is_mixed or (self._widening and self._widening.was_needed)):
            self._widening = None
        self.replays = self.draws_again = self._gives_again(first)
        if self.replays or (not (self.is_in_mid_run or self.is_large) and has_second_derivatives(self)):
            return
        self._pins, self.replays = {}, True
        if not self._gives_again(self._first_losses()):
            raise LoopwrightError(CANNOT_REPLAY)

    def _first_losses(self) -> Any:
        return np.array([self.loss(name, self.draw(self.step)).item() for name in self.players])

    def _gives_again(self, first: Any) -> bool:
        # A GPU's sums may differ in their last digit.
        return np.allclose(self._first_losses(), first, rtol=1e-6, atol=0, equal_nan=True)

    def draw(self, step: int) -> Any:
        self.isolation.seed(self.seed + step)
        return step

    def loss(self, player: str, batch: Any) -> Tensor:
        try:
            with self._widening or contextlib.nullcontext():
                loss = self._pinned(player, batch)()
        except StopIteration:
            raise LoopwrightError("loss_fn ran out of batches. Let its iterator start again at its end.") from None
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            got = f"a tensor of shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
            raise LoopwrightError(f"loss_fn must return the loss as a tensor of one value; got {got}.")
        if not loss.requires_grad:
            raise LoopwrightError("The loss has no gradient. loss_fn must not detach it, or run under no_grad.")
        return loss

    def _pinned(self, player: str, step: int) -> LossFn:
        """Only the batches of this step and the next are ever asked for twice."""
        if self._pins is None or step > self.step + 1:
            return self._losses[player]
        self._pins = {key: pin for key, pin in self._pins.items() if 0 <= key[1] - self.step <= 1}
        # A loader draws from the default streams now and then, which must not shift the dropout.
        pin = self._pins.setdefault((player, step), Pinning(functools.partial(self.draw, step)))
        return functools.partial(pin.call, self._losses[player])

    @contextlib.contextmanager
    def attached(self) -> Iterator[None]:
        """The user's weights, buffers and random streams are set aside, and come back untouched."""
        own = [(parameter, parameter.data) for player in self.players.values() for parameter in player.parameters]
        try:
            with self.isolation.apart(), self.borrowed(), torch.autocast(self.device.type, enabled=False):
                for player in self.players.values():
                    player.attach()
                yield
        finally:
            for parameter, weights in own:
                parameter.data = weights


def is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def _trainable(params: Iterable[Tensor]) -> list[Tensor]:
    given = [params] if isinstance(params, Tensor) else list(params) if isinstance(params, Iterable) else [params]
    if not all(isinstance(parameter, Tensor) for parameter in given):
        raise LoopwrightError("params must be tensors, as from model.parameters().")
    trainable = [parameter for parameter in dict.fromkeys(given) if parameter.requires_grad]
    if not trainable:
        raise LoopwrightError("There are no parameters that need a gradient. Was the iterator already used up?")
    if any(parameter.is_complex() for parameter in trainable):
        raise LoopwrightError("The weights must be real. Keep a complex weight as `torch.view_as_real` of it.")
    return trainable
