import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from diagrams import block, diagram
from loopwright.diagram.block import catalogue
from loopwright.diagram.compiler import compile_block
from loopwright.diagram.parameters import describe, format_value
from loopwright.errors import LoopwrightError
from loopwright.simulation.response import run, simulate

X = np.random.default_rng(0).standard_normal(300)


def through(one, x=X):
    return run(compile_block(one), len(x), {"gradient": x}).values


def emitted(source):
    return simulate(diagram({"source": source, "scope": block("scope")}, "source.out>scope.in"))


@pytest.mark.parametrize(
    ("one", "b", "a"),
    [
        (block("gain", gain=-3), [-3], [1]),
        (block("momentum", momentum=0.8), [1], [1, -0.8]),
        (block("momentum", momentum=1), [1], [1, -1]),
        (block("momentum", momentum=0.8, form="mean"), [0.2], [1, -0.8]),
        (block("derivative"), [1, -1], [1]),
        (block("delay", steps=3), [0, 0, 0, 1], [1]),
        (block("filter", order=5, cutoff=0.2), *signal.butter(5, 0.2)),
        (block("filter", band="high-pass", order=3, cutoff=0.7), *signal.butter(3, 0.7, "high")),
        (block("transfer-function", variable="z", numerator="1 2", denominator="2 0 0.5"), [0, 1, 2], [2, 0, 0.5]),
        (block("lpf-sgd", lr=1), *signal.butter(2, 0.5)),
        (block("hpf-sgd", lr=1), *signal.butter(2, 0.5, "high")),
    ],
)
def test_linear_blocks_match_lfilter(one, b, a):
    np.testing.assert_allclose(through(one), signal.lfilter(b, a, X), atol=1e-10)


@given(st.lists(st.floats(0.1, 30), min_size=1, max_size=4), st.lists(st.floats(0.1, 5), min_size=1, max_size=5))
def test_a_transfer_function_in_s_is_its_zero_order_hold(rates, numerator):
    numerator, denominator = numerator[: len(rates) + 1], 3 * np.poly(-np.array(rates))
    expected = signal.lsim((numerator, denominator), X, 0.01 * np.arange(len(X)), interp=False)[1]
    found = through(block("transfer-function", numerator=numerator, denominator=denominator))
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"numerator": "1 0 0"}, "degree"),
        ({"denominator": "0 0"}, "cannot be zero"),
        ({"denominator": "1e-300 -1"}, "too far apart"),
        ({"numerator": "one"}, "valid number"),
    ],
)
def test_impossible_transfer_functions_are_refused(params, cause):
    with pytest.raises(LoopwrightError, match=cause):
        block("transfer-function").changed(**params)


def test_an_unbiased_mean_of_a_constant_is_that_constant():
    np.testing.assert_allclose(through(block("momentum", form="unbiased mean"), np.full(50, 3.0)), 3)


def test_rms_normalise_is_rmsprop():
    weight, steps = torch.zeros(1, dtype=torch.float64), []
    reference = torch.optim.RMSprop([weight], lr=1, alpha=0.95)
    for gradient in X:
        weight.zero_().grad = torch.tensor([gradient])
        reference.step()
        steps.append(-weight.item())
    np.testing.assert_allclose(through(block("rms-normalise", decay=0.95, unbiased=False)), steps)


@pytest.mark.parametrize("by", ["value", "norm"])
def test_clip(by):
    np.testing.assert_allclose(through(block("clip", limit=0.5, by=by)), X.clip(-0.5, 0.5))


def test_noise_has_its_deviation():
    noise = through(block("noise", deviation=0.3), np.ones(20_000)) - 1
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.3), abs=0.01)


@pytest.mark.parametrize(
    ("shape", "scheduler"),
    [
        ("cosine", lambda sgd: torch.optim.lr_scheduler.CosineAnnealingLR(sgd, 50, 0.2)),
        ("linear", lambda sgd: torch.optim.lr_scheduler.LinearLR(sgd, 1, 0.2, 50)),
        ("exponential", lambda sgd: torch.optim.lr_scheduler.ExponentialLR(sgd, 0.2 ** (1 / 50))),
        ("step", lambda sgd: torch.optim.lr_scheduler.StepLR(sgd, 50, 0.2)),
    ],
)
def test_schedules_follow_torch(shape, scheduler):
    sgd, rates = torch.optim.SGD([torch.zeros(1)], lr=1), []
    reference = scheduler(sgd)
    for _ in range(51):
        rates += reference.get_last_lr()
        sgd.step()
        reference.step()
    factors = through(block("schedule", shape=shape, warmup=4, length=50, final=0.2), np.ones(60))
    np.testing.assert_allclose(factors, [0.25, 0.5, 0.75, 1, *rates, *[0.2] * 5])


def test_sources():
    times = emitted(block("step")).times
    assert (emitted(block("step", amplitude=2)).values == 2).all()
    np.testing.assert_allclose(emitted(block("sine")).values, np.sin(2 * np.pi * times / 10), atol=1e-12)
    assert emitted(block("square")).values.tolist() == ([1] * 500 + [0] * 500) * 6
    levels = emitted(block("uniform-noise")).values.reshape(-1, 10)
    assert (levels == levels[:, :1]).all()
    assert levels.std() == pytest.approx(3**-0.5, rel=0.1)
    assert np.abs(levels).max() <= 1


def test_noise_levels_do_not_depend_on_where_a_run_starts():
    source = block("uniform-noise")
    assert source.shape(np.array([137.0]))[0] == source.shape(np.arange(200.0))[137]


@pytest.mark.parametrize("kind", sorted(catalogue()))
def test_every_block_explains_itself_and_takes_its_whole_sliders(kind):
    one = block(kind)
    assert one.purpose()
    for parameter in describe(type(one)):
        assert parameter.meaning
        if parameter.value_type in (int, float):
            assert parameter.slider, f"{parameter.name} has no slider"
            assert one.changed(**{parameter.name: format_value(parameter.default)}) == one
            for end in parameter.slider:
                assert getattr(one.changed(**{parameter.name: end}), parameter.name) == end
