"""Each of the ten optimizers in the place of a diagram's controllers."""

import math
from dataclasses import replace

from loopwright.diagram.block import catalogue
from loopwright.diagram.blocks.arithmetic import Gain
from loopwright.diagram.blocks.dynamics import Delay, Derivative, Momentum, RateSchedule
from loopwright.diagram.blocks.filters import Filter, TransferFunction
from loopwright.diagram.graph import Diagram, is_controller, split
from loopwright.diagram.plant import blocks_in_loop, plant_of
from loopwright.optim.blocks.base import Optimizer
from loopwright.simulation.design import Design

KINDS = ("sgd", "sgdm", "pid", "fuzzy-pid", "lpf-sgd", "hpf-sgd", "adam", "adamw", "radam", "nadam")
_LINEAR = Gain, Momentum, Derivative, Delay, RateSchedule, Filter, TransferFunction
USUAL_MARGIN = 4.0
"""For a loop that has no limit of its own to match."""


def _last_blocks(diagram: Diagram) -> dict[str, str]:
    """For each player, the block that feeds its update."""
    (name, plant), sources = plant_of(diagram), diagram.sources()
    return {player: split(sources[f"{name}.{plant.port_name(player, 'update')}"])[0] for player in plant.players}


def _rate_of(diagram: Diagram, name: str) -> dict[str, float]:
    block = diagram.block(name)
    return {"lr": block.lr} if isinstance(block, Optimizer) else {"gain": block.gain} if isinstance(block, Gain) else {}


def rates(diagram: Diagram) -> dict[str, float]:
    """The parameters that scale the whole loop, by their full names. None do unless each player's loop ends in one."""
    found = {name: _rate_of(diagram, name) for name in _last_blocks(diagram).values()}
    named = {f"{name}.{key}": value for name, rate in found.items() for key, value in rate.items()}
    return named if all(found.values()) else {}


def loop_rates(diagram: Diagram, player: str) -> dict[str, float]:
    """A player's learning rates by their full names: its optimizers', and each Gain that scales its whole update."""
    loop, sources = blocks_in_loop(diagram, player), diagram.sources()
    found: dict[str, float] = {}
    is_scaling = True  # so far, back from the update, each block is linear, and only the next one reads it
    for name in loop:
        block = diagram.block(name)
        readers = [target for target, source in sources.items() if split(source)[0] == name]
        is_scaling &= sum(split(target)[0] in loop for target in readers) == (name != loop[0])
        if isinstance(block, Optimizer) or is_scaling:
            found |= {f"{name}.{key}": rate for key, rate in _rate_of(diagram, name).items()}
        is_scaling &= isinstance(block, _LINEAR) or block.kind == "governor"
    return found


def with_optimizer(design: Design, kind: str, factor: float = 1.0) -> Design:
    """At the design's learning rates times `factor`. A block of that kind already in place keeps its other settings."""
    diagram = design.diagram
    name, plant = plant_of(diagram)
    last = _last_blocks(diagram)
    rebuilt = diagram.remove(other for other in diagram.blocks if _is_wired_controller(diagram, other))
    for player, old in last.items():
        rate = abs(next(iter(_rate_of(diagram, old).values()), design.settings.reference_lr))
        block = diagram.block(old) if diagram.block(old).kind == kind else catalogue()[kind]()
        new = rebuilt.free_name(old if old != name else kind)
        rebuilt = rebuilt.add(new, block.changed(lr=rate * factor), diagram.blocks[old].position)
        rebuilt = rebuilt.connect(f"{name}.{plant.port_name(player, 'gradient')}", f"{new}.gradient")
        rebuilt = rebuilt.connect(f"{new}.update", f"{name}.{plant.port_name(player, 'update')}")
    return replace(design, diagram=rebuilt)


def _is_wired_controller(diagram: Diagram, name: str) -> bool:
    return is_controller(diagram.block(name)) and any(wire.joins([name]) for wire in diagram.wires)


def at_equal_margin(design: Design, kind: str) -> Design:
    """As far from its own limit as the design is from its limit. Without a limit, it keeps the design's rates.

    A nonlinear loop's limit moves with its rate, so that is searched for, and the nearest that was found is returned.
    """
    wanted = design.limit or USUAL_MARGIN
    tried: list[tuple[float, float, Design]] = []  # the factor and the miss, as logarithms
    place = 0.0
    for _ in range(10):
        rival = with_optimizer(design, kind, math.exp(place))
        if rival.limit is None:
            break
        miss = math.log(rival.limit / wanted)
        tried.append((place, miss, rival))
        if abs(miss) < 0.01:
            break
        across = [(abs(other - place), other, its) for other, its, _ in tried if its * miss < 0]
        if across:
            _, other, its = min(across)
            place += (other - place) * min(max(miss / (miss - its), 0.2), 0.8)
        else:
            place += miss
    return min(tried, key=lambda one: abs(one[1]))[2] if tried else rival
