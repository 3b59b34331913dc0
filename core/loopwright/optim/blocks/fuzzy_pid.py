"""PID whose gains follow fuzzy rules (Kang et al. 2026, arXiv:2603.18022)."""

from loopwright.diagram.block import Port, Primitive
from loopwright.diagram.blocks.arithmetic import Product
from loopwright.diagram.blocks.dynamics import RmsNormalise
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.netlist import Netlist, Op, Signal
from loopwright.fuzzy.system import GAINS, FuzzySettings
from loopwright.optim.blocks.pid import Pid


class FuzzyGains(FuzzySettings, Primitive):
    """Looks up the factor 1 + span·ΔK of each gain on the rules' control surface."""

    kind = "fuzzy-gains"
    title = "Fuzzy gains"

    def inputs(self) -> tuple[Port, ...]:
        return Port("e"), Port("ec")

    def outputs(self) -> tuple[Port, ...]:
        return Port("kp"), Port("ki"), Port("kd")

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> tuple[Signal, ...]:
        return tuple(
            net.add(Op.LOOKUP, (inputs["e"], inputs["ec"]), (1 / self.phi,), table=1 + self.span * self.surface(gain))
            for gain in GAINS
        )


class FuzzyPid(FuzzySettings, Pid):
    """PID whose three gains move, weight by weight, with the gradient and its change."""

    kind = "fuzzy-pid"
    title = "FuzzyPID"

    def adapt(self, wiring: Wiring, error: str, change: str, terms: tuple[str, ...]) -> tuple[str, ...]:
        # In units of their own RMS, e and ec mean the same for every model.
        normalise = RmsNormalise(decay=0.99, eps=1e-16)
        gains = FuzzyGains(**self.fuzzy_values())
        wiring.add("rules", gains, wiring.add("e", normalise, error), wiring.add("ec", normalise, change))
        return tuple(
            wiring.add(f"scaled_{port.name}", Product(), term, f"rules.{port.name}")
            for port, term in zip(gains.outputs(), terms, strict=True)
        )

    def formula(self) -> str:
        return "u = lr·PID(g),  K = rules(g, Δg)"
