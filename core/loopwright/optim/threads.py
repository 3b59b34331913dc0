"""Runs a compiled kernel on torch's own threads. A second pool would fight them, since they spin between operations."""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from loopwright.diagram.sweep import Kernel


@functools.cache
def _parallel_for() -> Callable[..., int] | None:
    """Part of torch's stable C interface. Windows does not search the libraries that a module depends on."""
    with contextlib.suppress(OSError, AttributeError):
        library = ctypes.CDLL("torch_cpu.dll" if sys.platform == "win32" else torch._C.__file__)
        return ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 5)(("torch_parallel_for", library))
    return None


def share_out(kernel: "Kernel", count: int, grain: int, job: int) -> None:
    """Call `kernel(begin, end, job)` over `count` items, with about `grain` or more of them for each thread."""
    if count <= grain or (parallel_for := _parallel_for()) is None:
        kernel.ctypes(0, count, job)
    elif parallel_for(0, count, grain, kernel.address, job):
        raise RuntimeError("torch could not run the update on its threads.")
