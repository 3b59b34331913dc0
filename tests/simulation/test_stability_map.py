import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from diagrams import block, diagram, loop, measured
from loopwright.project.project import Project
from loopwright.simulation.analysis import Stability, stability_of
from loopwright.simulation.axes import Axis, axes_of
from loopwright.simulation.design import Design
from loopwright.simulation.stability_map import VERDICTS, growth_rates, stability_map

STABLE, UNSTABLE = (VERDICTS.index(one) for one in (Stability.STABLE, Stability.UNSTABLE))


class Mapped:
    def __init__(self, wired, x, y, side, plant=None):
        self.project, self.plant, self.solved = Project(diagram=wired), plant, 0
        offered = {axis.keys: axis for axis in axes_of(dict(self.project.sections()))}
        self.axes = [offered[tuple(one.split())] if isinstance(one, str) else one for one in (x, y)]
        self.xs, self.ys = (axis.centres(side).tolist() for axis in self.axes)
        self.stages = [one for one in stability_map(self.design_at, *self.axes, side) if one]
        self.map = self.stages[-1]

    def design_at(self, *values):
        self.solved += 1
        named = {key: value for axis, value in zip(self.axes, values, strict=True) for key in axis.keys}
        return Design(self.project.with_values(named).diagram, self.project.simulation, self.plant)

    def one_by_one(self):
        return np.array([[VERDICTS.index(stability_of(self.design_at(x, y))) for y in self.ys] for x in self.xs])


def test_every_cell_of_a_linear_loop_has_the_roots_of_its_characteristic_polynomial():
    mapped = Mapped(loop(block("one-player-plant"), block("sgdm")), "model.lr", "model.momentum", 100)
    (top,), bottom, _ = signal.cont2discrete(([0.2], [1, 1.4, 1]), 0.01)
    radii = np.array(
        [
            [abs(np.roots(np.convolve([1, -mu], bottom) + lr / 2e-4 * np.append(top, 0))).max() for mu in mapped.ys]
            for lr in mapped.xs
        ]
    )
    assert (len(mapped.stages), mapped.map.done) == (1, 1)
    assert mapped.solved < 30
    assert 0.1 < (radii > 1).mean() < 0.9
    np.testing.assert_array_equal(mapped.map.verdicts, np.where(radii > 1, UNSTABLE, STABLE))
    np.testing.assert_allclose(mapped.map.growths, np.log(radii), rtol=0.1, atol=1e-6)


@pytest.mark.parametrize(
    ("plant", "optimizer", "x", "y"),
    [
        ("one-player-plant", block("pid", lr=2e-3), "plant.frequency", "plant.damping"),
        ("gan-plant", block("pid", integral_momentum=1), "generator.lr", "discriminator.lr"),
        ("cyclegan-plant", block("lpf-sgd"), "generator.lr discriminator.lr", "plant.pole"),
    ],
)
def test_the_short_cut_agrees_with_judging_each_cell(plant, optimizer, x, y):
    mapped = Mapped(loop(block(plant), optimizer), x, y, 9)
    assert len(np.unique(mapped.map.verdicts)) > 1
    np.testing.assert_array_equal(mapped.map.verdicts, mapped.one_by_one())


def test_a_nonlinear_loop_is_refined_along_its_borders():
    mapped = Mapped(loop(block("one-player-plant"), block("fuzzy-pid")), "model.lr", "model.kd", 13)
    shares = [stage.done for stage in mapped.stages]
    assert len(shares) > 3
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
    assert mapped.solved < 0.8 * 13**2
    assert (mapped.map.verdicts == mapped.one_by_one()).mean() > 0.98


def test_a_measured_plant_is_mapped_by_its_limit():
    wired, plant = loop(block("one-player-plant"), block("sgdm")), measured(np.diag([1, 100]))
    mapped = Mapped(wired, "model.lr", "model.momentum", 16, plant)
    room = 2 * (1 + np.array(mapped.ys)) / (100 * np.array(mapped.xs)[:, None])  # heavy ball: lr·λ < 2(1 + μ)
    np.testing.assert_array_equal(mapped.map.verdicts, (room < 1.5).astype(int) + (room < 1))


def test_whole_numbers_are_mapped():
    blocks = {"plant": block("one-player-plant"), "delay": block("delay"), "lr": block("gain", gain=2e-4)}
    wired = diagram(blocks, "plant.gradient>delay.in delay.out>lr.in lr.out>plant.update")
    axes = Axis("steps", ("delay.steps",), 1, 20, whole=True), Axis("gain", ("lr.gain",), 1e-3, 1, log=True)
    mapped = Mapped(wired, *axes, 10)
    np.testing.assert_array_equal(mapped.map.verdicts, mapped.one_by_one())
    assert (mapped.map.verdicts[0] == STABLE).sum() > (mapped.map.verdicts[-1] == STABLE).sum()


def test_values_that_a_block_refuses_have_no_verdict():
    beyond = Axis("μ", ("model.momentum",), 0, 2)
    found = Mapped(loop(block("one-player-plant"), block("sgdm")), "model.lr", beyond, 8).map
    assert (found.at(-5, 0.2)[0], found.at(-5, 1.5)[0], found.at(99, -99)[0]) == ("stable", None, "unstable")


@given(st.integers(0, 1000), st.integers(1, 9), st.sampled_from([1e-310, 0.3, 0.9999, 1.0001, 5, 1e300]))
def test_growth_rates_are_those_of_the_eigenvalues(seed, order, radius):
    matrix = np.random.default_rng(seed).normal(size=(1, order, order))
    (found,) = growth_rates(matrix / np.abs(np.linalg.eigvals(matrix)).max() * radius)
    assert np.clip(found, -99, 99) == pytest.approx(np.clip(np.log(radius), -99, 99), rel=0.1)


def test_axes_hold_a_typed_value_and_round_a_click():
    project = Project(diagram=loop(block("gan-plant"), block("sgd", lr=50)))
    axes = {axis.name: axis for axis in axes_of(dict(project.sections()))}
    both = axes["Learning rate (all)"]
    assert (both.keys, both.low, both.high) == (("generator.lr", "discriminator.lr"), 1e-6, 50)
    assert [both.value(place) for place in (-99, np.log10(0.00123456), 99)] == [1e-6, 0.001235, 50]
