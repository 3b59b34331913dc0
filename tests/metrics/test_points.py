"""The point judge, with a mixture's modes and without them."""

import subprocess
import sys

import numpy as np
import pytest
from prdc import compute_prdc
from scipy.spatial.distance import cdist

from loopwright.errors import LoopwrightError
from loopwright.metrics.points import PointJudge
from loopwright.metrics.reference import BALL_NEIGHBOURS

ANGLES = np.arange(8) * np.pi / 4
MODES = 2 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SIGMA = 0.05


def ring(count, seed, modes=MODES, sigma=SIGMA):
    noise = np.random.default_rng(seed).normal(0, sigma, (count, 2))
    return (modes[np.arange(count) % len(modes)] + noise).astype(np.float32)


TRAIN, HELD_OUT = ring(4000, 0), ring(2000, 1)


@pytest.fixture(scope="module")
def mixture():
    return PointJudge(TRAIN, HELD_OUT, MODES, SIGMA)


@pytest.fixture(scope="module")
def plain():
    return PointJudge(TRAIN, HELD_OUT)


@pytest.fixture(params=["mixture", "plain"])
def judge(request):
    return request.getfixturevalue(request.param)


def test_real_points_score_well(judge):
    result = judge.assess(HELD_OUT)
    assert result.hallucination == judge.floor < 0.06
    assert result.creativity > 0.95
    assert result.coverage > 0.9
    assert result.frechet_distance < 0.01  # against a total variance of 4
    assert result.near_copies < 0.03


def test_points_between_modes_are_hallucinated(judge):
    result = judge.assess((HELD_OUT + np.roll(HELD_OUT, 1, axis=0)) / 2)
    assert (result.hallucination, result.coverage) == (1, 0)


def test_a_mixture_ends_at_four_sigma(mixture):
    samples = MODES[3] + SIGMA * np.array([[3.99, 0], [0, -4.01], [2.8, 2.8], [2.9, 2.9]])
    assert mixture.assess(samples.astype(np.float32)).hallucinated.tolist() == [False, True, False, True]


@pytest.mark.parametrize(("kept", "creativity"), [(1, 0), (2, 1 / 3), (4, 2 / 3), (8, 1)])
def test_creativity_of_a_mixture_is_the_entropy_over_its_modes(mixture, kept, creativity):
    assert mixture.assess(ring(800, 2, MODES[:kept])).creativity == pytest.approx(creativity)


def test_dropped_modes_lower_creativity_and_coverage(judge):
    whole, quarter = judge.assess(HELD_OUT), judge.assess(ring(2000, 2, MODES[:2]))
    assert quarter.hallucination < 0.06
    assert quarter.creativity < whole.creativity - 0.2
    assert quarter.coverage == pytest.approx(0.25, abs=0.03)


def test_copies_are_caught_even_when_the_training_set_repeats_itself():
    judge = PointJudge(TRAIN[:300].repeat(10, axis=0), HELD_OUT)
    assert judge.assess(TRAIN[:300] + np.float32(1e-5)).near_copies > 0.98
    assert judge.floor < 0.15


def test_nearest_points_come_nearest_first(judge):
    expected = cdist(HELD_OUT[:100], TRAIN).argsort(axis=1)[:, :3]
    np.testing.assert_array_equal(judge.assess(HELD_OUT[:100]).nearest, expected)


def test_flag_is_the_per_sample_part_of_assess(judge):
    samples = ring(64, 3, sigma=3 * SIGMA)
    hallucinated, nearest = judge.flag(samples)
    np.testing.assert_array_equal(hallucinated, judge.assess(samples).hallucinated)
    np.testing.assert_array_equal(nearest, judge.assess(samples).nearest)


def test_precision_and_coverage_agree_with_prdc(plain):
    samples = ring(500, 4, sigma=2 * SIGMA)
    expected = compute_prdc(plain.reference.centres + TRAIN.mean(axis=0, dtype=float), samples, BALL_NEIGHBOURS)
    result = plain.assess(samples)
    assert 1 - result.hallucination == pytest.approx(expected["precision"], abs=1e-3)
    assert result.coverage == pytest.approx(expected["coverage"], abs=1e-3)


def test_a_shift_gives_its_square_as_the_frechet_distance(plain):
    assert plain.assess(HELD_OUT + np.float32([3, 4])).frechet_distance == pytest.approx(25, rel=0.03)


def test_units_and_origin_do_not_matter(plain):
    assert PointJudge(TRAIN * 100 + 1e5, HELD_OUT * 100 + 1e5).floor == pytest.approx(plain.floor, abs=0.005)


def test_wild_points_are_hallucinated_and_leave_the_figures_finite(judge):
    samples = np.float32([MODES[0], [np.nan, 0], [0, np.inf], [3e38, -3e38]])
    result = judge.assess(samples)
    assert result.hallucinated.tolist() == [False, True, True, True]
    assert np.isfinite([result.creativity, result.coverage, result.frechet_distance]).all()


def test_a_nan_is_hallucinated_even_where_the_data_is_dense_at_its_mean():
    blob = np.zeros((1, 2))
    for known in ({}, {"modes": blob, "sigma": SIGMA}):
        judge = PointJudge(ring(500, 0, blob), ring(100, 1, blob), **known)
        result = judge.assess(np.full((3, 2), np.nan, np.float32))
        assert (result.hallucination, result.creativity, result.coverage) == (1, 0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TRAIN[:5], HELD_OUT), "at least 20"),
        ((TRAIN[:, :1], HELD_OUT), "shape"),
        ((TRAIN * np.nan, HELD_OUT), "finite"),
        ((TRAIN * 0, HELD_OUT), "too uniform"),
        ((TRAIN, HELD_OUT, MODES), "sigma"),
    ],
)
def test_unusable_data_is_refused(arguments, message):
    with pytest.raises(LoopwrightError, match=message):
        PointJudge(*arguments)


def test_points_are_judged_without_torch():
    code = "import sys, loopwright.metrics.points; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
