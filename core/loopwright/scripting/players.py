"""Who trains in a user's script, and under which names the run stores what the script logs."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeVar

import torch
from torch.optim import Optimizer

from loopwright.errors import LoopwrightError
from loopwright.plant.script_rig import PLAYER, LossFn

_One = TypeVar("_One")
ForEach: TypeAlias = _One | Sequence[_One] | Mapping[str, _One]
"""One, or one for each player: in their order, or by their names."""


class Players:
    """Unless they came with names, the first call of `log` names them."""

    def __init__(self, optimizer: ForEach[Optimizer], loss_fn: ForEach[LossFn] | None) -> None:
        optimizers: dict[str, Optimizer] = _by_player(optimizer)
        losses: dict[str, LossFn] = {} if loss_fn is None else _by_player(loss_fn, list(optimizers))
        if not optimizers or not all(isinstance(one, Optimizer) for one in optimizers.values()):
            raise LoopwrightError("optimizer must be a torch.optim.Optimizer, or a list or dict of them.")
        if losses and (losses.keys() != optimizers.keys() or not all(map(_is_function, losses.values()))):
            raise LoopwrightError("loss_fn must be a function without arguments for each optimizer, in the same form.")
        self.optimizers, self.loss_fns = optimizers, losses
        self.loss_names: set[str] = set()
        """As they are stored, of those that have been logged."""
        self._is_named, self._names = isinstance(optimizer, Mapping), dict[str, str]()

    def stored_name(self, key: str, values: Mapping[str, object]) -> str:
        """Of one keyword among those of a call."""
        if key in self._names:
            return self._names[key]
        if key in ("step", "event", "seconds"):
            raise LoopwrightError(f"The run keeps '{key}' itself. Leave it out, or give it another name.")
        if not self._names and not self._is_named:
            self._take_names(values)
        player = next(iter(self.optimizers)) if key == "loss" and len(self.optimizers) == 1 else key
        self._names[key] = f"loss/{player}" if player in self.optimizers or key == "loss" else key
        self.loss_names = {name for name in self._names.values() if name.startswith("loss/")}
        return self._names[key]

    def _take_names(self, values: Mapping[str, object]) -> None:
        if len(self.optimizers) == 1 and "loss" in values:
            return
        if len(values) < len(self.optimizers):
            raise LoopwrightError("Log a loss for each optimizer, in their order, or give `watch` a dict of them.")
        renamed = dict(zip(self.optimizers, values, strict=False))
        self.optimizers = {renamed[name]: one for name, one in self.optimizers.items()}
        self.loss_fns = {renamed[name]: one for name, one in self.loss_fns.items()}


def _by_player(given: ForEach[_One], names: Sequence[str] = ()) -> dict[str, _One]:
    if isinstance(given, Mapping):
        return dict(given)
    listed = list(given) if isinstance(given, Sequence) else [given]
    if len(names) != len(listed):
        names = [PLAYER] if len(listed) == 1 else [str(number) for number in range(len(listed))]
    return dict(zip(names, listed, strict=True))


def _is_function(value: object) -> bool:
    return callable(value) and not isinstance(value, torch.nn.Module)
