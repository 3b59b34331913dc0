"""Building an image judge: its cache, its seeding, and the data that it takes."""

import numpy as np
import pytest
import torch

from loopwright.data.starter import starter_digits
from loopwright.errors import LoopwrightError
from loopwright.metrics import encoder, images
from loopwright.metrics.images import ImageJudge
from metrics.image_cases import as_samples, colour_shapes

TRAIN, HELD_OUT = colour_shapes(count=60, side=8)


class CancelledError(Exception):
    pass


def cancel(fraction):
    raise CancelledError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and brief training: these tests are not about the encoder's quality."""
    monkeypatch.setenv("LOOPWRIGHT_HOME", str(tmp_path))
    monkeypatch.setattr(encoder, "STEPS", 24)
    return tmp_path / "judges"


def figures(judge):
    result = judge.assess(as_samples(HELD_OUT))
    return judge.floor, {name: np.asarray(value).tolist() for name, value in vars(result).items()}


def test_a_second_judge_loads_the_first_without_training():
    fractions = []
    first = ImageJudge(TRAIN, HELD_OUT, fractions.append)
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    loaded, trained = figures(ImageJudge(TRAIN, HELD_OUT, cancel)), figures(first)
    assert loaded[1].pop("frechet_distance") == pytest.approx(trained[1].pop("frechet_distance"))
    assert loaded == trained


def test_one_changed_pixel_or_a_new_method_misses_the_cache(monkeypatch):
    ImageJudge(TRAIN, HELD_OUT)
    changed = TRAIN.copy()
    changed[7, 0, 0, 0] ^= 1
    with pytest.raises(CancelledError):
        ImageJudge(changed, HELD_OUT, cancel)
    monkeypatch.setattr(images, "METHOD_VERSION", images.METHOD_VERSION + 1)
    with pytest.raises(CancelledError):
        ImageJudge(TRAIN, HELD_OUT, cancel)


def test_the_judge_of_the_starter_digits_comes_ready_made(cache):
    digits = starter_digits()
    judge = ImageJudge(digits.train, digits.held_out, cancel)
    real = as_samples(digits.held_out)
    # Its weights still suit the encoder's code, or real digits would no longer score what they did.
    assert judge.assess(real).hallucination == pytest.approx(judge.floor, abs=0.003)
    assert judge.assess((real[:200] + real[200:400]) / 2).hallucination > 0.9


def test_cancelling_leaves_no_file(cache):
    with pytest.raises(CancelledError):
        ImageJudge(TRAIN, HELD_OUT, lambda fraction: fraction > 0.5 and cancel(fraction))
    assert list(cache.iterdir()) == []


def test_a_damaged_cache_is_made_again_the_same_whatever_the_global_seed(cache):
    torch.manual_seed(1)
    ImageJudge(TRAIN, HELD_OUT)
    (path,) = cache.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    torch.manual_seed(2)
    with torch.no_grad():
        ImageJudge(TRAIN, HELD_OUT)
    assert path.read_bytes() == whole


def test_the_global_random_state_is_left_alone():
    state = torch.get_rng_state()
    for _ in ("trained", "loaded"):
        figures(ImageJudge(TRAIN, HELD_OUT))
        assert torch.equal(torch.get_rng_state(), state)


def test_only_a_bounded_part_of_a_huge_data_set_is_read(monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 200 * TRAIN[0].nbytes)

    class Huge:
        shape, ndim, dtype, read = (10**9, *TRAIN.shape[1:]), 4, TRAIN.dtype, 0

        def __len__(self):
            return self.shape[0]

        def __getitem__(self, indices):
            self.read += np.size(indices)
            return TRAIN[indices % len(TRAIN)]

    train = Huge()
    nearest = ImageJudge(train, HELD_OUT).flag(as_samples(TRAIN))[1][:, 0]
    assert train.read <= 201
    assert np.mean(nearest % len(TRAIN) == np.arange(len(TRAIN))) > 0.9


@pytest.mark.parametrize(("channels", "height", "width"), [(1, 27, 50), (3, 128, 128)])
def test_a_read_only_memory_map_of_any_size_works(tmp_path, channels, height, width):
    train, held_out = (part[:, :channels, :height, :width] for part in colour_shapes(count=60, side=width))
    np.save(tmp_path / "train.npy", train)
    result = ImageJudge(np.load(tmp_path / "train.npy", mmap_mode="r"), held_out).assess(as_samples(train))
    assert result.near_copies == 1
    assert result.nearest[:, 0].tolist() == list(range(len(train)))


@pytest.mark.parametrize(
    ("train", "held_out", "message"),
    [
        (TRAIN[:5], HELD_OUT, "at least 20 training images"),
        (TRAIN, HELD_OUT[:0], "1 held-out image"),
        (TRAIN, HELD_OUT[:, :1], "one shape"),
        (as_samples(TRAIN), HELD_OUT, "uint8"),
        (np.zeros_like(TRAIN), HELD_OUT, "too uniform"),
    ],
)
def test_unusable_data_is_refused(train, held_out, message):
    with pytest.raises(LoopwrightError, match=message):
        ImageJudge(train, held_out)
