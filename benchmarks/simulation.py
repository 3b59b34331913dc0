"""The paper's GAN loop with Adam, 6,000 steps: Loopwright against python-control, side by side.

python benchmarks/simulation.py
"""

import statistics
import time

import control
import numpy as np

from loopwright.diagram.blocks.sources import Square, UniformNoise
from loopwright.project.project_file import open_project
from loopwright.simulation.response import simulate

DT, STEPS, ROUNDS = 0.01, 6000, 5
PROJECT = open_project("example:paper-gan")
TIMES = DT * np.arange(STEPS)
INPUTS = [Square().shape(np.arange(float(STEPS))), UniformNoise(seed=1).shape(np.arange(float(STEPS)))]


def moments(state, error):
    return 0.9 * state[0] + 0.1 * error, 0.999 * state[1] + 0.001 * error**2


def adam_output(t, state, error):
    (mean, square), step = moments(state, error), round(t / DT) + 1
    return mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)


def block_diagram():
    """The same blocks and wires as the canvas has."""

    def adam(source, target):
        return control.nlsys(
            lambda t, x, u, _: moments(x, u[0]),
            lambda t, x, u, _: adam_output(t, x, u[0]),
            inputs=source,
            outputs=target,
            states=2,
            dt=DT,
        )

    def network(source, target):
        return control.ss(control.c2d(control.tf([1], [1, 2]), DT), inputs=source, outputs=target)

    parts = [
        control.summing_junction(["r", "-y_D"], "e", dt=DT),
        control.summing_junction(["e", "n"], "e_n", dt=DT),
        adam("e_n", "u_G"),
        network("u_G", "y_G"),
        adam("e", "u_D"),
        control.summing_junction(["u_D", "y_G"], "drive", dt=DT),
        network("drive", "y_D"),
    ]
    return control.interconnect(parts, inputs=["r", "n"], outputs="y_D")


def one_function():
    """The loop solved by hand into one update function: python-control at its fastest, with no diagram left."""
    keep = np.exp(-2 * DT)

    def update(t, x, u, _):
        e = u[0] - x[5]
        u_g, u_d = adam_output(t, x[:2], e + u[1]), adam_output(t, x[2:4], e)
        outputs = keep * x[4] + (1 - keep) / 2 * u_g, keep * x[5] + (1 - keep) / 2 * (u_d + x[4])
        return *moments(x[:2], e + u[1]), *moments(x[2:4], e), *outputs

    return control.nlsys(update, lambda t, x, u, _: x[5], inputs=2, outputs=1, states=6, dt=DT)


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def ours():
    return simulate(PROJECT.diagram, PROJECT.simulation).values  # checks, compiles and runs the diagram


def main():
    ours()
    for name, system in (("the same block diagram", block_diagram()), ("one hand-solved function", one_function())):
        their_times, our_times = [], []
        for _ in range(ROUNDS):
            seconds, theirs = timed(lambda system=system: control.input_output_response(system, TIMES, INPUTS))
            their_times.append(seconds)
            our_times += [timed(ours)[0] for _ in range(20)]
        their_time, our_time = statistics.median(their_times), statistics.median(our_times)
        print(
            f"python-control, {name}: {1e3 * their_time:.0f} ms; Loopwright: {1e3 * our_time:.2f} ms; "
            f"{their_time / our_time:.0f}× faster; largest difference {np.abs(theirs.outputs - ours()).max():.1e}"
        )


if __name__ == "__main__":
    main()
