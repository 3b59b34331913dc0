"""The optimizer blocks as `torch.optim.Optimizer` classes. The mathematics is in the blocks alone."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, overload

import torch
from torch.optim.optimizer import ParamsT

from loopwright.diagram.compiler import compile_block
from loopwright.diagram.program import Program
from loopwright.fuzzy import rules
from loopwright.fuzzy.terms import Shape
from loopwright.optim.blocks import adam, filtered, fuzzy_pid, nadam, pid, radam, sgd
from loopwright.optim.blocks.base import Optimizer
from loopwright.optim.update import apply_update

compiled = functools.lru_cache(maxsize=64)(compile_block)


def block_from_group(block_type: type[Optimizer], group: dict[str, Any]) -> Optimizer:
    values = {name: group[name] for name in block_type.model_fields if name in group}
    if "betas" in group:
        values["beta1"], values["beta2"] = group["betas"]
    return block_type.checked(values)


class BlockOptimizer(torch.optim.Optimizer):
    """Runs an optimizer block. Each parameter group holds the block's parameters, and may change them at any step."""

    block_type: ClassVar[type[Optimizer]]

    def __init__(self, params: ParamsT, **settings: Any) -> None:
        # Checking turns arrays into plain numbers, which keeps `state_dict` loadable without pickle.
        defaults = dict(self.block(settings))
        if "beta1" in defaults:  # torch's schedulers look for the pair
            defaults["betas"] = defaults.pop("beta1"), defaults.pop("beta2")
        super().__init__(params, defaults)

    def block(self, group: dict[str, Any]) -> Optimizer:
        """A parameter group's settings, checked."""
        return block_from_group(self.block_type, group)

    def program(self, group: dict[str, Any]) -> Program:
        """What a parameter group runs."""
        return compiled(self.block(group))

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.block(self.defaults | param_group)  # refuse a bad value now, not at the first step
        super().add_param_group(param_group)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        # torch casts state to each parameter's type, which would round float32 memory to half precision.
        for saved, group in zip(state_dict["param_groups"], self.param_groups, strict=True):
            for index, parameter in zip(saved["params"], group["params"], strict=True):
                if "memory" in state_dict["state"].get(index, {}):
                    memory = state_dict["state"][index]["memory"]
                    self.state[parameter]["memory"] = memory.to(parameter.device, copy=True)

    @overload
    def step(self, closure: None = None) -> None: ...

    @overload
    def step(self, closure: Callable[[], float]) -> float: ...

    def step(self, closure: Callable[[], float] | None = None) -> float | None:
        """Update every parameter that has a gradient. Gradients are left as they are."""
        with torch.enable_grad():
            loss = closure() if closure else None
        self._advance(loss)
        return loss

    def _advance(self, loss: float | None) -> None:
        self.update()

    def update(self, gain: float = 1) -> None:
        """One step on the gradients that are there, times `gain`."""
        for group in self.param_groups:
            entries = [(p, p.grad, self.state[p]) for p in group["params"] if p.grad is not None]
            apply_update(self.program(group).scaled(gain), entries)


class SGD(BlockOptimizer):
    """Gradient descent, with optional heavy-ball or Nesterov momentum. Equal to `torch.optim.SGD`."""

    block_type = sgd.Sgdm

    def __init__(
        self,
        params: ParamsT,
        lr: float,
        momentum: float = 0,
        *,
        nesterov: bool = False,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr=lr, momentum=momentum, nesterov=nesterov, weight_decay=weight_decay)


class SGDM(SGD):
    """`SGD` with a momentum of 0.9."""

    def __init__(self, params: ParamsT, lr: float, momentum: float = 0.9, **options: Any) -> None:
        super().__init__(params, lr, momentum, **options)


