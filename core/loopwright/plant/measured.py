"""A network as a probe found it. Needs no torch."""

from loopwright.diagram.graph import Diagram
from loopwright.simulation.closed_loop import ClosedLoop
from loopwright.simulation.linear import LinearSystem
from loopwright.simulation.settings import SimulationSettings


class MeasuredPlant:
    def close_loop(self, diagram: Diagram, settings: SimulationSettings) -> ClosedLoop:
        raise NotImplementedError

    def controllers(self, diagram: Diagram) -> dict[str, LinearSystem]:
        raise NotImplementedError
