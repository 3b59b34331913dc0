"""A user's own network and loss function as a rig."""

import contextlib
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loopwright.errors import LoopwrightError
from loopwright.plant.rig import Player, Rig, seed_streams

PLAYER = "model"


class ScriptRig(Rig):
    """Works on its own copy of the weights, which the network reads only while the rig is `attached`."""

    def __init__(self, loss_fn: Callable[[], Tensor], params: Iterable[Tensor]) -> None:
        super().__init__({PLAYER: Player(_trainable(params))}, {})
        self._loss_fn = loss_fn
        with torch.random.fork_rng([]):
            self.seed = int(torch.randint(2**31, ()))
        with self.attached():
            first, again = (self.loss(PLAYER, self.draw(0)).item() for _ in range(2))
        if not np.isfinite(first):
            raise LoopwrightError(f"The loss is {first} before any step, so there is nothing to measure.")
        self.replays = abs(first - again) <= 1e-6 * abs(first)  # a GPU's sums may differ in their last digit

    def draw(self, step: int) -> Any:
        seed_streams(self.device, self.seed + step)
        np.random.seed(self.seed + step)  # noqa: NPY002 (the stream that users' scripts draw from)
        random.seed(self.seed + step)

    def loss(self, player: str, batch: Any) -> Tensor:
        loss = self._loss_fn()
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            got = f"a tensor of shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
            raise LoopwrightError(f"loss_fn must return the loss as a tensor of one value; got {got}.")
        if not loss.requires_grad:
            raise LoopwrightError("The loss has no gradient. loss_fn must not detach it, or run under no_grad.")
        return loss

    @contextlib.contextmanager
    def attached(self) -> Iterator[None]:
        """The user's weights, buffers and random streams are set aside, and come back untouched."""
        player = self.players[PLAYER]
        weights = [parameter.data for parameter in player.parameters]
        buffers: dict[nn.Module, dict[str, Tensor]] = {}
        streams = random.getstate(), np.random.get_state()  # noqa: NPY002

        def lend_copies(module: nn.Module, _: object) -> None:
            # Only the parameters are known, so the modules that hold buffers are found as they run.
            if module not in buffers:
                buffers[module] = dict(module.named_buffers(recurse=False))
                for name, buffer in buffers[module].items():
                    setattr(module, name, buffer.clone())

        try:
            with self.borrowed(), nn.modules.module.register_module_forward_pre_hook(lend_copies):
                player.attach()
                yield
        finally:
            for parameter, own in zip(player.parameters, weights, strict=True):
                parameter.data = own
            for module, own_buffers in buffers.items():
                for name, buffer in own_buffers.items():
                    setattr(module, name, buffer)
            random.setstate(streams[0])
            np.random.set_state(streams[1])  # noqa: NPY002


def _trainable(params: Iterable[Tensor]) -> list[Tensor]:
    given = [params] if isinstance(params, Tensor) else list(params)
    if not all(isinstance(parameter, Tensor) for parameter in given):
        raise LoopwrightError("params must be tensors, as from model.parameters().")
    trainable = [parameter for parameter in dict.fromkeys(given) if parameter.requires_grad]
    if not trainable:
        raise LoopwrightError("There are no parameters that need a gradient. Was the iterator already used up?")
    kinds = {(parameter.dtype, parameter.device) for parameter in trainable}
    if len(kinds) > 1 or trainable[0].dtype not in (torch.float32, torch.float64):
        found = ", ".join(sorted(f"{dtype} on {device}" for dtype, device in kinds))
        raise LoopwrightError(f"The weights must be all float32 or all float64, on one device; got {found}.")
    return trainable
