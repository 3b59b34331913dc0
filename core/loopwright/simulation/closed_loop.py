"""Closes a diagram around its textbook plant."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from loopwright.diagram.blocks.sources import Source
from loopwright.diagram.compiler import OpenLoops, compile_controllers, flatten
from loopwright.diagram.graph import Diagram
from loopwright.diagram.netlist import Netlist, Op, Signal
from loopwright.diagram.plant import find_plant, plant_if
from loopwright.diagram.program import Program, link
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.simulation.blocks import Simulated, TextbookPlant
from loopwright.simulation.settings import SimulationSettings

MAX_STATES = 500  # poles and margins cost the cube of this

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
    source_row: int | None = None
    """What drives the response, if the program does not call it `reference`."""
    controller_rows: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Each player's update and gradient."""


def close_loop(diagram: Diagram, settings: SimulationSettings) -> ClosedLoop:
    try:
        return _closed(diagram, settings)
    except DiagramError:
        found = plant_if(diagram, Simulated)
        if found and len(found[1].textbook().sides) > 1:
            compile_controllers(diagram, *found)  # so that a fault is named after its block, not after a copy
        raise


def _closed(diagram: Diagram, settings: SimulationSettings) -> ClosedLoop:
    net = Netlist()
    found = find_plant(diagram)
    if found is None:
        flatten(net, diagram, {})
        if not net.scopes:
            raise LoopwrightError("There is nothing to simulate. Add a model, or wire a source to a Scope.")
        owners, feeding = diagram.find(Source), sorted(net.upstream(list(net.scopes.values())[:1]))
        sources = [signal for signal in feeding if net.operations[signal].owner in owners]
        program, rows = _link_and_locate(net, net.scopes, sources[:1])
        return ClosedLoop(program, settings.seconds or TextbookPlant.seconds, source_row=next(iter(rows), None))

    name, plant = found
    if not isinstance(plant, Simulated):
        raise DiagramError(name, "it has no textbook plant to simulate.")
    textbook = plant.textbook()
    first, *others = textbook.sides
    sides = {first: OpenLoops(net, diagram, name, plant)}
    users_scopes = {f"scope/{scope}": signal for scope, signal in net.scopes.items()}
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
    ends = [
        signals[textbook.port_name(player, role) + first]
        for player in plant.players
        for role, signals in (("update", updates), ("gradient", gradients))
    ]
    program, rows = _link_and_locate(net, plant_scopes | users_scopes, ends)
    controllers = dict(zip(plant.players, zip(rows[::2], rows[1::2], strict=True), strict=True))
    return ClosedLoop(
        program, settings.seconds or textbook.seconds, program.outputs["error"], controller_rows=controllers
    )


def _link_and_locate(net: Netlist, outputs: dict[str, Signal], others: list[Signal]) -> tuple[Program, list[int]]:
    """The program, and the rows of some signals that are not among its outputs."""
    marks = {f"={index}": signal for index, signal in enumerate(others)}  # no block's name holds an equals sign
    program = link(net, outputs | marks)
    if (states := len(program.memories)) > MAX_STATES:
        raise LoopwrightError(f"The loop has {states:,} states, and a simulation's limit is {MAX_STATES}.")
    rows = program.outputs
    return replace(program, outputs={name: rows[name] for name in outputs}), [rows[mark] for mark in marks]