class PID(BlockOptimizer):
    """I ← μ·I + g;  D ← μ·D + (1 − μ)(g − g_prev);  θ ← θ − lr·(kp·g + ki·I + kd·D).

    `integral_momentum` and `derivative_momentum` give a term its own μ.

    >>> weight = torch.ones(1, requires_grad=True)
    >>> optimizer = PID([weight], lr=0.01)
    >>> weight.square().backward()
    >>> optimizer.step()
    >>> round(weight.item(), 2)
    0.86
    """

    block_type: ClassVar[type[Optimizer]] = pid.Pid

    def __init__(
        self,
        params: ParamsT,
        lr: float,
        momentum: float = 0.9,
        kp: float = 1,
        ki: float = 5,
        kd: float = 10,
        *,
        weight_decay: float = 0,
        integral_momentum: float | None = None,
        derivative_momentum: float | None = None,
    ) -> None:
        super().__init__(params, **_arguments(locals()))


class FuzzyPID(BlockOptimizer):
    """`PID` in which each gain becomes K·(1 + span·ΔK), with ΔK from fuzzy rules on the gradient and its change."""

    block_type = fuzzy_pid.FuzzyPid

    def __init__(
        self,
        params: ParamsT,
        lr: float,
        momentum: float = 0.9,
        kp: float = 1,
        ki: float = 5,
        kd: float = 10,
        *,
        phi: float = 3,
        span: float = 0.5,
        shape: Shape = "triangle",
        kp_rules: Sequence[str] = rules.KP,
        ki_rules: Sequence[str] = rules.KI,
        kd_rules: Sequence[str] = rules.KD,
        e_terms: str = "",
        ec_terms: str = "",
        kp_terms: str = "",
        ki_terms: str = "",
        kd_terms: str = "",
        weight_decay: float = 0,
        integral_momentum: float | None = None,
        derivative_momentum: float | None = None,
    ) -> None:
        super().__init__(params, **_arguments(locals()))


class FilteredSGD(BlockOptimizer):
    """SGD on `scipy.signal.lfilter(b, a, gradients)`. The default is `butter(2, 0.5)`, the paper's low-pass."""

    block_type = filtered.FilteredSgd

    def __init__(
        self,
        params: ParamsT,
        lr: float,
        b: Sequence[float] | None = None,
        a: Sequence[float] | None = None,
        *,
        weight_decay: float = 0,
    ) -> None:
        if b is None and a is None:
            from scipy.signal import butter  # slow to import

            b, a = butter(2, 0.5)
        b, a = ((1.0,) if taps is None else taps for taps in (b, a))
        super().__init__(params, lr=lr, b=b, a=a, weight_decay=weight_decay)


class LowPassSGD(BlockOptimizer):
    """SGD on the gradient's slow part, through a Butterworth filter. `cutoff` is a share of Nyquist."""

    block_type: ClassVar[type[Optimizer]] = filtered.LowPassSgd

    def __init__(
        self, params: ParamsT, lr: float, cutoff: float = 0.5, order: int = 2, *, weight_decay: float = 0
    ) -> None:
        super().__init__(params, **_arguments(locals()))


class HighPassSGD(LowPassSGD):
    """SGD on the gradient's fast part."""

    block_type = filtered.HighPassSgd


class Adam(BlockOptimizer):
    """Equal to `torch.optim.Adam`."""

    block_type: ClassVar[type[Optimizer]] = adam.Adam

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, **_arguments(locals()))


class AdamW(Adam):
    """Equal to `torch.optim.AdamW`."""

    block_type = adam.AdamW

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)


class RAdam(Adam):
    """Equal to `torch.optim.RAdam`."""

    block_type = radam.RAdam


class NAdam(BlockOptimizer):
    """Equal to `torch.optim.NAdam`."""

    block_type = nadam.NAdam

    def __init__(
        self,
        params: ParamsT,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
    ) -> None:
        super().__init__(params, **_arguments(locals()))


def _arguments(names: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in names.items() if name not in {"self", "params", "__class__"}}
