import numpy as np
import pytest

from diagrams import small_ring
from loopwright.errors import LoopwrightError
from loopwright.project.comparison import differing, seed_groups
from loopwright.project.traces import Overlay, Viewing
from loopwright.project.variations import split_values, variations
from made_runs import append, made_run


def test_only_what_bears_on_training_differs(tmp_path):
    first = made_run(tmp_path / "1", [1], opt_g__lr=0.1, simulation__source="sine", alpha=0.9)
    second = made_run(tmp_path / "2", [1], opt_g__lr=0.1, gan__batch=8)
    drag = ({"step": step, "event": "set", "values": {"opt_g.lr": step / 10}} for step in (2, 3, 4))
    append(second, *drag)
    second.refresh()
    table = {key: list(map(str, row)) for key, row in differing([first, second]).items()}
    assert table == {"gan.batch": ["16", "8"], "opt_g.lr": ["0.1", "0.1 → 0.4 at 4"]}


def test_seeds_give_their_mean_and_spread_as_far_as_each_has_got(tmp_path):
    curves = np.random.default_rng(0).normal(size=(3, 30))
    runs = [made_run(tmp_path / f"{seed}", curves[seed, : 30 - 10 * seed], training__seed=seed) for seed in range(3)]
    repeat, other = made_run(tmp_path / "a", [1]), made_run(tmp_path / "b", [1], training__seed=5, opt_d__lr=1)
    assert seed_groups([*runs, repeat, other]) == [runs, [repeat], [other]]
    trace = Overlay(runs, "loss/", Viewing(smoothing=0, over_seeds=True)).traces[runs[0], "loss/generator"]
    _, mean, spread = trace.sketch(trace.grid(100))
    parts = curves[:, :10], curves[:2, 10:20]
    np.testing.assert_allclose(mean, np.concatenate([*(part.mean(axis=0) for part in parts), curves[0, 20:]]))
    np.testing.assert_allclose(spread, np.concatenate([*(part.std(axis=0, ddof=1) for part in parts), [np.nan] * 10]))


def test_variations_cover_every_combination_before_the_next_seed():
    choices = {"opt_g.lr": split_values("1e-3, 0.001 2e-3"), "gan.batch": split_values("8;16")}
    found = [one.project.values() for one in variations(small_ring(training__seed=4), choices, 2)]
    assert [(one["training.seed"], one["opt_g.lr"], one["gan.batch"]) for one in found] == [
        (seed, lr, batch) for seed in (4, 5) for lr in (1e-3, 2e-3) for batch in (8, 16)
    ]
    with pytest.raises(LoopwrightError, match="decimals with a point"):
        split_values("0,001")
    with pytest.raises(LoopwrightError, match="400 runs"):
        variations(small_ring(), choices | {"opt_g.lr": [1, 2]}, 100)
