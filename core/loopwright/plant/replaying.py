"""Makes a user's loss fit for finite differences: the same batch every time, and enough digits."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from loopwright.errors import LoopwrightError

CANNOT_REPLAY = (
    "loss_fn gives another loss each time in a way that cannot be replayed. Draw the batch from a random generator "
    "instead of an iterator, or draw one batch outside loss_fn."
)
_CASTS = {"half": torch.float16, "bfloat16": torch.bfloat16, "float": torch.float32}
_IN_PLACE = "__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__"


class Widening(TorchFunctionMode):
    """Computes in the `wide` type whatever was in a `narrow` one, or under autocast. A small move of the weights
    would be lost in half precision."""

    def __init__(self, narrow: Collection[torch.dtype], wide: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self._narrow, self._wide, self._device = narrow, wide, device.type
        self.was_needed = False

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if torch.is_autocast_enabled(self._device):
            self.was_needed = True
            torch.set_autocast_enabled(self._device, False)  # the user's own `with` puts it back
        name = getattr(func, "__name__", "")
        if _CASTS.get(name) in self._narrow:
            return self._cast(args[0])
        if name not in ("__get__", "__getitem__"):  # or a whole data set would be widened for one batch
            args, kwargs = tree_map(self._widen, (args, kwargs))
        result = func(*args, **kwargs or {})
        return self._widen(result) if isinstance(result, Tensor) else result

    def _cast(self, tensor: Tensor) -> Tensor:
        self.was_needed = True
        return tensor.to(self._wide)

    def _widen(self, value: Any) -> Any:
        if isinstance(value, torch.dtype) and value in self._narrow:
            self.was_needed = True
            return self._wide
        return self._cast(value) if isinstance(value, Tensor) and value.dtype in self._narrow else value


class Pinning(TorchFunctionMode):
    """Replays a batch that cannot be drawn twice. The first time, it keeps all that meets the weights, or anything
    made of them, in an operation. Later, the same operations get those values in place of the new batch's."""

    def __init__(self, on_first_operation: Callable[[], None]) -> None:
        super().__init__()
        self._on_first_operation = on_first_operation
        self._tape: list[tuple[str, list[Any]]] = []
        self._place, self._is_recording = 0, True

    def call(self, loss_fn: Callable[[], Tensor]) -> Tensor:
        self._place = 0
        with self:
            loss = loss_fn()
        self._is_recording = False
        return loss

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        # A custom Function's inside runs without gradients, and is left to compute what it will.
        if not (torch.is_grad_enabled() and any(map(_is_live, tree_leaves((args, kwargs))))):
            return func(*args, **kwargs or {})
        if not self._place:
            self._on_first_operation()
        in_place = name in _IN_PLACE or (name.endswith("_") and not name.endswith("__"))
        target, rest = args[:in_place], (args[in_place:], kwargs or {})
        if self._is_recording:
            self._tape.append((name, [_kept(leaf) for leaf in tree_leaves(rest)]))
        else:
            taped_name, taped = self._tape[min(self._place, len(self._tape) - 1)]
            if taped_name != name or len(taped) != len(tree_leaves(rest)):
                raise LoopwrightError(CANNOT_REPLAY)
            values = iter(taped)
            rest = tree_map(lambda leaf: _replayed(leaf, next(values)), rest)
        self._place += 1
        return func(*target, *rest[0], **rest[1])


def _is_live(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _kept(value: Any) -> Any:
    if _is_live(value):
        return None
    return value.clone() if isinstance(value, Tensor) and not isinstance(value, nn.Parameter) else value


def _replayed(value: Any, taped: Any) -> Any:
    return value if _is_live(value) else _kept(taped)  # a copy, since batch norm writes to what it is given
