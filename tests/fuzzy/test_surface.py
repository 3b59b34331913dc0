import itertools

import numpy as np
import pytest
import skfuzzy
from skfuzzy import control

from diagrams import block
from loopwright.diagram.netlist import Netlist
from loopwright.diagram.program import link
from loopwright.errors import LoopwrightError
from loopwright.fuzzy import rules
from loopwright.fuzzy.surface import GRID
from loopwright.fuzzy.system import FuzzySettings
from loopwright.simulation.response import run

TABLES = {"kp": rules.KP, "ki": rules.KI, "kd": rules.KD}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:skfuzzy")


def scikit_fuzzy(tables, shape, phi, e, ec):
    """scikit-fuzzy's own Mamdani inference, with the inputs on [−φ, φ]."""

    def variable(kind, name, reach, used=rules.TERMS):
        made, step = kind(np.linspace(-reach, reach, 601), name), reach / 3
        for term in used:
            peak = (rules.TERMS.index(term) - 3) * step
            made[term] = {
                "triangle": skfuzzy.trimf(made.universe, [peak - step, peak, peak + step]),
                "gaussian": skfuzzy.gaussmf(made.universe, peak, step / 2.35482),
                "bell": skfuzzy.gbellmf(made.universe, step / 2, 2, peak),
            }[shape]
        return made

    error, change = variable(control.Antecedent, "e", phi), variable(control.Antecedent, "ec", phi)
    outputs = {name: variable(control.Consequent, name, 1, set(" ".join(tables[name]).split())) for name in tables}
    system = control.ControlSystem(
        control.Rule(
            error[row] & change[column], [outputs[name][table[i].split()[j]] for name, table in tables.items()]
        )
        for (i, row), (j, column) in itertools.product(enumerate(rules.TERMS), repeat=2)
    )
    simulation = control.ControlSystemSimulation(system)
    simulation.inputs({"e": e, "ec": ec})
    simulation.compute()
    return simulation.output


@pytest.mark.parametrize("shape", ["triangle", "gaussian", "bell"])
def test_the_gains_are_scikit_fuzzys(shape):
    random = np.random.default_rng(0)
    # Usual tables are not symmetric, and one that is not shows rows and columns mixed up.
    tables = TABLES | {"kd": tuple(" ".join(rules.TERMS[(i + j // 2) // 2] for j in range(7)) for i in range(7))}
    on_grid, between = 2 * random.choice(GRID, (2, 15)), random.uniform(-2.5, 2.5, (2, 30))  # some saturate
    e, ec = np.hstack([on_grid, between])
    expected = scikit_fuzzy(tables, shape, 2, e, ec)

    net = Netlist()
    gains = block("fuzzy-gains", phi=2, span=0.5, shape=shape, kd_rules=tables["kd"])
    factors = gains.emit(net, {"e": net.input("e"), "ec": net.input("ec")})
    found = run(link(net, dict(zip(tables, factors, strict=True))), len(e), {"e": e, "ec": ec}).traces
    for name in tables:
        errors = np.abs((found[name] - 1) / 0.5 - expected[name])
        assert errors[:15].max() < 1e-3
        assert errors[15:].max() < 1e-2  # interpolation


@pytest.mark.parametrize("table", TABLES.values())
def test_default_rules_treat_both_signs_alike(table):
    surface = FuzzySettings(kp_rules=table).surface("kp")
    np.testing.assert_allclose(surface, surface[::-1, ::-1], atol=1e-12)
    assert np.ptp(surface) > 0.5


def test_where_no_rule_fires_the_gain_is_unchanged():
    surface = FuzzySettings(kp_rules=("PB -- -- -- -- -- --", *["-- -- -- -- -- -- --"] * 6)).surface("kp")
    assert surface[0, 0] == pytest.approx(8 / 9, abs=1e-3)  # the centroid of the last half triangle
    assert not surface[GRID > -0.66].any()


def test_rules_may_be_typed_loosely():
    typed = "\r\n\n".join(row.lower().replace(" ", ", ") for row in rules.KI)
    assert block("fuzzy-pid").changed(kp_rules=typed).kp_rules == rules.KI


@pytest.mark.parametrize(("row", "cause"), [("ZO ZO", "row 7 has 2 entries"), ("ZO " * 6 + "XL", "row 7 has 'XL'")])
def test_a_bad_rule_is_named(row, cause):
    with pytest.raises(LoopwrightError, match=cause):
        block("fuzzy-pid").changed(kp_rules=[*rules.KP[:6], row])
