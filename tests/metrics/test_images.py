"""The image judge orders known cases correctly, and agrees with independent implementations."""

import numpy as np
import pytest
from prdc import compute_prdc
from scipy import linalg
from scipy.spatial.distance import cdist

from loopwright.errors import LoopwrightError
from loopwright.metrics.encoder import CONTENT_DIMENSIONS
from loopwright.metrics.images import ImageJudge
from loopwright.metrics.reference import BALL_NEIGHBOURS, MAX_BALLS
from metrics import image_cases
from metrics.image_cases import as_samples, harmless, spoilt, unseen


class Trial:
    def __init__(self, train, held_out):
        self.judge = ImageJudge(train, held_out)
        self.train, self.real = as_samples(train), as_samples(held_out)
        self.baseline = self.judge.assess(self.real)

    def hallucination(self, cases):
        return {name: self.judge.assess(samples).hallucination for name, samples in cases.items()}


@pytest.fixture(scope="module")
def digits():
    return Trial(*image_cases.digits())


@pytest.fixture(scope="module")
def colour_shapes():
    return Trial(*image_cases.colour_shapes())


@pytest.fixture(scope="module")
def photo_patches():
    return Trial(*image_cases.photo_patches())


@pytest.fixture(params=["digits", "colour_shapes", "photo_patches"])
def trial(request):
    return request.getfixturevalue(request.param)


def test_real_images_set_a_low_floor_and_score_well(trial):
    assert 0 < trial.judge.floor < 0.1
    assert trial.baseline.hallucination == pytest.approx(trial.judge.floor, abs=0.005)
    assert trial.baseline.creativity > 0.9
    assert trial.baseline.coverage > 0.7
    assert trial.baseline.near_copies < 0.03


def test_changes_too_faint_to_see_stay_at_the_floor(trial):
    for name, share in trial.hallucination(harmless(trial.real)).items():
        assert share < trial.judge.floor + 0.03, name


# Many photo patches are plain sky, which blur or a blend leaves as it was.
@pytest.mark.parametrize(("data", "least"), [("digits", 0.9), ("colour_shapes", 0.6), ("photo_patches", 0.35)])
def test_blends_blur_black_and_noise_are_hallucinated(request, data, least):
    trial = request.getfixturevalue(data)
    shares = trial.hallucination(spoilt(trial.real))
    assert min(shares.values()) > least, shares
    assert min(shares["black"], shares["noise"]) > 0.99


@pytest.mark.parametrize(
    ("data", "least", "hard"),
    [
        ("digits", 0.7, set()),
        ("colour_shapes", 0.6, {"two overlaid"}),
        ("photo_patches", 0.3, {"two overlaid", "quadrants swapped", "interlaced"}),
    ],
)
def test_corruptions_that_the_encoder_never_saw_are_hallucinated(request, data, least, hard):
    trial = request.getfixturevalue(data)
    for name, share in trial.hallucination(unseen(trial.real)).items():
        assert share > (trial.judge.floor if name in hard else least), name


def test_every_fault_raises_the_frechet_distance(trial):
    for name, samples in (spoilt(trial.real) | unseen(trial.real)).items():
        assert trial.judge.assess(samples).frechet_distance > 2 * trial.baseline.frechet_distance, name


def test_hallucination_grows_with_the_strength_of_a_blend(digits):
    other = np.roll(digits.real, 1, axis=0)
    blends = {weight: (1 - weight) * digits.real + weight * other for weight in (0.02, 0.15, 0.25, 0.5)}
    shares = list(digits.hallucination(blends).values())
    assert np.all(np.diff(shares) > 0.03), shares


def test_one_image_repeated_is_real_but_not_creative(trial):
    ordinary = trial.real[~trial.baseline.hallucinated][:1]
    collapsed = trial.judge.assess(ordinary.repeat(len(trial.real), axis=0))
    assert collapsed.hallucination == 0
    assert collapsed.creativity == 0
    assert collapsed.coverage < 0.05
    assert collapsed.frechet_distance > 10 * trial.baseline.frechet_distance


