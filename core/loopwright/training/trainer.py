"""The diagram closed around the real network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loopwright.diagram.compiler import compile_controllers
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.models.base import data_blocks, find_model, load_data
from loopwright.plant.rig import Player, Rig, seed_streams
from loopwright.progress import Progress, silent
from loopwright.project.project import Project
from loopwright.training.gains import differences, gain_changes


class Trainer(Rig):
    def __init__(self, project: Project, device: torch.device, progress: Progress = silent) -> None:
        name, block = find_model(project.diagram)
        programs = compile_controllers(project.diagram, name, block)
        diagram = project.diagram
        for feeder, data in data_blocks(diagram):
            diagram = diagram.replace(feeder, data.pinned())
        self.project, self.seed = project.changed(diagram=diagram), project.training.seed
        self.data = load_data(diagram, progress)
        torch.default_generator.manual_seed(self._stream(0))
        try:
            self.model = block.build(*self.data).to(device)
        except LoopwrightError as error:
            raise DiagramError(name, str(error)) from None
        players = {player: Player(network.parameters()) for player, network in self.model.players().items()}
        for player in players.values():
            player.attach()
        super().__init__(players, programs)
        self.simultaneous = self.model.simultaneous
        self.seconds = 0.0

    def _stream(self, step: int) -> int:
        return int(np.random.SeedSequence([self.seed, step]).generate_state(1)[0])

    def draw(self, step: int) -> Any:
        seed_streams(self.device, self._stream(step + 1))
        self.model.alpha = self.project.alpha
        return self.model.draw(self.seed, step)

    def loss(self, player: str, batch: Any) -> Tensor:
        return self.model.loss(player, batch)

    def judged_loss(self) -> float | None:
        return self.model.judged_loss()

    def buffers(self) -> list[Tensor]:
        return list(self.model.buffers())

    def advance(self) -> dict[str, float]:
        """Take one step, and return what to log of it. Raises `Diverged`."""
        reading = self.take_step()
        self.watch.check_step(self.step, reading.losses, reading.norms, reading.judged)
        return (
            {f"loss/{name}": loss for name, loss in reading.losses.items()}
            | {f"gradient/{name}": norm for name, norm in reading.norms.items()}
            | reading.scopes
            | self.model.after_step(self.step)
        )

    def retune(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Set gains, or the run's length and intervals, from the next step on. Returns those that changed."""
        project = self.project.with_values(values)
        changed, gains = differences(self.project, project), gain_changes(self.project, project)
        for key in changed.keys() - gains.keys():
            if key == "training.seed" or key.partition(".")[0] not in ("training", "simulation", "alpha"):
                raise LoopwrightError(f"{key} cannot change during a run. Start a new run for that.")
        self.programs = compile_controllers(project.diagram, *find_model(project.diagram))
        self.project = project
        return changed
