"""What the training loop asks of a model."""

import contextlib
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from loopwright.progress import Progress

Arrays = dict[str, NDArray[Any]]
Figures = dict[str, float]

BFLOAT16_WORK = 2**14
"""Batch × width² from which a quick network of images is at least 15% faster in bfloat16."""


class Examiner(Protocol):
    """Looks at a model in training, always through the same random draws."""

    @property
    def floor(self) -> float | None:
        """The hallucination that real held-out data scores, if that is known."""

    def preview(self) -> Arrays:
        """A few samples to show."""

    def draw(self, count: int, setting: Figures) -> Arrays:
        """Any number of samples at one of the surveyed settings."""

    def measure(self) -> Figures:
        """At least `hallucination` and `creativity`, at the plain sampler setting."""

    def survey(self) -> list[tuple[Figures, Figures, Arrays]]:
        """The choices for α: each sampler setting, with its figures and its preview."""


class Model(nn.Module):
    """Networks and their losses. Every random draw in `loss` comes from torch's default stream."""

    simultaneous = False
    """Whether all players take their gradients before any of them moves."""
    alpha = 0.0
    """The project's α at this step, for a model that trains on it."""
    trouble = ""
    """Why the latest loss is not finite, if the model knows."""
    takes_quick_layers = True
    """Whether `layers.quicken` may swap its layers on the CPU."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @contextlib.contextmanager
    def examined(self) -> Iterator[None]:
        """For as long as an examiner looks."""
        self.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            self.train()

    def fixed_noise(self, count: int, *shape: int, stream: int = 0) -> Tensor:
        """The same Gaussian draws at every step, on every device and in every run, whatever the count."""
        noise = np.random.default_rng(stream).standard_normal((count, *shape), np.float32)
        return torch.from_numpy(noise).to(self.device)

    def gains_by_quick_layers(self, precision: str) -> bool:
        return True

    def suits_bfloat16(self) -> bool:
        """Whether a CPU that has bfloat16 is known to train it faster so.

        Its large linear and convolutional weights are then bfloat16 during a step, and may be used under autocast only.
        """
        return False

    def is_untried_in_bfloat16(self) -> bool:
        """True until three seeds have given samples as good as in float32. Users then have to ask for it."""
        return False

    def players(self) -> dict[str, nn.Module]:
        """Each player's networks, in the order in which the players move."""
        raise NotImplementedError

    def draw(self, seed: int, step: int) -> Any:
        """The batch of this step, on the model's device."""
        raise NotImplementedError

    def loss(self, player: str, batch: Any) -> Tensor:
        raise NotImplementedError

    def loss_form(self) -> object:
        """Whatever may change in a run and shapes `loss`, besides tensors. On CUDA, a step is replayed as a graph while
        this stays equal. None if it cannot be: a loss that reads from the device, or varies in other ways."""
        return None

    def judged_loss(self) -> float | None:
        """What tells whether one player has diverged at the latest step, where its loss cannot."""
        return None

    def damp(self, extra: float) -> None:
        """Set how much closed-loop damping a game has on top of its block's."""

    def averages(self) -> list[Tensor]:
        """Weights that follow the players' own."""
        return []

    def after_step(self, step: int) -> Figures:
        """Upkeep after the weights have moved. What it returns is logged."""
        return {}

    def examiner(self, progress: Progress) -> Examiner | None:
        """None if the model has no samples to judge."""
        return None
