"""PID whose gains follow fuzzy rules (Kang et al. 2026, arXiv:2603.18022)."""

from loopwright.diagram.block import Port, Primitive
from loopwright.diagram.blocks.arithmetic import Product
from loopwright.diagram.blocks.dynamics import RmsNormalise
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.netlist import Netlist, Op, Signal
from loopwright.diagram.parameters import Settings, parameter
from loopwright.fuzzy import rules
from loopwright.fuzzy.surface import Shape, control_surface
from loopwright.optim.blocks.pid import Pid

_TABLE = "Rows are e and columns ec, each from NB to PB."


class FuzzySettings(Settings):
    phi: float = parameter(
        3.0,
        "The universe is [−φ, φ]; larger inputs saturate.",
        ge=1e-6,
        slider=(0.5, 6),
        unit="RMS",
        label="φ",
    )
    span: float = parameter(0.5, "Each gain becomes K·(1 + span·ΔK). 0 gives PID.", ge=0, le=1, slider=(0, 1))
    shape: Shape = parameter("triangle", "The shape of the seven membership functions.")
    kp_rules: rules.RuleTable = parameter(rules.KP, f"ΔKp. {_TABLE}", label="Kp rules")
    ki_rules: rules.RuleTable = parameter(rules.KI, f"ΔKi. {_TABLE}", label="Ki rules")
    kd_rules: rules.RuleTable = parameter(rules.KD, f"ΔKd. {_TABLE}", label="Kd rules")


class FuzzyGains(FuzzySettings, Primitive):
    """Looks up the factor 1 + span·ΔK of each gain on the rules' control surface."""

    kind = "fuzzy-gains"
    title = "Fuzzy gains"

    def inputs(self) -> tuple[Port, ...]:
        return Port("e"), Port("ec")

    def outputs(self) -> tuple[Port, ...]:
        return Port("kp"), Port("ki"), Port("kd")

    def emit(self, net: Netlist, inputs: dict[str, Signal]) -> tuple[Signal, ...]:
        surfaces = (control_surface(table, self.shape) for table in (self.kp_rules, self.ki_rules, self.kd_rules))
        return tuple(
            net.add(Op.LOOKUP, (inputs["e"], inputs["ec"]), (1 / self.phi,), table=1 + self.span * surface)
            for surface in surfaces
        )


class FuzzyPid(FuzzySettings, Pid):
    """PID whose three gains move, weight by weight, with the gradient and its change."""

    kind = "fuzzy-pid"
    title = "FuzzyPID"

    def adapt(self, wiring: Wiring, error: str, change: str, terms: tuple[str, ...]) -> tuple[str, ...]:
        # In units of their own RMS, e and ec mean the same for every model.
        normalise = RmsNormalise(decay=0.99, eps=1e-16)
        gains = FuzzyGains(**{name: getattr(self, name) for name in FuzzySettings.model_fields})
        wiring.add("rules", gains, wiring.add("e", normalise, error), wiring.add("ec", normalise, change))
        return tuple(
            wiring.add(f"scaled_{port.name}", Product(), term, f"rules.{port.name}")
            for port, term in zip(gains.outputs(), terms, strict=True)
        )

    def formula(self) -> str:
        return "u = lr·PID(g),  K = rules(g, Δg)"
