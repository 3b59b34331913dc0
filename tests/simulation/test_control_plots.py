"""The numbers behind the control plots, against loops built in python-control from the published equations."""

import control
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from diagrams import OPTIMIZERS, block, diagram, loop
from loopwright.errors import LoopwrightError
from loopwright.simulation.analysis import Stability, judge
from loopwright.simulation.design import CLOSED_LOOP, CONTROLLER, OPEN_LOOP, SENSITIVITY, Design
from loopwright.simulation.figures import hovering, seconds_worth_showing
from loopwright.simulation.formulas import latex, python_code
from loopwright.simulation.frequency import frequency_response
from loopwright.simulation.linear import LinearSystem
from loopwright.simulation.locus import root_locus
from loopwright.simulation.rivals import KINDS, at_equal_margin, rates, with_optimizer
from loopwright.simulation.roots import Roots, damping, roots_of
from loopwright.simulation.settings import SimulationSettings

DT, RATE = 0.01, 2e-3
Z = control.tf([1, 0], [1], DT)
CONTROLLERS = {
    "sgd": Z / Z,
    "sgdm": Z / (Z - 0.9),
    "pid": 1 + (5 * Z + 10 * 0.1 * (Z - 1)) / (Z - 0.9),
    "lpf-sgd": control.tf(*signal.butter(2, 0.5), DT),
    "hpf-sgd": control.tf(*signal.butter(2, 0.5, "high"), DT),
}
LAG, BODY = (control.c2d(control.ss(control.tf(*one)), DT) for one in (([1], [1, 2]), ([0.2], [1, 1.4, 1])))
PLANTS = {"one-player-plant": BODY, "gan-plant": LAG * (1 + LAG)}
POINTS = np.exp(1j * np.geomspace(1e-4, 3, 25))
every_loop = pytest.mark.parametrize(("plant", "kind"), [(plant, kind) for plant in PLANTS for kind in CONTROLLERS])


def designed(plant, kind, lr=RATE, **values):
    return Design(loop(block(plant), block(kind, lr=lr, **values)), SimulationSettings())


def their_loop(plant, kind):
    return RATE / 2e-4 * control.ss(CONTROLLERS[kind].minreal()) * PLANTS[plant]


def alone(**values):
    blocks = {"in": block("step"), "it": block("transfer-function", **values), "scope": block("scope")}
    return Design(diagram(blocks, "in.out>it.in it.out>scope.in"), SimulationSettings())


def value_of(roots, points):
    return roots.gain * np.prod(points[:, None] - roots.zeros, axis=1) / np.prod(points[:, None] - roots.poles, axis=1)


def holds_all(found, wanted, tolerance):
    return all(np.abs(found - root).min() < tolerance for root in wanted)