def test_creativity_and_coverage_grow_with_the_number_of_digit_classes(digits):
    labels = image_cases.digit_labels()[1]
    results = [digits.judge.assess(digits.real[labels < classes][:90]) for classes in (1, 3, 10)]
    assert results[0].creativity + 0.1 < results[1].creativity < results[2].creativity - 0.05
    assert results[0].coverage < results[2].coverage
    assert results[0].frechet_distance > results[1].frechet_distance > results[2].frechet_distance


def test_the_nearest_real_image_shows_the_same_digit(digits):
    train_labels, labels = image_cases.digit_labels()
    assert np.mean(train_labels[digits.baseline.nearest[:, 0]] == labels) > 0.9


def test_nearest_images_come_nearest_first(digits):
    samples, train = (
        digits.judge.features(images)[:, :CONTENT_DIMENSIONS] for images in (digits.real[:50], digits.train)
    )
    distances = cdist(samples, train)
    found = np.take_along_axis(distances, digits.baseline.nearest[:50], axis=1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :3], atol=1e-4)


def test_copies_of_the_training_set_are_caught(trial):
    assert trial.judge.assess(trial.train[:300]).near_copies > 0.98
    assert trial.judge.assess(harmless(trial.train[:300])["faint noise"]).near_copies > 0.6


def test_precision_and_coverage_agree_with_prdc(trial):
    samples = np.concatenate([trial.real[:200], spoilt(trial.real[200:400])["blend of two"]])
    expected = compute_prdc(trial.judge.reference.centres, trial.judge.features(samples), BALL_NEIGHBOURS)
    assessment = trial.judge.assess(samples)
    assert 1 - assessment.hallucination == pytest.approx(expected["precision"], abs=0.003)
    assert assessment.coverage == pytest.approx(expected["coverage"], abs=0.003)


def test_frechet_distance_agrees_with_scipy(digits):
    samples = unseen(digits.real)["two overlaid"]
    real = digits.judge.features(digits.train[digits.judge.reference.indices[:MAX_BALLS]]).astype(float)
    fake = digits.judge.features(samples).astype(float)
    first, second = np.cov(real.T), np.cov(fake.T)
    expected = np.sum((real.mean(axis=0) - fake.mean(axis=0)) ** 2)
    expected += np.trace(first + second - 2 * linalg.sqrtm(first @ second).real)
    assert digits.judge.assess(samples).frechet_distance == pytest.approx(expected, rel=1e-4)


def test_flag_is_the_per_sample_part_of_assess(digits):
    samples = np.concatenate([digits.real[:32], -digits.real[:32]])
    hallucinated, nearest = digits.judge.flag(samples)
    assessment = digits.judge.assess(samples)
    np.testing.assert_array_equal(hallucinated, assessment.hallucinated)
    np.testing.assert_array_equal(nearest, assessment.nearest)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -3.0, 1e30])
def test_one_impossible_pixel_makes_a_sample_hallucinated(digits, value):
    samples = digits.real[~digits.baseline.hallucinated][:4].copy()
    samples[1, 0, 0, 0] = value
    given = samples.copy()
    assert digits.judge.assess(samples).hallucinated.tolist() == [False, True, False, False]
    assert digits.judge.flag(samples)[0].tolist() == [False, True, False, False]
    np.testing.assert_array_equal(samples, given)


@pytest.mark.parametrize("count", [1, 5])
def test_figures_stay_finite_when_every_sample_is_nan(digits, count):
    result = digits.judge.assess(np.full((count, 1, 28, 28), np.nan, np.float32))
    assert (result.hallucination, result.creativity, result.coverage, result.near_copies) == (1, 0, 0, 0)
    assert np.isfinite(result.frechet_distance)


@pytest.mark.parametrize(("shape", "message"), [((4, 3, 28, 28), "shape"), ((0, 1, 28, 28), "no samples")])
def test_unusable_samples_are_refused(digits, shape, message):
    with pytest.raises(LoopwrightError, match=message):
        digits.judge.assess(np.zeros(shape, np.float32))
