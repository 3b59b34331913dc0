"""Turns a diagram into programs, and names the block at fault where it cannot."""

import functools
from collections.abc import Mapping

from loopwright.diagram.block import Block, PortType, Primitive
from loopwright.diagram.blocks.nesting import Composite, Input, Output, SubDiagram
from loopwright.diagram.blocks.sources import Scope
from loopwright.diagram.graph import Diagram, split
from loopwright.diagram.netlist import Netlist, Signal
from loopwright.diagram.plant import Plant
from loopwright.diagram.program import Program, link
from loopwright.errors import DiagramError

MAX_OPERATIONS = 30_000

Signals = dict[str, Signal]


def flatten(
    net: Netlist,
    diagram: Diagram,
    given: Mapping[str, Signal],
    *,
    plant: str | None = None,
    prefix: str = "",
    owner: str | None = None,
) -> Signals:
    """Add a diagram's operations to `net`. Blocks that lead to no output or scope are left out.

    The diagram meets the outside at the ports of its `plant` or, without one, at its Input and Output blocks.
    `given` holds the signals that come in there, and the result those that go out. Errors name `owner`, if
    the diagram is the inside of a built-in block.
    """
    sources = diagram.sources()
    signals: Signals = {}
    ends = (Scope, SubDiagram) if plant else (Scope, SubDiagram, Output)
    waiting = [name for name, node in diagram.blocks.items() if isinstance(node.params, ends)]
    waiting = [name for name in waiting if _is_watched(name, diagram, sources)] + ([plant] if plant else [])
    seen = set(waiting)

    def signal_at(source: str) -> Signal:
        name = split(source)[0]
        if source not in signals:
            net.owner = owner or prefix + name
            signals[source] = net.placeholder()
        if name not in seen:
            seen.add(name)
            waiting.append(name)
        return signals[source]

    outgoing: Signals = {}
    for name in waiting:  # grows as blocks ask for their inputs
        block, blamed = diagram.blocks[name].params, owner or prefix + name
        if diagram.blocks[name].bypassed:  # `sources` leads past those that have a signal to pass on
            raise DiagramError(blamed, f"it is bypassed, and no signal reaches its input '{block.inputs()[0].name}'.")
        inputs: Signals = {}
        for port in block.inputs():
            source = sources.get(f"{name}.{port.name}")
            if source is None and not port.optional:
                raise DiagramError(blamed, f"input '{port.name}' is not connected.")
            if source is not None and port.type is PortType.SIGNAL:
                inputs[port.name] = signal_at(source)

        net.owner, net.path = blamed, prefix + name
        results: Mapping[str, Signal] = {}
        if name == plant:
            outgoing, results = inputs, given
        elif isinstance(block, Output):
            outgoing[name] = inputs["in"]
        elif isinstance(block, Input) and name in given:
            results = {"out": given[name]}
        else:
            results = _expand(net, block, inputs, owner)
        if len(net.operations) > MAX_OPERATIONS:
            raise DiagramError(blamed, f"with it, the diagram passes the limit of {MAX_OPERATIONS:,} operations.")
        for port_name, result in results.items():
            net.feed(signal_at(f"{name}.{port_name}"), result)
    return outgoing


def _is_watched(name: str, diagram: Diagram, sources: Mapping[str, str]) -> bool:
    """Whether a block matters though no other block reads it."""
    block = diagram.blocks[name].params
    wired = all(f"{name}.{port.name}" in sources for port in block.inputs())
    if isinstance(block, SubDiagram):
        return wired and not block.outputs()
    return wired or isinstance(block, Output)


@functools.lru_cache(maxsize=64)
def _parts_of(block: Composite) -> Diagram:
    """An edit changes one block, and the diagram is then compiled several times."""
    return block.parts()


def _expand(net: Netlist, block: Block, inputs: Signals, owner: str | None) -> Signals:
    if isinstance(block, Composite):
        parts, owner = (block.diagram, owner) if isinstance(block, SubDiagram) else (_parts_of(block), net.owner)
        return flatten(net, parts, inputs, prefix=f"{net.path}.", owner=owner)
    if not isinstance(block, Primitive):
        place = "inside" if isinstance(block, Input) else "outside"
        raise DiagramError(net.owner, f"this kind of block works only {place} a sub-diagram.")
    results = block.emit(net, inputs)
    names = (port.name for port in block.outputs())
    return dict(zip(names, results if isinstance(results, tuple) else (results,), strict=True))


class OpenLoops:
    """A diagram's controllers in a netlist, with the plant's outputs not yet fed."""

    def __init__(self, net: Netlist, diagram: Diagram, name: str, plant: Plant, prefix: str = "") -> None:
        self.net, self.name, self.plant = net, name, plant
        net.owner = name
        self.plant_outputs = {port.name: net.placeholder() for port in plant.outputs()}
        self._player_of = {self.plant_outputs[port.name]: port.player for port in plant.outputs()}
        updates = flatten(net, diagram, self.plant_outputs, plant=name, prefix=prefix)
        self.updates = {player: updates[plant.port_name(player, "update")] for player in plant.players}
        for player, update in self.updates.items():
            if strangers := self.players_behind(update) - {player}:
                raise DiagramError(
                    self._where_players_meet(update, player),
                    f"it leads the {strangers.pop()}'s signal to the {player}'s update. "
                    "Each player has its own weights, and needs its own loop.",
                )

    def players_behind(self, signal: Signal) -> set[str | None]:
        return {self._player_of[found] for found in self.net.upstream([signal]) & self._player_of.keys()}

    def _where_players_meet(self, update: Signal, player: str) -> str:
        """The block that mixes two players' signals or, if none does, the one that feeds the wrong port."""
        for signal in sorted(self.net.upstream([update])):
            operation = self.net.operations[signal]
            behind = [self.players_behind(operand) for operand in operation.operands]
            if {player} in behind and any(players and player not in players for players in behind):
                return operation.owner
        return self.net.operations[update].owner

    def feed(self, player: str, gradient: Signal, weights: Signal) -> None:
        for role, signal in (("gradient", gradient), ("weights", weights)):
            self.net.feed(self.plant_outputs[self.plant.port_name(player, role)], signal)


def compile_controllers(diagram: Diagram, name: str, plant: Plant) -> dict[str, Program]:
    """For each player, the program from `gradient` and `weights` to `update` and the scopes in its loop.

    Memories behind a gain of zero keep running, so that they are right when the gain comes back.
    """
    net = Netlist()
    loops = OpenLoops(net, diagram, name, plant)
    served = {signal: loops.players_behind(signal) for signal in (*net.scopes.values(), *net.memories())}
    for player in plant.players:
        loops.feed(player, net.input("gradient"), net.input("weights"))
    programs = {}
    for player, update in loops.updates.items():
        own = {signal for signal, players in served.items() if players == {player}}
        scopes = {f"scope/{scope}": signal for scope, signal in net.scopes.items() if signal in own}
        programs[player] = link(net, {"update": update} | scopes, keep=own)
    return programs


def compile_block(block: Block) -> Program:
    """The program of one block, from `gradient` at its first input to `update` at its first output."""
    net = Netlist()
    net.owner = net.path = block.kind
    results = _expand(net, block, {block.inputs()[0].name: net.input("gradient")}, None)
    return link(net, {"update": results[block.outputs()[0].name]}, keep=net.memories())