@every_loop
def test_frequency_responses(plant, kind):
    design, opened = designed(plant, kind), their_loop(plant, kind)
    theirs = {
        OPEN_LOOP: opened,
        CLOSED_LOOP: control.feedback(opened),
        SENSITIVITY: control.feedback(1, opened),
        design.system_names()[-1]: RATE * CONTROLLERS[kind],
    }
    for name, system in theirs.items():
        curve = frequency_response(design.system(name))
        np.testing.assert_allclose(curve.values, system(np.exp(1j * curve.angles)), rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize(("plant", "kind"), [("one-player-plant", "sgd"), ("gan-plant", "sgdm"), ("gan-plant", "pid")])
def test_the_phase_margin_and_the_bandwidth(plant, kind):
    design, opened = designed(plant, kind), their_loop(plant, kind)
    sampled = control.frd(opened, np.geomspace(0.01, 310, 600))
    _, phase, _, _, crossover, _ = control.stability_margins(sampled)
    assert (design.margins.phase_degrees, design.margins.phase_angle / DT) == pytest.approx((phase, crossover), 1e-3)
    bandwidth = frequency_response(design.system(CLOSED_LOOP)).bandwidth
    closed = control.feedback(opened)
    assert 20 * np.log10(abs(closed(np.exp(1j * bandwidth)) / closed.dcgain())) == pytest.approx(-3, abs=0.02)


def test_the_phase_is_unwrapped_and_a_sharp_resonance_is_not_missed():
    curve = frequency_response(alone(denominator="1 0 0").system(CLOSED_LOOP))
    held = -180 - np.degrees(curve.angles) / 2  # the hold lags by half a step
    np.testing.assert_allclose(curve.degrees, held, atol=0.1)
    sharp = frequency_response(alone(denominator="1 0.002 1").system(CLOSED_LOOP))
    assert np.abs(sharp.values).max() == pytest.approx(500, rel=0.01)


@every_loop
def test_poles_zeros_and_gain(plant, kind):
    theirs = control.feedback(their_loop(plant, kind))
    roots = roots_of(designed(plant, kind).system(CLOSED_LOOP))
    assert holds_all(roots.poles, theirs.poles(), 1e-5)
    assert holds_all(roots.zeros, theirs.zeros(), 1e-5)
    np.testing.assert_allclose(value_of(roots.cancelled(), POINTS), theirs(POINTS), rtol=1e-3, atol=1e-9)


@given(st.integers(0, 1000), st.integers(1, 7), st.booleans())
def test_the_roots_of_any_system_give_back_its_response(seed, order, is_proper):
    random = np.random.default_rng(seed)
    a, (b, c) = random.normal(size=(order, order)) / order, random.normal(size=(2, order))
    system = LinearSystem(a, b, c, 0.0 if is_proper else 0.7, np.arange(order))
    theirs = control.ss(a, b[:, None], c[None], system.d, DT)(POINTS)
    np.testing.assert_allclose(system.at(POINTS), theirs, rtol=1e-7)
    np.testing.assert_allclose(value_of(roots_of(system), POINTS), theirs, rtol=1e-4)


def test_the_form_in_s_is_the_one_that_was_typed():
    in_z = roots_of(alone(numerator="3 6", denominator="1 0.6 9 0").system(CLOSED_LOOP))
    in_s = in_z.in_s()
    np.testing.assert_allclose(np.poly(in_s.poles), [1, 0.6, 9, 0], atol=1e-7)
    assert (*in_s.zeros, in_s.gain, in_s.left_out) == pytest.approx((-2, 3, 1), rel=1e-3)
    ratio, angle = damping(in_z.poles[-1])
    assert (ratio, angle / DT) == pytest.approx((0.1, 3))


def test_a_gain_beyond_floating_point_is_refused_in_s():
    with pytest.raises(LoopwrightError, match="too large"):
        Roots(np.zeros(0, complex), np.full(40, 0.5 + 0j), 1e250).in_s()


@every_loop
def test_the_root_locus(plant, kind):
    design = designed(plant, kind)
    locus = root_locus(design.opened, design.margins.gain)
    for gain, poles in zip(locus.gains[1::9], locus.branches[1::9], strict=True):
        assert holds_all(poles, control.feedback(gain * their_loop(plant, kind)).poles(), 1e-5)
    assert holds_all(locus.present, design.poles, 1e-5)
    grows = np.abs(locus.branches).max(axis=1) > 1
    assert (grows == (locus.gains > design.margins.gain)).all()


@pytest.mark.parametrize("plant", [*PLANTS, "cyclegan-plant"])
@pytest.mark.parametrize("kind", ["pid", "lpf-sgd", "adam"])
def test_the_copied_code_runs_and_steps_as_the_loop_does(plant, kind):
    design, names = designed(plant, kind, 2e-4), {}
    system = design.system(CLOSED_LOOP)
    exec(python_code(roots_of(system).cancelled(), "T"), names)
    np.testing.assert_allclose(names["T"](POINTS), system.at(POINTS), rtol=1e-3)
    if kind != "adam":
        theirs = control.step_response(names["T"], design.response.times[:300]).outputs
        np.testing.assert_allclose(theirs, design.response.values[:300], atol=1e-4)


def test_many_slow_poles_are_copied_as_sections():
    roots, names = Roots(np.array([0.9 + 0j]), 1 - np.arange(1, 8) * 1e-3 + 0j, 1e-15), {}
    exec(code := python_code(roots, "T"), names)
    assert "control.series" in code
    np.testing.assert_allclose(names["T"](POINTS), value_of(roots, POINTS), rtol=1e-6)


def test_latex():
    momentum = roots_of(designed("one-player-plant", "sgdm", 2e-5).system(CONTROLLER)).cancelled()
    assert latex(momentum, "C") == r"C(z) = \frac{2 \cdot 10^{-5}\,z}{z - 0.9}"
    in_s = roots_of(alone(numerator="4", denominator="1 0.6 9 0").system(CLOSED_LOOP)).in_s()
    assert latex(in_s, "T") == r"T(s) = \frac{4}{s\,(s^{2} + 0.6s + 9)}"
    assert latex(roots_of(designed("one-player-plant", "sgd").system(CONTROLLER)), "C") == "C(z) = 0.002"


def test_adam_is_linearised_with_its_rms_frozen():
    design = designed("one-player-plant", "adam")
    assert (design.is_linearised, design.nonlinear_blocks) == (True, ["model"])
    squares = signal.lfilter([0.001], [1, -0.999], design.response.traces["error"] ** 2)
    rms = np.sqrt(squares[-1] / (1 - 0.999 ** len(squares)))
    theirs = RATE / rms * 0.1 * Z / (Z - 0.9)
    np.testing.assert_allclose(design.system(CONTROLLER).at(POINTS), theirs(POINTS), rtol=1e-5)
    assert not designed("one-player-plant", "pid").is_linearised


def test_a_diagram_without_a_plant_has_no_open_loop():
    assert alone().system_names() == [CLOSED_LOOP]
    with pytest.raises(LoopwrightError, match="no loop to open"):
        alone().system(OPEN_LOOP)


def test_a_small_limit_cycle_keeps_its_overshoot_and_rise():
    design = designed("gan-plant", "fuzzy-pid", 2e-5)
    found, (times, values) = judge(design), (design.response.times, design.response.values)
    theirs = control.step_info(values, times, final_output=values[4000:].mean())
    assert (found.stability, found.figures.settling_seconds) == (Stability.MARGINAL, None)
    assert found.figures.overshoot_percent == pytest.approx(theirs["Overshoot"])
    assert found.figures.rise_seconds == pytest.approx(theirs["RiseTime"], abs=DT)
    assert seconds_worth_showing(times, values) <= 2
    assert found.verdict.startswith("Marginal, hovers")


def test_only_a_steady_small_swing_is_hovering():
    times = np.linspace(0, 60, 6000)
    assert hovering(2 + 0.1 * np.sin(2 * np.pi * times)) == pytest.approx((2, 0.1), rel=0.01)
    assert [hovering(one) for one in (1 + np.sin(times), 1 + times / 100, np.ones(9), np.zeros(9))] == [None] * 4


def test_each_rival_takes_the_place_of_a_whole_chain_at_its_rate():
    blocks = {"plant": block("one-player-plant"), "delay": block("delay"), "lr": block("gain", gain=RATE)}
    wires = "plant.gradient>delay.in delay.out>lr.in lr.out>plant.update"
    design = Design(diagram(blocks, wires), SimulationSettings())
    assert (sorted(KINDS), rates(design.diagram)) == (sorted(OPTIMIZERS), {"lr.gain": RATE})
    for kind in KINDS:
        ours, wired = with_optimizer(design, kind), designed("one-player-plant", kind)
        np.testing.assert_array_equal(ours.response.values, wired.response.values)


@pytest.mark.parametrize("kind", KINDS)
def test_rivals_at_equal_margin(kind):
    design = designed("gan-plant", "pid")
    assert at_equal_margin(design, kind).margins.gain == pytest.approx(design.margins.gain, rel=0.02)
