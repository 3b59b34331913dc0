"""Whatever was wired on the canvas, as a `torch.optim.Optimizer`."""

import functools
import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from torch import Tensor
from torch.optim.optimizer import ParamsT

from loopwright.diagram.graph import Diagram
from loopwright.diagram.parameters import shorten, suggest
from loopwright.diagram.program import Program
from loopwright.errors import LoopwrightError
from loopwright.optim.blocks.base import Optimizer
from loopwright.optim.blocks.sgd import Sgd
from loopwright.optim.classes import BlockOptimizer, block_from_group
from loopwright.plant.blocks import governors_in
from loopwright.plant.pilots import sole_optimizer
from loopwright.project.loops import programs_of
from loopwright.project.project_file import open_project

if TYPE_CHECKING:
    from loopwright.scripting.governed import GovernedSteps


class WiredOptimizer(BlockOptimizer):
    """One player's loop. If that has one optimizer block, a parameter group holds the block's settings, as in
    `optim.Adam`. Otherwise it holds only `lr`, a factor on the update that starts at 1."""

    def __init__(self, params: ParamsT, diagram: Diagram, player: str) -> None:
        self._loop = _Loop(diagram, player)
        self._governed: GovernedSteps | None = None
        super().__init__(params, **dict(self._loop.block))

    @property
    def gain(self) -> float:
        """The factor by which the governor has turned the update down. 1 without a governor."""
        return float(self._governed.gains.get(self._loop.player, 1)) if self._governed else 1.0

    @property
    def actions(self) -> list[dict[str, Any]]:
        """What the governor did in the latest step."""
        return self._governed.governing.actions if self._governed else []

    def block(self, group: dict[str, Any]) -> Optimizer:
        if self._loop.name is None and group.get("weight_decay"):
            raise LoopwrightError("Only a loop with one optimizer block takes `weight_decay`. Wire it on the canvas.")
        return block_from_group(type(self._loop.block), group)

    def program(self, group: dict[str, Any]) -> Program:
        return _compile(self._loop, self.block(group))

    def _advance(self, loss: float | None) -> None:
        self._governed.advance(loss) if self._governed else self.update()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | ({"governor": self._governed.state_dict()} if self._governed else {})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        if self._governed and "governor" in state_dict:
            self._governed.load_state_dict(state_dict["governor"])
            self._governed.governing.apply()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_loop": self._loop, "_governed": self._governed}


class _Loop:
    def __init__(self, diagram: Diagram, player: str) -> None:
        self.diagram, self.player, self.name = diagram, player, sole_optimizer(diagram, player)
        self.block = diagram.find(Optimizer)[self.name] if self.name else Sgd(lr=1)


@functools.lru_cache(maxsize=64)
def _compile(loop: _Loop, block: Optimizer) -> Program:
    if loop.name:
        return programs_of(loop.diagram.replace(loop.name, block))[loop.player]
    return programs_of(loop.diagram)[loop.player] if block.lr == 1 else _compile(loop, Sgd(lr=1)).scaled(block.lr)


def from_project(
    project: str | os.PathLike[str],
    params: ParamsT,
    loss_fn: Callable[[], Tensor] | None = None,
    *,
    player: str | None = None,
) -> WiredOptimizer:
    """The optimizer that is wired in a `.loop` file, or in `example:NAME`. Nothing of its model or data is loaded.

    A project with two loops needs `player`, such as "generator". A Governor in the loop acts only if there is a
    `loss_fn`, which takes no arguments and returns the loss of a batch.
    """
    opened = open_project(os.fspath(project))
    programs = programs_of(opened.diagram)
    if player is None and len(programs) > 1:
        raise LoopwrightError(f"{project} has a loop for each of {' and '.join(programs)}. Name one with `player=`.")
    player = next(iter(programs)) if player is None else player
    if player not in programs:
        raise LoopwrightError(f"{project} has no player {shorten(player)}. {suggest(player, programs)}")
    optimizer = WiredOptimizer(params, opened.diagram, player)
    governor = governors_in(programs, opened.diagram).get(player)
    if governor and loss_fn:
        from loopwright.scripting.governed import GovernedSteps  # slow to import

        optimizer._governed = GovernedSteps(optimizer, player, tuple(programs), loss_fn, governor)
    elif governor:
        warnings.warn(f"The Governor in {project} is left out, since it needs `loss_fn`.", stacklevel=2)
    return optimizer
