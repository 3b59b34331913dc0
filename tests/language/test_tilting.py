import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from loopwright.errors import LoopwrightError
from loopwright.metrics import creativity, hallucination, tilt
from loopwright.metrics.tilting import wright_omega
from loopwright.metrics.tradeoff import objective

P = np.log([0.7, 0.2, 0.07, 0.03])
TABLE = [
    (0.1, (0.671873, 0.210761, 0.080311, 0.037055), 0.002271, 0.663637, -0.064320),
    (0.5, (0.506702, 0.238602, 0.145461, 0.109236), 0.100946, 0.871878, -0.385466),
    (0.9, (0.307186, 0.245204, 0.226784, 0.220827), 0.393614, 0.993491, -0.854780),
]
alphas = st.floats(0, 1)


def logits(bound):
    return st.lists(st.floats(-bound, bound), min_size=2, max_size=12).map(np.array)


@pytest.mark.parametrize("kind", [np.asarray, torch.tensor])
@pytest.mark.parametrize(("alpha", "q", "h", "c", "j"), TABLE)
def test_reference_table(kind, alpha, q, h, c, j):
    p = kind(P)
    tilted = tilt(p, alpha)
    assert type(tilted) is type(p)
    assert np.exp(tilted.tolist()) == pytest.approx(q, abs=1e-6)
    found = float(hallucination(p, tilted)), float(creativity(tilted))
    assert (*found, objective(*found, alpha)) == pytest.approx((h, c, j), abs=1e-6)


@given(logits(4), st.floats(0.02, 0.98))
def test_tilt_agrees_with_a_general_minimiser(x, alpha):
    def j(free):
        q = special.softmax(free)
        kl, entropy = special.rel_entr(special.softmax(x), q).sum(), special.entr(q).sum()
        return (1 - alpha) * kl - alpha * entropy / np.log(len(x))

    found = optimize.minimize(j, x, options={"gtol": 1e-7})
    assert j(tilt(x, alpha)) <= found.fun + 1e-12
    assert np.exp(tilt(x, alpha)) == pytest.approx(special.softmax(found.x), abs=2e-4)


@given(logits(1000), alphas, alphas)
def test_creativity_and_kl_never_fall_as_alpha_rises(x, one, other):
    low, high = tilt(x, min(one, other)), tilt(x, max(one, other))
    assert np.exp(high).sum() == pytest.approx(1)
    assert 0 <= creativity(low) <= creativity(high) + 1e-8 <= 1 + 1e-8
    assert 0 <= hallucination(x, low) <= hallucination(x, high) + 1e-8


@pytest.mark.parametrize("alpha", [1e-6, 0.05, 0.5, 0.99])
@pytest.mark.parametrize("spread", [0, 3, 30])
def test_a_large_vocabulary_matches_the_closed_form(alpha, spread):
    x = special.log_softmax(spread * np.random.default_rng(0).standard_normal(5000))
    log_ap = np.log((1 - alpha) * np.log(len(x)) / alpha) + x

    def log_q(c):
        return log_ap - np.log(special.wrightomega(log_ap + c))

    c = optimize.brentq(lambda c: special.logsumexp(log_q(c)), 0, 1e8)
    assert np.abs(tilt(x, alpha) - log_q(c)).max() < 1e-4


def test_wright_omega_matches_scipy():
    z = np.concatenate([np.linspace(-39, 60, 2000), np.geomspace(60, 1e100, 50)])
    assert wright_omega(z) == pytest.approx(special.wrightomega(z), rel=1e-12)


@pytest.mark.parametrize("size", [6, 3000])
def test_the_ends_masks_and_padding(size):
    x = np.random.default_rng(0).standard_normal((3, size))
    x[0, 4:] = x[1] = x[2, 1:] = -np.inf
    assert tilt(x, 0)[0, :4] == pytest.approx(special.log_softmax(x[0, :4]))
    assert np.exp(tilt(x, 1)[0, :4]) == pytest.approx(0.25)
    assert tilt(x, 0.5)[0, :4] == pytest.approx(tilt(x[0, :4], 0.5), abs=1e-5)
    for alpha in (0, 0.5, 1):
        tilted = tilt(x, alpha)
        assert (np.isneginf(tilted) == np.isneginf(x)).all()
        assert tilted[2, 0] == pytest.approx(0)
    assert creativity(tilt(x, 1)) == pytest.approx(0.5)  # a uniform row and a certain one; padding does not count
    assert hallucination(x, x) == 0


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("size", [50, 5000])
def test_half_precision_gives_the_figures_of_its_values(dtype, size):
    half = (8 * torch.randn(2, size, generator=torch.Generator().manual_seed(0))).to(dtype)
    half[0, 0], half[0, 1] = -torch.inf, torch.finfo(dtype).min
    exact = half.double().numpy()
    assert tilt(half, 0.3).numpy() == pytest.approx(tilt(exact, 0.3), abs=1e-5)
    assert float(creativity(half)) == pytest.approx(creativity(exact), abs=1e-5)
    assert float(hallucination(half, tilt(half, 0.3))) == pytest.approx(
        hallucination(exact, tilt(exact, 0.3)), abs=1e-5
    )


@pytest.mark.parametrize("kind", [np.asarray, torch.tensor])
def test_a_mask_leaves_positions_out_whatever_they_hold(kind):
    true, model = np.random.default_rng(0).standard_normal((2, 1, 3, 5))
    model[0, 2] = np.nan
    expected = stats.entropy(special.softmax(true[0, :2], 1), special.softmax(model[0, :2], 1), axis=1).mean()
    assert float(hallucination(true, kind(model), kind([[1, 1, 0]]))) == pytest.approx(expected)
    assert float(creativity(kind(model), [[True, True, False]])) == pytest.approx(creativity(model[0, :2]))


def test_masking_a_true_token_costs_infinity_and_other_masks_keep_gradients_finite():
    assert hallucination([0, 0], [0, -np.inf]) == np.inf
    model = torch.tensor([1.0, 0.0, -np.inf], requires_grad=True)
    hallucination([0, 0, -np.inf], model).backward()
    assert model.grad.tolist() == pytest.approx([special.expit(1) - 0.5, 0.5 - special.expit(1), 0], abs=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tilt(P, 1.5), "between 0 and 1"),
        (lambda: tilt([0, np.nan], 0.5), "NaN"),
        (lambda: hallucination(P, P[:3]), "same tokenizer"),
        (lambda: creativity([[-np.inf, -np.inf]]), "every position is padding"),
        (lambda: creativity([P], mask=[1, 1]), "mask needs the shape"),
        (lambda: creativity([]), "last axis"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(LoopwrightError, match=cause):
        call()
