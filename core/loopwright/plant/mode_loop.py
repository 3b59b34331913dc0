"""The measured plant's leading mode in a loop with one reference, which the simulator and its plots can run."""

import numpy as np

from loopwright.diagram.blocks.sources import UniformNoise
from loopwright.diagram.netlist import Floats, Netlist, Op, Signal
from loopwright.diagram.program import link
from loopwright.plant.reduction import ReducedLoop
from loopwright.simulation.blocks import REFERENCES, TextbookPlant
from loopwright.simulation.closed_loop import ClosedLoop
from loopwright.simulation.linear import LinearSystem
from loopwright.simulation.settings import SimulationSettings


def close_leading_mode(loop: ReducedLoop, settings: SimulationSettings) -> ClosedLoop:
    """The reference is where the loss is least along the mode, and the response is where the weights are."""
    directions = loop.leading_directions()
    players, curvatures = list(directions), _curvatures(loop, directions)
    net = Netlist()
    reference = REFERENCES[settings.source]().emit(net, {})
    places = [net.add(Op.MEMORY, name=f"{name} weights") for name in players]
    error = net.add(Op.SUM, (reference, places[0]), (1.0, -1.0))
    noisy = net.weighted_sum(
        [(-1.0, error), (-1.0, UniformNoise(amplitude=settings.disturbance, seed=1).emit(net, {}))]
    )
    offsets = {players[0]: noisy} | dict(zip(players[1:], places[1:], strict=True))
    seen = dict(offsets)
    for name in (name for name in loop.plant.players if name in directions):
        row = players.index(name)
        gradient = net.weighted_sum(zip(curvatures[row].tolist(), seen.values(), strict=True))
        net.path = name
        update = _emit(net, loop.controllers[name].system, gradient)
        net.feed(places[row], net.weighted_sum([(1.0, places[row]), (-1.0, update)]))
        if not loop.plant.simultaneous:
            seen[name] = net.weighted_sum([(1.0, offsets[name]), (-1.0, update)])
    scopes = {"response": places[0], "reference": reference, **dict(zip(players[1:], places[1:], strict=True))}
    program = link(net, scopes | {"error": error})
    linearised = any(controller.linearised for controller in loop.controllers.values())
    seconds = settings.seconds or TextbookPlant.seconds
    return ClosedLoop(program, seconds, program.outputs["error"], measured=True, linearised=linearised)


def _curvatures(loop: ReducedLoop, directions: dict[str, Floats]) -> Floats:
    """How each player's direction feels a move along each. Negative curvature is learning, and counts as flat."""
    plant = loop.plant
    rows = [
        [
            mine
            @ plant.jacobian[plant.part(name), plant.part(mover)]
            @ theirs
            / (mine @ np.linalg.solve(loop.divided(name), mine))
            for mover, theirs in directions.items()
        ]
        for name, mine in directions.items()
    ]
    matrix = np.array(rows)
    np.fill_diagonal(matrix, matrix.diagonal().clip(min=0))
    return matrix


def _emit(net: Netlist, system: LinearSystem, given: Signal) -> Signal:
    states = [net.memory(index) for index in range(len(system.a))]
    for state, row, weight in zip(states, system.a.tolist(), system.b.tolist(), strict=True):
        net.feed(state, net.weighted_sum([*zip(row, states, strict=True), (weight, given)]))
    return net.weighted_sum([*zip(system.c.tolist(), states, strict=True), (system.d, given)])
