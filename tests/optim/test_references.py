"""Each optimizer against an independent statement of it."""

import functools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from diagrams import OPTIMIZERS, block
from loopwright import optim
from loopwright.diagram.compiler import compile_block
from loopwright.optim.update import apply_update
from loopwright.simulation.response import run

GRADIENTS = np.random.default_rng(0).standard_normal((60, 300)) * np.geomspace(1e-6, 10, 300)


def path(make, gradients=GRADIENTS, dtype=torch.float64):
    weights = torch.linspace(-1, 1, gradients.shape[1], dtype=dtype).requires_grad_()
    optimizer, visited = make([weights]), [weights.detach().clone()]
    for gradient in gradients:
        weights.grad = torch.tensor(gradient, dtype=dtype)
        optimizer.step()
        visited.append(weights.detach().clone())
    return torch.stack(visited).numpy()


def updates(make, gradients=GRADIENTS):
    return -np.diff(path(make, gradients), axis=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("decay", [0, 0.1])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9}),
        ("SGD", {"momentum": 0.9, "nesterov": True}),
        *((name, {}) for name in ("Adam", "AdamW", "RAdam", "NAdam")),
        *((name, {"betas": (0.5, 0.9), "eps": 1e-3}) for name in ("Adam", "AdamW", "RAdam", "NAdam")),
        *((name, {"betas": (0.0, 0.0)}) for name in ("Adam", "RAdam", "NAdam")),
        ("NAdam", {"momentum_decay": 0.5}),
    ],
)
def test_torch_optim_step_for_step(name, options, decay, dtype):
    ours, theirs = (
        path(functools.partial(getattr(module, name), lr=0.01, weight_decay=decay, **options), dtype=dtype)
        for module in (optim, torch.optim)
    )
    # torch keeps NAdam's product of momenta in float32, whatever the weights are.
    tolerance = 1e-5 if dtype is torch.float32 else 1e-8 if name == "NAdam" else 1e-12
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", ["Adam", "AdamW", "RAdam", "NAdam"])
def test_the_adams_have_torchs_defaults_and_stay_with_it_for_long(name):
    gradients = np.random.default_rng(1).standard_normal((700, 2))
    np.testing.assert_allclose(
        path(getattr(optim, name), gradients), path(getattr(torch.optim, name), gradients), atol=1e-8
    )


@given(st.floats(0, 0.99), st.floats(0, 1), *[st.floats(0, 100)] * 3)
def test_pid_follows_its_recurrence(momentum, integral_momentum, kp, ki, kd):
    gradients = GRADIENTS[:15, -4:]
    integral = derivative = previous = 0
    expected = []
    for gradient in gradients:
        integral = integral_momentum * integral + gradient
        derivative = momentum * derivative + (1 - momentum) * (gradient - previous)
        previous = gradient
        expected.append(0.01 * (kp * gradient + ki * integral + kd * derivative))
    found = updates(lambda p: optim.PID(p, 0.01, momentum, kp, ki, kd, integral_momentum=integral_momentum), gradients)
    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize(
    ("make", "b", "a"),
    [
        (lambda p: optim.FilteredSGD(p, 1), *signal.butter(2, 0.5)),
        (lambda p: optim.LowPassSGD(p, 1, cutoff=0.3, order=3), *signal.butter(3, 0.3)),
        (lambda p: optim.HighPassSGD(p, 1), *signal.butter(2, 0.5, "high")),
        (lambda p: optim.FilteredSGD(p, 1, *signal.cheby1(4, 1, 0.4)), *signal.cheby1(4, 1, 0.4)),
        (lambda p: optim.FilteredSGD(p, 1, b=[0, 1, 2, 3], a=[2]), [0, 1, 2, 3], [2]),
        (lambda p: optim.FilteredSGD(p, 1, a=[4, -1, 0.5]), [1], [4, -1, 0.5]),
        (lambda p: optim.SGDM(p, 1), [1], [1, -0.9]),
    ],
)
def test_filters_match_lfilter(make, b, a):
    np.testing.assert_allclose(updates(make), signal.lfilter(b, a, GRADIENTS, axis=0), atol=1e-10)


def test_fuzzy_pid_without_span_is_pid():
    assert (path(lambda p: optim.FuzzyPID(p, 0.01, span=0)) == path(lambda p: optim.PID(p, 0.01))).all()


def test_fuzzy_pid_ignores_the_sign_and_the_scale_of_a_weight():
    plain = updates(lambda p: optim.FuzzyPID(p, 0.01))
    np.testing.assert_allclose(
        updates(lambda p: optim.FuzzyPID(p, 0.01), -100 * GRADIENTS), -100 * plain, rtol=1e-6, atol=1e-10
    )
    assert not np.allclose(plain, updates(lambda p: optim.PID(p, 0.01)), rtol=0.05)


@pytest.mark.parametrize("size", [0, 1e-45, 1e-30, 1e-15, 1, 1e15])
def test_fuzzy_pid_stays_finite(size):
    gradients = np.sign(GRADIENTS) * size * (np.arange(60) % 20 > 5)[:, None]
    assert np.isfinite(path(lambda p: optim.FuzzyPID(p, 0.01), gradients, torch.float32)).all()


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_the_simulator_and_the_trainer_take_the_same_steps(kind):
    program, series = compile_block(block(kind, lr=0.1, weight_decay=0)), GRADIENTS[:, -1]
    weight, state, visited = torch.zeros(1, dtype=torch.float64), {}, []
    for gradient in series:
        apply_update(program, [(weight, torch.tensor([gradient]), state)])
        visited.append(weight.item())
    np.testing.assert_allclose(visited, -run(program, len(series), {"gradient": series}).values.cumsum(), atol=1e-12)
