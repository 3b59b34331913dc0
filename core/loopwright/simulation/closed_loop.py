"""Closes a diagram around its textbook plant."""

import functools
from dataclasses import dataclass

from loopwright.diagram.compiler import OpenLoops, compile_controllers, flatten
from loopwright.diagram.graph import Diagram
from loopwright.diagram.netlist import Netlist, Op
from loopwright.diagram.plant import find_plant
from loopwright.diagram.program import Program, link
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.simulation.blocks import Simulated, TextbookPlant
from loopwright.simulation.settings import SimulationSettings

_parts_of = functools.lru_cache(maxsize=8)(TextbookPlant.parts)  # the plant stays the same while a gain is dragged


@dataclass(frozen=True)
class ClosedLoop:
    """The program's outputs are its scopes, the response first."""

    program: Program
    seconds: float
    error_row: int | None = None
    """Where the loop is opened to find its margins. A diagram without a plant has no such place."""
    measured: bool = False
    """Whether the plant is the real network, as a probe found it."""
    linearised: bool = False
    """Whether the program stands for controllers that are not linear."""


def close_loop(diagram: Diagram, settings: SimulationSettings) -> ClosedLoop:
    net = Netlist()
    found = find_plant(diagram)
    if found is None:
        flatten(net, diagram, {})
        if not net.scopes:
            raise LoopwrightError("There is nothing to simulate. Add a model, or wire a source to a Scope.")
        return ClosedLoop(link(net, net.scopes), settings.seconds or TextbookPlant.seconds)

    name, plant = found
    if not isinstance(plant, Simulated):
        raise DiagramError(name, "it has no textbook plant to simulate.")
    textbook = plant.textbook()
    first, *others = textbook.sides
    sides = {first: OpenLoops(net, diagram, name, plant)}
    users_scopes = {f"scope/{scope}": signal for scope, signal in net.scopes.items()}
    if others:
        compile_controllers(diagram, name, plant)  # so that a fault is named after its block, not after a copy
        sides |= {side: OpenLoops(net, diagram, name, plant, prefix=f"{side}.") for side in others}

    updates = {
        textbook.port_name(player, "update") + side: update
        for side, loops in sides.items()
        for player, update in loops.updates.items()
    }
    net.scopes = {}
    gradients = flatten(net, _parts_of(textbook, settings), updates, prefix=f"{name}.", owner=name)
    no_weights = net.add(Op.CONSTANT, (), (0.0,))
    for side, loops in sides.items():
        for player in plant.players:
            loops.feed(player, gradients[textbook.port_name(player, "gradient") + side], no_weights)
    plant_scopes = {scope.removeprefix(f"{name}."): signal for scope, signal in net.scopes.items()}
    program = link(net, plant_scopes | users_scopes)
    return ClosedLoop(program, settings.seconds or textbook.seconds, program.outputs["error"])
