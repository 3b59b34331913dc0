"""Known values of the controllers and of the textbook plants."""

import control
import numpy as np
import pytest
from scipy import signal

from diagrams import block, diagram, loop
from loopwright.diagram.compiler import compile_block
from loopwright.simulation.analysis import Stability, analyse
from loopwright.simulation.linear import curvature_limit, linearise
from loopwright.simulation.response import run, simulate
from loopwright.simulation.settings import SimulationSettings

P = block("sgd")  # at the reference rate, C = 1
PI = block("pid", kp=1, ki=0.05, kd=0, integral_momentum=1)  # C = 1 + 5/s


def controller(kind, **params):
    """C(z) at lr = 1. Under a steady unit gradient, Adam's v̂ is frozen at 1."""
    program = compile_block(block(kind, lr=1, **params))
    steady = run(program, 3000, {"gradient": np.ones(3000)})
    return linearise(program, steady, program.outputs["update"], program.inputs.index("gradient"))


def at(system, z):
    return system.state_space()(z) if len(system.a) else system.d * np.ones_like(z)


def assert_poles(found, expected, tolerance=0.02):
    found = list(found)
    for pole in expected:
        nearest = min(found, key=lambda one: abs(one - pole))
        assert abs(nearest - pole) <= tolerance * abs(pole) + 1e-6, f"no pole at {pole} in {found}"
        found.remove(nearest)
    return found


def pid(kp, ki, kd):
    return lambda z: kp + (ki + kd * 0.1 * (1 - 1 / z)) / (1 - 0.9 / z)


def butterworth(band):
    return lambda z: signal.freqz(*signal.butter(2, 0.5, band), np.angle(z))[1]


@pytest.mark.parametrize(
    ("kind", "params", "exact", "limit"),
    [
        ("sgd", {}, np.ones_like, 2),
        ("sgdm", {}, lambda z: 1 / (1 - 0.9 / z), 3.8),
        ("sgdm", {"nesterov": True}, lambda z: (1.9 - 0.9 / z) / (1 - 0.9 / z), 1.35714),
        ("pid", {}, pid(1, 5, 10), 0.42697),
        ("pid", {"ki": 3, "kd": 100}, pid(1, 3, 100), 0.15261),
        ("fuzzy-pid", {"span": 0}, pid(1, 5, 10), 0.42697),
        ("lpf-sgd", {}, butterworth("low"), 1.17157),
        ("hpf-sgd", {}, butterworth("high"), 2),
        ("adam", {}, lambda z: 0.1 / (1 - 0.9 / z), 38),
        ("adamw", {}, lambda z: 0.1 / (1 - 0.9 / z), 38),
    ],
)
def test_transfer_functions_and_limits(kind, params, exact, limit):
    system, z = controller(kind, **params), np.exp(1j * np.linspace(0.01, 3.1, 20))
    np.testing.assert_allclose(at(system, z), exact(z), rtol=1e-6)
    assert curvature_limit(system) == pytest.approx(limit, rel=5e-5)


def test_gains_at_dc():
    assert at(controller("pid", ki=3, kd=100), 1.0) == pytest.approx(31)
    assert abs(at(controller("hpf-sgd"), 1.0)) < 1e-12


def test_kangs_table_as_printed():
    low = controller("lpf-sgd", design="kang-printed")
    assert np.abs(at(low, np.exp(1j * np.pi * np.array([0.05, 0.95])))) == pytest.approx([0.25, 3.18], abs=0.005)
    assert sorted(low.poles().real) == pytest.approx([-1, 1])


@pytest.mark.parametrize("kind", ["lpf-sgd", "hpf-sgd"])
@pytest.mark.parametrize("rate", [1e-3, 0.01, 0.1, 1, 10])
def test_kangs_table_as_printed_is_unstable(kind, rate):
    c = control.tf(controller(kind, design="kang-printed").state_space())
    poles = control.feedback(rate * c * control.tf([1], [1, -1], 0.01)).poles()
    assert np.abs(poles).max() > 1


@pytest.mark.parametrize(("kind", "passed", "stopped"), [("lpf-sgd", 0.05, 0.95), ("hpf-sgd", 0.95, 0.05)])
def test_kangs_table_swapped_is_a_half_band_filter_with_a_notch_at_dc(kind, passed, stopped):
    gains = np.abs(
        at(controller(kind, design="kang-swapped"), np.exp(1j * np.pi * np.array([passed, 0.5, stopped, 0])))
    )
    assert gains == pytest.approx([1, 0.707, 0.079, 0], abs=0.005)


