"""The block around which the loops close: a model, or a textbook stand-in for one."""

from typing import ClassVar, TypeVar

from loopwright.diagram.block import Block, Port
from loopwright.diagram.graph import Diagram, split
from loopwright.errors import DiagramError, LoopwrightError

P = TypeVar("P", bound="Plant")


class Plant(Block):
    """Gives a gradient and takes an update for each player. What is wired between the two is its optimizer."""

    players: ClassVar[tuple[str, ...]] = ("model",)

    def port_name(self, player: str, role: str) -> str:
        return role if len(self.players) == 1 else f"{player}_{role}"

    def inputs(self) -> tuple[Port, ...]:
        return tuple(Port(self.port_name(player, "update"), player=player) for player in self.players)

    def outputs(self) -> tuple[Port, ...]:
        return tuple(
            Port(self.port_name(player, role), player=player, hidden=role == "weights")
            for player in self.players
            for role in ("gradient", "weights")
        )


def find_plant(diagram: Diagram) -> tuple[str, Plant] | None:
    """The plant that is wired up. Spare ones may lie on the canvas."""
    plants = list(diagram.find(Plant).items())
    wired = [(name, plant) for name, plant in plants if any(wire.joins([name]) for wire in diagram.wires)]
    if len(wired) > 1:
        raise DiagramError(wired[1][0], f"a diagram has one model or plant, and '{wired[0][0]}' is wired too.")
    return next(iter(wired or plants), None)


def plant_of(diagram: Diagram) -> tuple[str, Plant]:
    """The same, where there has to be one."""
    if (found := find_plant(diagram)) is None:
        raise LoopwrightError("The project has no loop. Wire an optimizer from a model's gradient to its update.")
    return found


def plant_if(diagram: Diagram, kind: type[P]) -> tuple[str, P] | None:
    """None if the plant is of another kind, or if two are wired up."""
    try:
        name, plant = find_plant(diagram) or ("", None)
    except DiagramError:
        return None
    return (name, plant) if isinstance(plant, kind) else None


def blocks_in_loop(diagram: Diagram, player: str) -> list[str]:
    """The blocks that make a player's update, from the last one back."""
    if (found := find_plant(diagram)) is None:
        return []
    (name, plant), sources = found, diagram.sources()
    blocks, ports = [name], [f"{name}.{plant.port_name(player, 'update')}"]
    for port in ports:  # grows as blocks are found
        if port in sources and (block := split(sources[port])[0]) not in blocks:
            blocks.append(block)
            ports += [f"{block}.{one.name}" for one in diagram.block(block).inputs()]
    return blocks[1:]
