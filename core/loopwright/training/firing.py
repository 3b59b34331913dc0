"""Logs which fuzzy rules fire."""

import numpy as np
import torch
from torch import Tensor

from loopwright.diagram import torch_kernel
from loopwright.diagram.compiler import OpenLoops
from loopwright.diagram.netlist import Netlist, Op
from loopwright.diagram.program import Program, link
from loopwright.fuzzy.surface import firing_shares
from loopwright.fuzzy.system import FuzzySettings
from loopwright.models.base import find_model
from loopwright.plant.rig import Player
from loopwright.project.project import Project
from loopwright.project.run_writer import RunWriter
from loopwright.training.trainer import Trainer

SAMPLE = 2048
"""How many of a player's weights are looked at."""


def watch_rules(trainer: Trainer, writer: RunWriter) -> None:
    """Whenever samples are stored, log each rule's share of the firing. It only reads the run's state."""
    project, taps = trainer.project, _taps(trainer.project)

    def observe(player: str) -> None:
        nonlocal project, taps
        if not trainer.is_sampled:
            return
        if project is not trainer.project:  # retuned
            project, taps = trainer.project, _taps(trainer.project)
        for name, system, program in taps.get(player, ()):
            e, ec = (values.cpu().numpy() / system.phi for values in _read(program, trainer.players[player]))
            shares = firing_shares(system.terms("e"), system.terms("ec"), e, ec)
            writer.log(trainer.step + 1, {"event": "firing", "block": name, "shares": shares.round(4).tolist()})

    if taps:
        trainer.observers.append(observe)


def _taps(project: Project) -> dict[str, list[tuple[str, FuzzySettings, Program]]]:
    """For each player, its fuzzy blocks, each with the program that ends at its inputs e and ec."""
    net, sections = Netlist(), dict(project.sections())
    loops = OpenLoops(net, project.diagram, *find_model(project.diagram))
    lookups = {one.owner: (signal, one.operands) for signal, one in enumerate(net.operations) if one.op is Op.LOOKUP}
    players = {name: loops.players_behind(signal) for name, (signal, _) in lookups.items()}
    for player in loops.updates:
        loops.feed(player, net.input("gradient"), net.input("weights"))
    taps: dict[str, list[tuple[str, FuzzySettings, Program]]] = {}
    for name, (_, (e, ec)) in lookups.items():
        for player in loops.updates.keys() & players[name]:
            if isinstance(system := sections.get(name), FuzzySettings):
                taps.setdefault(player, []).append((name, system, link(net, {"e": e, "ec": ec})))
    return taps


def _read(program: Program, player: Player) -> list[Tensor]:
    """The program's outputs in the step to come, for a fixed sample of the weights."""
    width, state = len(player.gradient), player.state
    random = np.random.default_rng(0)  # its own, so that the run's streams stay as they are
    picked = torch.from_numpy(random.choice(width, min(width, SAMPLE), replace=False)).to(player.gradient.device)
    coefficients = program.coefficients(state.get("step", 0))

    def run(stop: int, wanted: list[int], where: Tensor | slice) -> list[Tensor]:
        gradient = player.gradient[where]
        given = {"gradient": gradient, "weights": player.weights[where]}
        inputs = [
            given[name] if name in given else gradient.new_tensor(random.standard_normal(len(gradient)))
            for name in program.inputs
        ]
        memory = gradient.new_zeros(len(program.memories), len(gradient))
        for row, name in enumerate(program.memories):
            if name in state.get("rows", ()):
                memory[row] = state["memory"][state["rows"][name], where]
        tables = gradient.new_tensor(program.tables)
        found = torch_kernel.run_wide(program, coefficients, tables, stop, inputs, memory, set(wanted))
        return [found[row] for row in wanted]

    for row in program.rows_of(Op.ENERGY):  # a norm spans every weight
        coefficients[row, 0] = float(run(row, [int(program.code[row, 1])], slice(None))[0].square().sum())
    return [values.double() for values in run(len(program.code), list(program.outputs.values()), picked)]
