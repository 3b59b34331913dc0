"""The diagram closed around the real network."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loopwright.diagram.compiler import compile_controllers
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.models.base import find_model, load_data, pinned_diagram
from loopwright.models.layers import quicken
from loopwright.models.streams import seed_streams
from loopwright.plant.blocks import Governor, governors_in
from loopwright.plant.divergence import Diverged
from loopwright.plant.governor import Governing
from loopwright.plant.rig import Player, Reading, Rig
from loopwright.progress import Progress, silent
from loopwright.project.project import Precision, Project
from loopwright.training.capture import Replaying
from loopwright.training.gains import differences, gain_changes
from loopwright.training.precision import choose_precision
from loopwright.training.rounded import RoundedWeights


class Trainer(Rig):
    def __init__(
        self, project: Project, device: torch.device, progress: Progress = silent, precision: Precision | None = None
    ) -> None:
        """`precision` is that of a run which has begun already."""
        programs = compile_controllers(project.diagram, *find_model(project.diagram))
        name, block = find_model(diagram := pinned_diagram(project.diagram))
        self.project, self.seed = project.changed(diagram=diagram), project.training.seed
        self.data = load_data(diagram, progress)
        torch.default_generator.manual_seed(self._stream(0))
        try:
            self.model = block.build(*self.data).to(device)
        except LoopwrightError as error:
            raise DiagramError(name, str(error)) from None
        self.precision = choose_precision(precision or project.training.precision, self.model, device)
        if device.type == "cpu" and self.model.takes_quick_layers and self.model.gains_by_quick_layers(self.precision):
            quicken(self.model)
        players = {player: Player(network.parameters()) for player, network in self.model.players().items()}
        for player in players.values():
            player.attach()
        super().__init__(players, programs)
        self.simultaneous = self.model.simultaneous
        self.seconds = 0.0
        self.replaying = Replaying(self) if device.type == "cuda" else None
        self._is_borrowed = False
        rounds = self.precision == "bfloat16" and device.type == "cpu" and self.model.suits_bfloat16()
        self._rounded = RoundedWeights(self.model.players()) if rounds and not self.is_large else None
        self.governing = Governing(self, self._governors())

    def _stream(self, step: int) -> int:
        return int(np.random.SeedSequence([self.seed, step]).generate_state(1)[0])

    def draw(self, step: int) -> Any:
        seed_streams(self.device, self._stream(step + 1))
        self.model.alpha = self.project.alpha
        return self.model.draw(self.seed, step)

    def loss(self, player: str, batch: Any) -> Tensor:
        return self.model.loss(player, batch)

    def training_loss(self, player: str, batch: Any) -> Tensor:
        if self.precision == "float32" or self._is_borrowed:
            return self.loss(player, batch)
        with torch.autocast(self.device.type, torch.bfloat16):
            return self.loss(player, batch)

    def play(self, batch: Any, update: Callable[[str], None]) -> list[Tensor]:
        if self._is_borrowed or not (rounded := self._rounded):
            return super().play(batch, update)

        def update_and_round(name: str) -> None:
            update(name)
            if name != list(self.players)[-1]:  # the next player meets the new weights
                rounded.refresh(name)

        with rounded.in_use():
            return super().play(batch, update_and_round)

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        """In float32, since a probe or a kick test would take rounding for the network's response."""
        was_borrowed, self._is_borrowed = self._is_borrowed, True
        try:
            with super().borrowed():
                yield
        finally:
            self._is_borrowed = was_borrowed

    @property
    def is_sampled(self) -> bool:
        """Whether samples are stored after the step to come. Observers are sure to hear only of such steps."""
        return (self.step + 1) % self.project.training.sample_every == 0

    def take_step(self) -> Reading:
        needs_python = self._is_borrowed or (self.observers and self.is_sampled)
        if self.replaying and not needs_python and (form := self.model.loss_form()) is not None:
            return self.replaying.take_step(form) or super().take_step()
        return super().take_step()

    def judged_loss(self) -> float | None:
        return self.model.judged_loss()

    def buffers(self) -> list[Tensor]:
        return [*self.model.buffers(), *self.model.averages()]

    def damp(self, extra: float) -> None:
        self.model.damp(extra)

    def after_step(self) -> dict[str, float]:
        return self.model.after_step(self.step)

    def _governors(self) -> dict[str, Governor]:
        return governors_in(self.programs, self.project.diagram)

    def advance(self) -> dict[str, float]:
        """Take one step, and return what to log of it. Raises `Diverged`."""
        try:
            reading = self.governing.take_step() if self.governing.blocks else self.take_checked_step()
        except Diverged as error:
            raise Diverged(f"{error} {self.model.trouble}".strip()) from None
        return (
            {f"loss/{name}": loss for name, loss in reading.losses.items()}
            | {f"gradient/{name}": norm for name, norm in reading.norms.items()}
            | reading.scopes
            | self.after_step()
        )

    def retune(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Set gains, or the run's length and intervals, from the next step on. Returns those that changed."""
        project = self.project.with_values(values)
        changed, gains = differences(self.project, project), gain_changes(self.project, project)
        if changed.get("training.precision", "auto") not in ("auto", self.precision):
            raise LoopwrightError(f"This run trains in {self.precision}. Start a new run for another precision.")
        for key in changed.keys() - gains.keys():
            if key == "training.seed" or key.partition(".")[0] not in ("training", "simulation", "alpha"):
                raise LoopwrightError(f"{key} cannot change during a run. Start a new run for that.")
        self.programs = compile_controllers(project.diagram, *find_model(project.diagram))
        self.project = project
        self.governing.blocks = self._governors()
        if gains:
            self.governing.record.is_retuned = True
        return changed
