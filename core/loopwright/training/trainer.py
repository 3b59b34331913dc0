"""The diagram closed around the real network."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loopwright.diagram.compiler import compile_controllers
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.models.base import data_blocks, find_model, load_data
from loopwright.optim.update import State, apply_update
from loopwright.progress import Progress, silent
from loopwright.project.project import Project
from loopwright.training.devices import seed_streams
from loopwright.training.divergence import DivergenceWatch
from loopwright.training.gains import differences, gain_changes


class Player:
    """One player's weights, gathered into one buffer so that its controller runs in a single sweep."""

    def __init__(self, network: nn.Module) -> None:
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)
        self.gradient = torch.zeros_like(self.weights)
        self.state: State = {}

    def take_gradient(self, loss: Tensor) -> None:
        # Asking for these gradients alone spares the work of the resting player's.
        parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([part.reshape(-1) for part in parts], out=self.gradient)


class Trainer:
    def __init__(self, project: Project, device: torch.device, progress: Progress = silent) -> None:
        name, block = find_model(project.diagram)
        self.programs = compile_controllers(project.diagram, name, block)
        diagram = project.diagram
        for feeder, data in data_blocks(diagram):
            diagram = diagram.replace(feeder, data.pinned())
        self.project, self.device = project.changed(diagram=diagram), device
        self.data = load_data(diagram, progress)
        torch.default_generator.manual_seed(self._stream(0))
        try:
            self.model = block.build(*self.data).to(device)
        except LoopwrightError as error:
            raise DiagramError(name, str(error)) from None
        self.players = {player: Player(network) for player, network in self.model.players().items()}
        self.watch = DivergenceWatch()
        self.observers: list[Callable[[str], None]] = []
        """Each hears a player's name when its gradient is taken and its update is still to come."""
        self.step = 0
        self.seconds = 0.0

    def _stream(self, step: int) -> int:
        return int(np.random.SeedSequence([self.project.training.seed, step]).generate_state(1)[0])

    def advance(self) -> dict[str, float]:
        """Take one step, and return what to log of it. Raises `Diverged`."""
        seed = self.project.training.seed
        seed_streams(self.device, self._stream(self.step + 1))
        self.model.alpha = self.project.alpha
        batch = self.model.draw(seed, self.step)
        readings: list[Tensor] = []
        scopes: dict[str, float] = {}
        turns = [list(self.players)] if self.model.simultaneous else [[name] for name in self.players]
        for turn in turns:
            for name in turn:
                loss = self.model.loss(name, batch)
                self.players[name].take_gradient(loss)
                readings += [loss.detach().float(), torch.linalg.vector_norm(self.players[name].gradient)]
            for name in turn:
                player = self.players[name]
                for observe in self.observers:
                    observe(name)
                scopes |= apply_update(self.programs[name], [(player.weights, player.gradient, player.state)], [seed])
        self.step += 1
        values = torch.stack(readings).tolist()  # one wait for the device
        losses, norms = (dict(zip(self.players, values[start::2], strict=True)) for start in (0, 1))
        self.watch.check_step(self.step, losses, norms, self.model.judged_loss())
        return (
            {f"loss/{name}": loss for name, loss in losses.items()}
            | {f"gradient/{name}": norm for name, norm in norms.items()}
            | scopes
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
