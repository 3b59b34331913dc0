"""A whole fuzzy system: two inputs, three outputs, their terms and their rules."""

from typing import Any

from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import Settings, parameter
from loopwright.fuzzy import rules
from loopwright.fuzzy.surface import control_surface
from loopwright.fuzzy.terms import Shape, Term, Terms, TermsText, terms_of, terms_text

INPUTS, GAINS = ("e", "ec"), ("kp", "ki", "kd")
NAMES = {"e": "e", "ec": "ec", "kp": "ΔKp", "ki": "ΔKi", "kd": "ΔKd"}
_TABLE = "Rows are e and columns ec, each from NB to PB."


def _terms_parameter(variable: str) -> Any:
    unit = " over φ" if variable in INPUTS else ""
    meaning = (
        f"The seven terms of {NAMES[variable]}{unit}, as in `trimf -1.3 -1 -0.7; …`. If empty, even ones of the shape."
    )
    return parameter("", meaning, label=f"Terms of {NAMES[variable]}")


class FuzzySettings(Settings):
    phi: float = parameter(
        3.0,
        "The universe is [−φ, φ]; larger inputs saturate.",
        ge=1e-6,
        le=1e6,
        slider=(0.5, 6),
        unit="RMS",
        label="φ",
    )
    span: float = parameter(0.5, "Each gain becomes K·(1 + span·ΔK). 0 gives PID.", ge=0, le=1, slider=(0, 1))
    shape: Shape = parameter("triangle", "The shape of the seven membership functions.")
    kp_rules: rules.RuleTable = parameter(rules.KP, f"ΔKp. {_TABLE}", label="Kp rules")
    ki_rules: rules.RuleTable = parameter(rules.KI, f"ΔKi. {_TABLE}", label="Ki rules")
    kd_rules: rules.RuleTable = parameter(rules.KD, f"ΔKd. {_TABLE}", label="Kd rules")
    e_terms: TermsText = _terms_parameter("e")
    ec_terms: TermsText = _terms_parameter("ec")
    kp_terms: TermsText = _terms_parameter("kp")
    ki_terms: TermsText = _terms_parameter("ki")
    kd_terms: TermsText = _terms_parameter("kd")

    def fuzzy_values(self) -> dict[str, Any]:
        """The parameters that belong to the fuzzy system, without those of a block that holds it."""
        return {name: getattr(self, name) for name in FuzzySettings.model_fields}

    def terms(self, variable: str) -> Terms:
        return terms_of(getattr(self, f"{variable}_terms"), self.shape)

    def table(self, gain: str) -> list[list[str]]:
        return [row.split() for row in getattr(self, f"{gain}_rules")]

    def surface(self, gain: str) -> Floats:
        return control_surface(getattr(self, f"{gain}_rules"), self.terms("e"), self.terms("ec"), self.terms(gain))

    def with_rules(self, gain: str, cells: dict[tuple[int, int], str], mirror: bool = False) -> dict[str, Any]:
        """The change that sets some rules and, to `mirror` them, those at (−e, −ec)."""
        table = self.table(gain)
        for (row, column), term in cells.items():
            table[row][column] = term
            if mirror:
                table[-1 - row][-1 - column] = term
        return {f"{gain}_rules": tuple(map(" ".join, table))}

    def with_term(self, variable: str, index: int, term: Term, mirror: bool = False) -> dict[str, Any]:
        """The change that replaces a term and, to `mirror` it, the opposite one. The middle term is its own."""
        terms = list(self.terms(variable))
        if mirror:
            terms[-1 - index] = term.mapped(-1)
        terms[index] = term
        return {f"{variable}_terms": terms_text(terms)}
