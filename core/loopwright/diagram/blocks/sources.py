"""Test signals, and the scope that shows a signal."""

import numpy as np

from loopwright.diagram.block import Category, Port, Primitive
from loopwright.diagram.netlist import STEP_SECONDS, Coefficient, Floats, Netlist, Op, Signal
from loopwright.diagram.parameters import parameter


class Source(Primitive):
    category = Category.SOURCE

    amplitude: float = parameter(1.0, "The signal's largest value.", slider=(0, 2))

    def inputs(self) -> tuple[Port, ...]:
        return ()

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        level: Coefficient = (lambda steps: self.amplitude * self.shape(steps)) if self.amplitude else 0.0
        return net.add(Op.CONSTANT, (), (level,))

    def shape(self, steps: Floats) -> Floats:
        raise NotImplementedError

    def summary(self) -> str:
        return f"amplitude {self.amplitude:.3g}"


class Step(Source):
    """Jumps from 0 to its amplitude at time 0."""

    kind = "step"
    title = "Step"

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> Signal:
        return net.add(Op.CONSTANT, (), (self.amplitude,))

    def formula(self) -> str:
        return "y = A"


class Periodic(Source):
    period: float = parameter(10.0, "The length of one cycle.", ge=0.02, slider=(0.1, 60), log=True, unit="s")

    def cycles(self, steps: Floats) -> Floats:
        return steps / (self.period / STEP_SECONDS)


class Sine(Periodic):
    """A sine wave that starts at 0."""

    kind = "sine"
    title = "Sine"

    def shape(self, steps: Floats) -> Floats:
        return np.sin(2 * np.pi * self.cycles(steps))

    def formula(self) -> str:
        return "y = A·sin(2πt/T)"


class Square(Periodic):
    """Stands at its amplitude for the first part of each cycle, and at 0 for the rest."""

    kind = "square"
    title = "Square"

    duty: float = parameter(0.5, "The share of each cycle spent at the amplitude.", ge=0, le=1, slider=(0, 1))

    def shape(self, steps: Floats) -> Floats:
        return ((self.cycles(steps) + 1e-9) % 1 < self.duty).astype(float)  # the nudge outweighs rounding

    def formula(self) -> str:
        return "y = A or 0, by turns"


class UniformNoise(Source):
    """Seeded random levels between minus and plus the amplitude, each held for a while."""

    kind = "uniform-noise"
    title = "Uniform noise"

    hold: float = parameter(0.1, "How long each level lasts.", ge=0.01, le=1e6, slider=(0.01, 2), unit="s")
    seed: int = parameter(0, "The same seed gives the same levels.", ge=0, slider=(0, 100))

    def shape(self, steps: Floats) -> Floats:
        draws = steps.astype(np.int64) // round(self.hold / STEP_SECONDS)
        stream = np.random.PCG64(self.seed).advance(int(draws[0]))
        levels: Floats = np.random.Generator(stream).uniform(-1, 1, int(draws[-1] - draws[0]) + 1)
        return np.asarray(levels[draws - draws[0]])

    def formula(self) -> str:
        return "y ~ U(−A, A)"


class Scope(Primitive):
    """Plots a signal with the response, and logs its RMS in training."""

    kind = "scope"
    title = "Scope"
    category = Category.SOURCE

    def outputs(self) -> tuple[Port, ...]:
        return ()

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> tuple[Signal, ...]:
        net.scopes[net.path] = inputs["in"]
        return ()
