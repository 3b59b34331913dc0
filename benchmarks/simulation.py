"""The paper's three loops with Adam: Loopwright against python-control and PathSim, side by side.

python benchmarks/simulation.py

It needs the `benchmarks` extra. The peers get the same blocks and wires as the canvas has, written out here.
"""

import functools
import time
from dataclasses import dataclass

import control
import numpy as np
import pathsim
from pathsim import blocks
from pathsim.solvers import EUF

from loopwright.diagram.blocks.sources import Sine, UniformNoise
from loopwright.project.project_file import open_project
from loopwright.simulation.blocks import REFERENCES
from loopwright.simulation.response import simulate

DT, ROUNDS = 0.01, 2


@dataclass
class Adam:
    beta1: float

    def moments(self, state, error):
        return np.array([self.beta1 * state[0] + (1 - self.beta1) * error, 0.999 * state[1] + 0.001 * error**2])

    def output(self, t, state, error):
        (mean, square), step = self.moments(state, error), round(t / DT) + 1
        return mean / (1 - self.beta1**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)


SUM, ADAM, SWIFT_ADAM = object(), Adam(0.9), Adam(0.5)
LAG, SECOND_ORDER = control.tf([1], [1, 2]), control.tf([0.2], [1, 1.4, 1])


def cycle_side(i):
    return {
        f"u_G{i}": (SWIFT_ADAM, "E_r_x"),
        f"y_G{i}": (LAG, f"u_G{i}"),
        f"u_D{i}": (SWIFT_ADAM, "E_r"),
        f"drive{i}": (SUM, f"u_D{i}", f"y_G{i}"),
        f"y{i}": (LAG, f"drive{i}"),
        f"cycle{i}": (LAG, f"y_G{i}"),
        f"E{i}": (SUM, "r", f"-y{i}", f"cycle{i}", "-n"),
    }


# Each signal, with the block that gives it and that block's inputs. r and n come from outside, and y1 is the response.
NOISY_ERROR = {"e": (SUM, "r", "-y1"), "e_n": (SUM, "e", "n"), "u": (ADAM, "e_n")}
LOOPS = {
    "paper-gan": NOISY_ERROR
    | {"y_G": (LAG, "u"), "u_D": (ADAM, "e"), "drive": (SUM, "u_D", "y_G"), "y1": (LAG, "drive")},
    "paper-cyclegan": {"E": (SUM, "E1", "E2"), "E_r": (SUM, "E", "r"), "E_r_x": (SUM, "E_r", "n")}
    | cycle_side(1)
    | cycle_side(2),
    "paper-ddpm": NOISY_ERROR | {"y1": (SECOND_ORDER, "u")},
}


def in_python_control(loop, inputs):
    def part(name, kind, *sources):
        if kind is SUM:
            return control.summing_junction(list(sources), name, dt=DT)
        if isinstance(kind, Adam):
            update, output = (lambda t, x, u, _: kind.moments(x, u[0])), (lambda t, x, u, _: kind.output(t, x, u[0]))
            return control.nlsys(update, output, inputs=sources[0], outputs=name, states=2, dt=DT)
        return control.ss(*control.ssdata(control.c2d(control.ss(kind), DT)), DT, inputs=sources[0], outputs=name)

    system = control.interconnect([part(name, *one) for name, one in loop.items()], inputs=["r", "n"], outputs="y1")
    return lambda: control.input_output_response(system, DT * np.arange(len(inputs[0])), inputs).outputs[0]


def in_pathsim(loop, inputs):
    """With rates at which one Euler step is the discrete step. That is PathSim's cheapest solver, with no events."""

    def part(kind, *sources):
        if kind is SUM:
            return blocks.Adder("".join("-" if source[0] == "-" else "+" for source in sources))
        if isinstance(kind, Adam):
            rate, output = (lambda x, u, t: (kind.moments(x, u[0]) - x) / DT), (lambda x, u, t: kind.output(t, x, u[0]))
            return blocks.DynamicalSystem(rate, output, np.zeros(2))
        held = control.c2d(control.ss(kind), DT)
        return blocks.StateSpace((held.A - np.eye(held.nstates)) / DT, held.B / DT, held.C, held.D)

    parts, scope = {name: part(*one) for name, one in loop.items()}, blocks.Scope()
    for name, series in zip("rn", inputs, strict=True):
        parts[name] = blocks.Source(lambda t, series=series: series[round(t / DT) % len(series)])
    wires = [
        pathsim.Connection(parts[source.lstrip("-")], parts[name][port])
        for name, (_, *sources) in loop.items()
        for port, source in enumerate(sources)
    ]
    wires.append(pathsim.Connection(parts["y1"], scope))
    simulation = pathsim.Simulation([*parts.values(), scope], wires, dt=DT, Solver=EUF, log=False)

    def run():
        simulation.run((len(inputs[0]) - 1) * DT, reset=True)
        return scope.read()[1][0][: len(inputs[0])]

    return run


def timed(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def main():
    for example, loop in LOOPS.items():
        project = open_project(f"example:{example}")
        ours = functools.partial(simulate, project.diagram, project.simulation)  # checks, compiles and runs the diagram
        response = ours().values
        steps = np.arange(float(len(response)))
        disturbance = Sine() if "cycle" in example else UniformNoise(seed=1)
        source = REFERENCES[project.simulation.source]()
        reference = source.shape(steps) if project.simulation.source != "step" else np.ones(len(steps))
        inputs = [reference, project.simulation.disturbance * disturbance.shape(steps)]
        for name, build, target in (("python-control", in_python_control, 500), ("PathSim", in_pathsim, 100)):
            theirs, their_times, our_times = build(loop, inputs), [], []
            for _ in range(ROUNDS):  # taking turns shares any noise of the machine between the two
                seconds, found = timed(theirs)
                their_times.append(seconds)
                our_times.append(timed(lambda ours=ours: [len(ours().times) for _ in range(100)])[0] / 100)
            their_time, our_time, difference = min(their_times), min(our_times), np.abs(found - response).max()
            print(
                f"{example}, {len(steps):,} steps: {name} {1e3 * their_time:.0f} ms, ours {1e3 * our_time:.2f} ms: "
                f"{their_time / our_time:.0f}× (target {target}×); largest difference {difference:.1e}"
            )
            assert difference < 1e-6, "the outputs do not agree"


if __name__ == "__main__":
    main()
