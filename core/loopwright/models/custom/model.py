"""Gives a user's functions the form that the training loop asks for, and checks what they return."""

import random
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from loopwright.data.dataset import Dataset
from loopwright.errors import LoopwrightError, NotFinite
from loopwright.models.batches import Batches
from loopwright.models.custom.block import Custom, CustomGame, parse_options
from loopwright.models.custom.script import Script
from loopwright.models.examiner import TEMPERATURES, SampleExaminer
from loopwright.models.model import Examiner, Model
from loopwright.models.streams import forked_streams
from loopwright.progress import Progress

SAMPLED_AT_ONCE = 125


def _seed_other_streams(seed: int) -> None:
    """A file may draw from any default stream, and a probe or a resumed run has to draw the same again."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def _kind_of(value: object) -> str:
    return f"a tensor of shape {tuple(value.shape)}" if isinstance(value, Tensor) else type(value).__name__


class FileModel(Model):
    takes_quick_layers = False  # the file may rely on the layout of images, or use torch.func

    def __init__(self, block: Custom, data: Dataset | None = None) -> None:
        super().__init__()
        _seed_other_streams(torch.initial_seed())
        self._block, self._data, self._script = block, data, Script(block.source())
        self._batches = Batches(data, block.batch) if data else None
        self._damping = 0.0
        self.simultaneous = isinstance(block, CustomGame) and block.steps == "simultaneous"
        self._losses = {player: block.port_name(player, "loss") for player in block.players}
        self._check_functions()
        made = self._script.call("networks", data.shape if data else None, **parse_options(block.options))
        self._networks = self._checked_networks(made)
        for player, network in self._networks.items():
            self.add_module(player, network)
        self._resting = [module for module in self.modules() if not module.training]
        self._first_state = self._copy_state()

    def _copy_state(self) -> dict[str, Tensor]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.state_dict().items()}

    def _call(self, function: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Raises `NotFinite` if the call fails now but not with the first weights.

        Runaway weights make torch.distributions and the like raise, and probes and pilot runs provoke that on purpose.
        """
        try:
            return self._script.call(function, *arguments, **keywords)
        except LoopwrightError as error:
            if not isinstance(error.__cause__, ValueError | RuntimeError | ArithmeticError | AssertionError):
                raise
            now = self._copy_state()
            self.load_state_dict(self._first_state)
            try:
                self._script.call(function, *arguments, **keywords)
            finally:
                self.load_state_dict(now)
            raise NotFinite(str(error)) from error

    def _check_functions(self) -> None:
        script, is_game = self._script, isinstance(self._block, CustomGame)
        if missing := [name for name in ("networks", *self._losses.values()) if not script.has(name)]:
            suits_other = script.has("loss" if is_game else "generator_loss")
            advice = f" It suits the block Custom {'model' if is_game else 'game'}." * suits_other
            raise script.fault(f"it defines no function {missing[0]}().{advice}")
        if self._data is None and not script.has("draw"):
            raise script.fault("it has no data. Wire a data block to the model, or define draw(size) in the file.")

    def _checked_networks(self, made: object) -> dict[str, nn.Module]:
        players = self._block.players
        networks: list[Any] = list(made) if isinstance(made, tuple | list) else [made]
        if len(networks) != len(players) or not all(isinstance(network, nn.Module) for network in networks):
            wanted = "the generator and the discriminator" if len(players) > 1 else "one nn.Module"
            found = ", ".join(map(_kind_of, networks))
            raise self._script.fault(f"networks() should return {wanted}; got {found}.", "networks")
        seen: set[Tensor] = set()
        for player, network in zip(players, networks, strict=True):
            weights = {weight for weight in network.parameters() if weight.requires_grad}
            faults = {
                "has no weights to train": not weights,
                "has lazy layers. Pass a batch through it first": any(map(nn.parameter.is_lazy, weights)),
                "mixes types of weights. Convert them to one": len({weight.dtype for weight in weights}) > 1,
                "shares weights with the generator. Give each to one player": bool(weights & seen),
            }
            for fault, holds in faults.items():
                if holds:
                    raise self._script.fault(f"the {player} {fault}.", "networks")
            seen |= weights
        return dict(zip(players, networks, strict=True))

    def train(self, mode: bool = True) -> Self:
        """A part that the file put in eval mode, such as a frozen encoder, stays so."""
        super().train(mode)
        for module in self._resting:
            module.training = False
        return self

    def players(self) -> dict[str, nn.Module]:
        return dict(reversed(self._networks.items()))  # the discriminator moves first

    def draw(self, seed: int, step: int) -> tuple[Any, Tensor | None]:
        """The items, and their labels if there are any."""
        self.trouble = ""
        _seed_other_streams(torch.initial_seed())
        if not (self._data and self._batches):
            return tree_map_only(
                Tensor, lambda one: one.to(self.device), self._script.call("draw", self._block.batch)
            ), None
        labels = self._data.labels
        chosen = None if labels is None else torch.tensor(labels[self._batches.indices(seed, step)], device=self.device)
        return self._batches.items(seed, step, self.device), chosen

    def damp(self, extra: float) -> None:
        self._damping = extra

    def loss(self, player: str, batch: tuple[Any, Tensor | None]) -> Tensor:
        if player != "discriminator" or not self._damping:
            return self._own_loss(player, *batch)
        # Closed-loop damping adds λ·D² over whatever the file's loss has shown to the discriminator.
        outputs: list[object] = []
        with self._networks[player].register_forward_hook(lambda _, __, output: outputs.append(output)):
            loss = self._own_loss(player, *batch)
        scores = [output.flatten() for output in outputs if isinstance(output, Tensor)]
        return loss + self._damping * torch.cat(scores).square().mean() if scores else loss

    def _own_loss(self, player: str, items: Any, labels: Tensor | None) -> Tensor:
        script, function = self._script, self._losses[player]
        extra = {"labels": labels} if script.takes(function, "labels") else {}
        try:
            loss = self._call(function, *self._networks.values(), items, **extra)
        except NotFinite as error:
            self.trouble = str(error)
            return torch.stack([weight.sum() for weight in self._networks[player].parameters()]).sum() * torch.nan
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise script.fault(f"{function}() should return a tensor of one number; got {_kind_of(loss)}.", function)
        if torch.is_grad_enabled() and not loss.requires_grad:
            raise script.fault(f"what {function}() returns has no gradient. Is it detached?", function)
        return loss.reshape(())

    def examiner(self, progress: Progress) -> Examiner | None:
        if not (self._data and self._script.has("sample")):
            return None
        is_tempered = self._script.takes("sample", "temperature")
        settings = [{"temperature": one} for one in TEMPERATURES] if is_tempered else [{}]
        return SampleExaminer(self._data, self._sample, settings, progress)

    def _sample(self, count: int, **setting: float) -> Tensor:
        """In parts of one size, each with its own seed, so that the first samples are the same whatever the count."""
        assert self._data
        if self._script.takes("sample", "temperature"):
            setting = {"temperature": 1.0} | setting
        shape, parts = (SAMPLED_AT_ONCE, *self._data.shape), []
        with forked_streams(self.device):
            for start in range(0, count, SAMPLED_AT_ONCE):
                torch.manual_seed(start)
                _seed_other_streams(start)
                part = self._call("sample", next(iter(self._networks.values())), SAMPLED_AT_ONCE, **setting)
                if not isinstance(part, Tensor) or part.shape != shape:
                    problem = f"sample() should return a tensor of shape {shape}; got {_kind_of(part)}."
                    raise self._script.fault(problem, "sample")
                parts.append(part.detach())
        return torch.cat(parts)[:count]
