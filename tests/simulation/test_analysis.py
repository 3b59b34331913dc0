import dataclasses

import control
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagrams import OPTIMIZERS, block, diagram, loop
from loopwright.errors import LoopwrightError
from loopwright.simulation.analysis import Stability, analyse
from loopwright.simulation.figures import StepFigures, seconds_worth_showing, step_info
from loopwright.simulation.response import RUNAWAY, simulate
from loopwright.simulation.settings import SimulationSettings

PLANTS = ["one-player-plant", "gan-plant", "cyclegan-plant"]


def alone(denominator, source="step"):
    blocks = {
        "in": block(source),
        "plant": block("transfer-function", denominator=denominator),
        "scope": block("scope"),
    }
    return diagram(blocks, "in.out>plant.in plant.out>scope.in")


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("kind", ["sgd", "sgdm", "pid", "lpf-sgd", "hpf-sgd"])
def test_the_gain_margin_is_where_the_simulation_turns_unstable(plant, kind):
    limit = 2e-4 * analyse(loop(block(plant), block(kind))).margins.gain
    below, above = (loop(block(plant), block(kind, lr=limit * factor)) for factor in (0.9, 1.5))
    long = SimulationSettings(seconds=600)
    assert (simulate(below, long).ran_away, simulate(above, long).ran_away) == (False, True)
    assert analyse(below).stability is Stability.STABLE
    found = analyse(above)
    assert found.verdict.startswith("Unstable, 1.5× above the limit")
    assert found.figures == StepFigures()


def test_a_long_delay_has_the_margin_of_the_continuous_loop():
    blocks = {"plant": block("one-player-plant"), "delay": block("delay", steps=100), "lr": block("gain", gain=2e-4)}
    found = analyse(diagram(blocks, "plant.gradient>delay.in delay.out>lr.in lr.out>plant.update"))
    continuous = control.tf([0.2], [1, 1.4, 1]) * control.tf(*control.pade(1.005, 6))  # the hold adds half a step
    assert found.margins.gain == pytest.approx(control.margin(continuous)[0], rel=1e-3)


@pytest.mark.parametrize("denominator", ["1 0 1", "1 0", "1 0 0"])
def test_a_marginal_loop_gets_no_settling_time(denominator):
    found = analyse(alone(denominator))
    assert found.stability is Stability.MARGINAL
    assert (found.figures.settling_seconds, found.figures.overshoot_percent) == (None, None)


def test_drift_and_ringing():
    assert analyse(alone("4 0")).figures.drift_per_second == pytest.approx(0.25)
    assert analyse(alone("1 0.2 1")).ringing_steps == pytest.approx(200 * np.pi / np.sqrt(0.99))
    assert analyse(alone("1 2 1")).ringing_steps is None


def test_a_slow_loop_is_not_called_settled_where_the_simulation_ends():
    found = analyse(alone("100 1"))
    assert (found.figures.settling_seconds, found.figures.rise_seconds) == (None, None)
    assert found.verdict == "Stable, still moving after 60 s"
    longer = analyse(alone("100 1"), SimulationSettings(seconds=1000))
    assert longer.figures.settling_seconds == pytest.approx(100 * np.log(50), rel=1e-4)


def test_a_sine_has_no_step_figures():
    assert analyse(alone("1 1", "sine")).figures == StepFigures()


def test_nonlinear_loops_are_judged_by_what_they_do():
    def judged(kind, lr):
        return analyse(loop(block("one-player-plant"), block(kind, lr=lr)))

    assert judged("adam", 2e-4).stability is Stability.STABLE
    cycling = judged("adam", 0.1)
    assert (cycling.stability, cycling.figures.settling_seconds) == (Stability.MARGINAL, None)
    assert cycling.caveat == "textbook plant, not your network; linearised"
    assert judged("fuzzy-pid", 2e-3).stability is Stability.UNSTABLE


@given(
    st.sampled_from(PLANTS),
    st.sampled_from(OPTIMIZERS),
    st.just(0.0) | st.integers(-12, 3).map(lambda power: 10.0**power) | st.sampled_from([1e-310, 1e30, 1e300]),
    st.sampled_from(["step", "sine", "square", "noise"]),
)
def test_any_loop_gives_a_bounded_plot_and_honest_figures(plant, kind, lr, source):
    wired, settings = loop(block(plant), block(kind, lr=lr)), SimulationSettings(source=source, disturbance=1)
    response, found = simulate(wired, settings), analyse(wired, settings)
    assert (np.abs(response.values) <= RUNAWAY).all()
    assert all(figure is None or np.isfinite(figure) for figure in dataclasses.astuple(found.figures))
    assert found.verdict.startswith(found.stability.capitalize())
    if found.figures.settling_seconds is not None:
        step = simulate(wired)
        late = step.values[step.times > found.figures.settling_seconds]
        assert np.ptp(late) <= 0.042 * abs(late[-1])


@given(st.floats(0.15, 2), st.floats(1, 10), st.sampled_from([-3.0, 0.5]))
def test_step_figures_match_python_control(damping, frequency, gain):
    times = np.arange(0, 60, 0.002)
    system = control.tf([gain * frequency**2], [1, 2 * damping * frequency, frequency**2])
    poles, final = system.poles(), gain
    if abs(poles[0] - poles[1]) < 1e-3:
        return
    values = (
        gain * (1 - (poles[1] * np.exp(poles[0] * times) - poles[0] * np.exp(poles[1] * times)) / (poles[1] - poles[0]))
    ).real
    ours, theirs = step_info(times, values, final), control.step_info(values, times, final_output=final)
    assert ours.overshoot_percent == pytest.approx(theirs["Overshoot"], abs=0.011)
    assert (ours.rise_seconds, ours.settling_seconds) == pytest.approx(
        (theirs["RiseTime"], theirs["SettlingTime"]), abs=0.003
    )


@pytest.mark.parametrize(("denominator", "seconds"), [("0.02 1", 0.2), ("1 1", 10), ("1 0 1", 59.99)])
def test_the_time_axis_fits_the_transient(denominator, seconds):
    response = simulate(alone(denominator))
    assert seconds_worth_showing(response.times, response.values) == pytest.approx(seconds)


def test_an_empty_diagram_says_what_to_add():
    with pytest.raises(LoopwrightError, match="nothing to simulate"):
        simulate(diagram({"adam": block("adam")}, ""))