def test_gan_with_a_proportional_controller():
    wired = loop(block("gan-plant"), P)
    found = analyse(wired)
    assert assert_poles(found.poles_in_s, [-2.5 + 0.866j, -2.5 - 0.866j]) == []
    assert found.figures.steady_error_percent == pytest.approx(100 * 4 / 7)
    response = simulate(wired)
    assert (len(response.times), response.values[-1]) == (6000, pytest.approx(3 / 7))


def test_gan_with_pi_has_a_hidden_pole():
    found = analyse(loop(block("gan-plant"), PI))
    assert assert_poles(found.poles_in_s, [-2.6038, -1.1981 + 2.0797j, -1.1981 - 2.0797j, 0]) == []
    assert found.stability is Stability.MARGINAL
    assert found.figures.steady_error_percent == pytest.approx(0, abs=1e-6)
    assert "free to drift" in found.verdict


def test_noise_makes_the_generator_wander_while_the_response_tracks():
    traces = simulate(loop(block("gan-plant"), PI), SimulationSettings(disturbance=1, seconds=600)).traces
    assert traces["response"][1000:].mean() == pytest.approx(1, abs=0.02)
    assert traces["generator"][1000:].std() > 5 * traces["response"][1000:].std()


def test_cyclegan_poles():
    assert assert_poles(analyse(loop(block("cyclegan-plant"), P)).poles_in_s, [-4, *[-2] * 5]) == []
    rest = assert_poles(analyse(loop(block("cyclegan-plant"), PI)).poles_in_s, [-2 + 2.4495j, -2 - 2.4495j])
    assert assert_poles(rest, [0] * 3 + [-2] * 5) == []


def test_cyclegan_follows_its_equations():
    settings = SimulationSettings(source="square", disturbance=1)
    found = simulate(loop(block("cyclegan-plant"), P).replace("generator", block("sgd", lr=6e-4)), settings)
    keep, y_g, y_d, cycle, expected = np.exp(-0.02), np.zeros(2), np.zeros(2), np.zeros(2), []
    for step in range(3000):
        r, x = np.full(2, step % 1000 < 500), np.full(2, np.sin(2 * np.pi * step / 1000))
        error = np.sum(r - y_d + cycle - x)
        expected.append(y_d[0])
        drives = 3 * (error + r + x[::-1]), error + r + y_g, y_g
        y_g, y_d, cycle = (keep * y + (1 - keep) / 2 * u for y, u in zip((y_g, y_d, cycle), drives, strict=True))
    np.testing.assert_allclose(found.values, expected, atol=1e-10)


def test_the_one_player_plant_matches_python_control():
    plant = control.c2d(control.tf([0.2], [1, 1.4, 1]), 0.01)
    open_loop = control.tf([1, 0], [1, -0.9], 0.01) * plant
    wired = loop(block("one-player-plant"), block("sgdm"))
    response, found = simulate(wired), analyse(wired)
    np.testing.assert_allclose(
        response.values, control.step_response(control.feedback(open_loop), response.times).outputs, atol=1e-8
    )
    gain, phase, *_ = control.stability_margins(open_loop, method="frd")
    assert (found.margins.gain, found.margins.phase_degrees) == pytest.approx((gain, phase), rel=1e-3)


def test_a_second_order_system_alone():
    blocks = {
        "step": block("step"),
        "plant": block("transfer-function", denominator="1 0.6 1"),
        "scope": block("scope"),
    }
    figures = analyse(diagram(blocks, "step.out>plant.in plant.out>scope.in")).figures
    assert figures.overshoot_percent == pytest.approx(37.23, abs=0.01)
    found = figures.peak_seconds, figures.rise_seconds, figures.settling_seconds
    assert found == pytest.approx((3.293, 1.321, 11.23), abs=0.005)


def test_weight_decay_has_no_effect_on_a_textbook_plant():
    plain, decayed = (simulate(loop(block("gan-plant"), block("adamw", weight_decay=decay))) for decay in (0, 0.5))
    assert (plain.values == decayed.values).all()
