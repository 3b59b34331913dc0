"""A diagram closed around either plant, with all that the plots ask of it. Each part is computed on demand."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from loopwright.diagram.compiler import OpenLoops, flatten
from loopwright.diagram.graph import Diagram
from loopwright.diagram.netlist import STEP_SECONDS, Netlist, Op
from loopwright.diagram.plant import find_plant
from loopwright.errors import LoopwrightError
from loopwright.simulation.closed_loop import ClosedLoop, close_loop
from loopwright.simulation.lazy import lazy
from loopwright.simulation.linear import NONLINEAR, Complexes, LinearSystem, Margins, is_linear, linearise, margins
from loopwright.simulation.response import Response, run
from loopwright.simulation.settings import SimulationSettings

if TYPE_CHECKING:
    from loopwright.plant.measured import Outlook

OPEN_LOOP, CLOSED_LOOP, SENSITIVITY, CONTROLLER = "Open loop", "Closed loop", "Sensitivity", "Controller"


class Measured(Protocol):
    def close_loop(self, diagram: Diagram, settings: SimulationSettings) -> ClosedLoop: ...

    def controllers(self, diagram: Diagram) -> dict[str, LinearSystem]: ...

    def outlook(self, diagram: Diagram) -> "Outlook": ...


@dataclass(frozen=True, eq=False)
class Design:
    diagram: Diagram
    settings: SimulationSettings
    plant: Measured | None = None
    """None stands for the textbook plant."""

    @lazy
    def loop(self) -> ClosedLoop:
        return (self.plant.close_loop if self.plant else close_loop)(self.diagram, self.settings)

    @lazy
    def response(self) -> Response:
        return run(self.loop.program, round(self.loop.seconds / STEP_SECONDS))

    @property
    def clean(self) -> "Design":
        """The same under a step, with no disturbance."""
        return self if self.settings.source == "step" and not self.settings.disturbance else self._cleaned

    @lazy
    def _cleaned(self) -> "Design":
        return replace(self, settings=self.settings.changed(source="step", disturbance=0))

    @property
    def is_linearised(self) -> bool:
        return self.clean.loop.linearised or not is_linear(self.clean.loop.program)

    @lazy
    def nonlinear_blocks(self) -> list[str]:
        net = Netlist()
        if found := find_plant(self.diagram):
            OpenLoops(net, self.diagram, *found)
        else:
            flatten(net, self.diagram, {})
        varying = (
            operation.owner
            for operation in net.operations
            if operation.op in NONLINEAR
            or (operation.op is not Op.CONSTANT and any(map(callable, operation.coefficients)))
        )
        return list(dict.fromkeys(varying))

    @lazy
    def _point(self) -> Response:
        """The gains of a runaway mean nothing, so it is linearised where it starts. A linear loop has one set."""
        program = self.clean.loop.program
        return run(program, 1) if is_linear(program) or self.clean.response.ran_away else self.clean.response

    @np.errstate(all="ignore")
    def _between(self, output_row: int, input_row: int | None) -> LinearSystem:
        return linearise(self.clean.loop.program, self._point, output_row, input_row)

    def _path(self, output_row: int, input_row: int | None) -> LinearSystem:
        if output_row == input_row:  # a bare wire
            return LinearSystem(np.zeros((0, 0)), np.zeros(0), np.zeros(0), 1.0, np.arange(0))
        return self._between(output_row, input_row)

    @property
    def _source_row(self) -> int | None:
        loop = self.clean.loop
        return loop.source_row if loop.error_row is None else loop.program.outputs.get("reference")

    @lazy
    def inner(self) -> LinearSystem:
        """All that reaches the response, driven by the reference if there is one."""
        return self._path(next(iter(self.clean.loop.program.outputs.values())), self._source_row)

    @lazy
    def poles(self) -> Complexes:
        """In z, the slowest first."""
        poles = self.inner.poles() if self.inner.is_sound else np.zeros(0, complex)
        return poles[np.argsort(-np.abs(poles), kind="stable")]

    @lazy
    def opened(self) -> LinearSystem | None:
        """The loop cut at its error, which u = y closes again."""
        row = self.clean.loop.error_row
        return None if row is None else self._between(row, row)

    @lazy
    def margins(self) -> Margins:
        return margins(self.opened) if self.opened else Margins(None, None)

    @lazy
    def outlook(self) -> "Outlook | None":
        """What a measured plant makes of the diagram, from all its modes and its trial runs. `loop` holds one mode."""
        return self.plant.outlook(self.diagram) if self.plant else None

    @property
    def limit(self) -> float | None:
        """The factor on every learning rate that the verdict names as the limit."""
        limit = self.outlook.limits.divergence if self.outlook else self.margins.gain
        return limit if limit and np.isfinite(limit) else None

    @property
    def step(self) -> float:
        """The length of a step: in seconds on a textbook plant, and 1 on a measured one."""
        return 1.0 if self.plant else STEP_SECONDS

    @lazy
    def controllers(self) -> dict[str, LinearSystem]:
        """From each player's gradient to its update."""
        if self.plant:
            return self.plant.controllers(self.diagram)
        return {player: self._path(*rows) for player, rows in self.clean.loop.controller_rows.items()}

    def system_names(self) -> list[str]:
        found = find_plant(self.diagram)
        if found is None:
            return [CLOSED_LOOP]
        return [OPEN_LOOP, CLOSED_LOOP, SENSITIVITY, *_controller_names(found[1].players)]

    def system(self, name: str) -> LinearSystem:
        """One of `system_names`. The open loop is L, for negative feedback, and the sensitivity 1/(1 + L)."""
        if name == CLOSED_LOOP and (self._source_row is not None or self.opened is None):
            system = self.inner
        elif self.opened is None:
            raise LoopwrightError("This diagram has no plant, so there is no loop to open. Add a model or a plant.")
        elif name == OPEN_LOOP:
            system = self.opened.negated()
        elif name == CLOSED_LOOP:
            system = self.opened.closed().negated()
        elif name == SENSITIVITY:
            system = replace(self.opened.closed(), d=1.0)
        else:
            named = dict(zip(_controller_names(tuple(self.controllers)), self.controllers.values(), strict=True))
            if name not in named:
                raise LoopwrightError(f"This diagram has no {name.lower()}.")
            system = named[name]
        if not system.is_sound:
            raise LoopwrightError("The loop's gains are too large to analyse.")
        return system


def _controller_names(players: tuple[str, ...]) -> list[str]:
    return [f"{CONTROLLER} {player[0].upper()}" for player in players] if len(players) > 1 else [CONTROLLER]
