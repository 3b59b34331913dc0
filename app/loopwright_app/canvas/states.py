"""Shows on the blocks how the loop is doing: its verdict, the scopes' signals, and a run in progress."""

import numpy as np
from PySide6.QtCore import QObject, QPointF

from loopwright.diagram.blocks.sources import Scope
from loopwright.diagram.graph import split
from loopwright.diagram.netlist import Floats
from loopwright.diagram.plant import Plant
from loopwright.errors import LoopwrightError
from loopwright.simulation.analysis import Analysis, Stability
from loopwright.simulation.response import Response
from loopwright_app.canvas.scene import DiagramScene
from loopwright_app.runs.library import RunLibrary
from loopwright_app.runs.session import Session, State
from loopwright_app.simulator import Simulator

TRACE_POINTS = 200


class BlockStates(QObject):
    def __init__(self, scene: DiagramScene, simulator: Simulator, session: Session, library: RunLibrary) -> None:
        super().__init__(scene)
        self._scene, self._simulator, self._session = scene, simulator, session
        self._verdict = ""
        self._traces: dict[str, Floats] = {}
        simulator.responded.connect(self._take_response)
        simulator.analysed.connect(self._take_analysis)
        simulator.failed.connect(self._take_problem)
        session.failed.connect(scene.mark_failure)
        scene.entered.connect(self._show_traces)
        for change in (scene.entered, session.state_changed, library.grew):
            change.connect(self._show_states)

    def _take_response(self, response: Response) -> None:
        self._traces = {name.removeprefix("scope/"): trace for name, trace in response.traces.items()}
        self._scene.mark_problem(None)
        self._show_traces()

    def _take_analysis(self, analysis: Analysis) -> None:
        design = self._simulator.design
        self.show_verdict(analysis.stability, measured=bool(design and design.plant))

    def show_verdict(self, stability: Stability, *, measured: bool) -> None:
        self._verdict = f"{'measured' if measured else 'textbook'}: {stability}"
        self._show_states()

    def _take_problem(self, error: LoopwrightError) -> None:
        self._verdict, self._traces = "", {}
        self._scene.mark_problem(error)
        self._show_traces()
        self._show_states()

    def _show_traces(self) -> None:
        scene = self._scene
        for name in scene.diagram.find(Scope):
            values = self._traces.get(name if scene.built_in else scene.full_name(name), np.zeros(0))
            scene.blocks[name].trace = _sketch(values)
            scene.blocks[name].update()

    def _show_states(self) -> None:
        scene, run = self._scene, self._session.run
        wired = scene.diagram.wired()
        plants = scene.diagram.find(Plant).items()
        plants_in_use = {name: plant for name, plant in plants if any(split(end)[0] == name for end in wired)}
        states = dict.fromkeys(plants_in_use, self._verdict)
        if run and run.step:
            logged = {name: run.latest(name) for name in run.names()}
            for name in scene.diagram.find(Scope):
                if (size := logged.get(f"scope/{scene.full_name(name)}")) is not None:
                    states[name] = f"RMS {size:.2g}"
            for name, plant in plants_in_use.items():
                states[name] = (
                    f"{'paused at' if self._session.state is State.PAUSED else 'training:'} step {run.step:,}"
                )
                norms = {
                    f"{name}.{plant.port_name(one, 'gradient')}": logged.get(f"gradient/{one}") for one in plant.players
                }
                states |= {split(end)[0]: f"‖g‖ {norms[start]:.2g}" for end, start in wired.items() if norms.get(start)}
        for name, item in scene.blocks.items():
            item.set_state(states.get(name, ""))


def _sketch(values: Floats) -> list[QPointF]:
    values = values[:: max(len(values) // TRACE_POINTS, 1)]
    values = values[np.abs(values) < 1e30]
    if len(values) < 2:
        return []
    span = np.ptp(values)
    heights = (values.max() - values) / span if span > 1e-300 else np.full(len(values), 0.5)
    return [QPointF(index / (len(values) - 1), height) for index, height in enumerate(heights.tolist())]
