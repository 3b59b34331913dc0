"""Calls a user's function so that their script cannot tell: buffers and random streams end as they began."""

import contextlib
import functools
import random
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from loopwright.models.streams import forked_streams, seed_streams

DEPTH = 4
"""How many references away from a function its own generators are looked for."""


class _Stream(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], object]
    seed: Callable[[int], object]


class Isolation:
    def __init__(self, device: torch.device, *functions: Callable[..., object]) -> None:
        self._device = device
        self._streams = [_stream(np.random), _stream(random)]
        self._own = [_stream(found) for found in _within_reach(functions) if _is_generator(found)]
        self.buffered: list[nn.Module] = []
        """The modules with buffers that ran in the latest `apart`."""

    def seed(self, seed: int) -> None:
        seed_streams(self._device, seed)
        for stream in self._streams:
            stream.seed(seed)
        for number, stream in enumerate(self._own, 1):
            stream.seed((seed + number * 10**8) % 2**32)  # apart, or a batch and its noise would be alike

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        kept: dict[nn.Module, dict[str, Any]] = {}

        def lend(module: nn.Module, _: object) -> None:
            # Only the parameters are known, so the modules are found as they run.
            if module in kept:
                return
            lent: dict[str, Tensor | bool] = {name: one.clone() for name, one in module.named_buffers(recurse=False)}
            if lent:
                self.buffered.append(module)
            if isinstance(module, DistributedDataParallel):  # the other ranks would not answer
                lent |= {"require_backward_grad_sync": False, "require_forward_param_sync": False}
            kept[module] = {name: getattr(module, name) for name in lent}
            for name, value in lent.items():
                setattr(module, name, value)

        self.buffered = []
        with contextlib.ExitStack() as stack:
            for stream in (*self._streams, *self._own):
                stack.callback(stream.write, stream.read())
            stack.enter_context(forked_streams(self._device))
            stack.enter_context(nn.modules.module.register_module_forward_pre_hook(lend))
            if "torch._dynamo" in sys.modules:  # a compiled network would be compiled again
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            try:
                yield
            finally:
                for module, own in kept.items():
                    for name, value in own.items():
                        setattr(module, name, value)


def advances_an_iterator(function: Callable[..., object]) -> bool:
    """Whether it is seen to call `next` on an iterator that outlives the call. That cannot be undone."""
    callers = (
        one for one in _within_reach([function]) if isinstance(one, FunctionType) and "next" in one.__code__.co_names
    )
    return any(isinstance(named, Iterator) for caller in callers for named in _named_by(caller))


def _is_generator(value: object) -> bool:
    return type(value) in (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)


def _stream(source: Any) -> _Stream:
    if isinstance(source, np.random.Generator):
        bits = source.bit_generator
        write = functools.partial(setattr, bits, "state")
        return _Stream(lambda: bits.state, write, lambda seed: write(type(bits)(seed).state))
    if hasattr(source, "getstate"):
        return _Stream(source.getstate, source.setstate, source.seed)
    return _Stream(source.get_state, source.set_state, getattr(source, "manual_seed", source.seed))


def _within_reach(roots: Any) -> list[object]:
    found: dict[int, object] = {}
    level = list(roots)
    for _ in range(DEPTH):
        level = [found.setdefault(id(one), one) for one in level if id(one) not in found]
        level = [named for one in level for named in _named_by(one)]
    return list((found | {id(one): one for one in level}).values())


def _named_by(value: object) -> list[object]:
    if isinstance(value, FunctionType):
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # a variable that is still to be set
                named.append(cell.cell_contents)
        return [*named, *(value.__defaults__ or ())]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    return [] if isinstance(value, ModuleType | type) else list(getattr(value, "__dict__", {}).values())
