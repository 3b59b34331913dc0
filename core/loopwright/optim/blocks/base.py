"""What all the named optimizers share: their ports, the learning rate and weight decay."""

from typing import Any, ClassVar

from loopwright.diagram.block import Category, Port
from loopwright.diagram.blocks.arithmetic import Gain, Sum, Weights
from loopwright.diagram.blocks.nesting import Composite, Wiring
from loopwright.diagram.graph import Diagram
from loopwright.diagram.parameters import parameter


def decay_parameter(default: float) -> Any:
    meaning = "Pulls the weights toward zero. It has no effect on a textbook plant."
    return parameter(default, meaning, ge=0, slider=(0, 0.1))


def momentum_parameter() -> Any:
    return parameter(0.9, "μ: the share of past gradients that each step keeps.", ge=0, lt=1, slider=(0, 0.99))


class Optimizer(Composite):
    """update = lr · C(gradient). A subclass wires C in `control`."""

    category = Category.OPTIMIZER
    decouples_decay: ClassVar[bool] = False

    lr: float = parameter(2e-4, "The gain of the whole loop.", ge=0, slider=(1e-6, 1), log=True, label="Learning rate")
    weight_decay: float = decay_parameter(0.0)

    def control(self, wiring: Wiring, gradient: str) -> str:
        """Add the blocks of C, and return the output that gives the step's direction."""
        raise NotImplementedError

    def inputs(self) -> tuple[Port, ...]:
        return (Port("gradient"),)

    def outputs(self) -> tuple[Port, ...]:
        return (Port("update"),)

    def parts(self) -> Diagram:
        wiring = Wiring()

        def decayed(signal: str, here: bool) -> str:
            if not (here and self.weight_decay):
                return signal
            weights = wiring.add("weights", Weights())
            return wiring.add("decay", Sum(weights=(1.0, self.weight_decay)), signal, weights)

        gradient = decayed(wiring.input("gradient"), not self.decouples_decay)
        direction = decayed(self.control(wiring, gradient), self.decouples_decay)
        wiring.output("update", wiring.add("lr", Gain(gain=self.lr), direction))
        return wiring.diagram()

    def summary(self) -> str:
        return f"lr {self.lr:.3g}"
