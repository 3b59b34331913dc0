import math

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from loopwright.plant.measured import MeasuredPlant
from loopwright.plant.reduction import Reduction
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import Status
from loopwright.project.study_settings import StudySettings
from loopwright.study.agreement import agreements, spearman
from loopwright.study.grid import spell_out
from loopwright.study.pace import Pace
from loopwright.study.records import Combination, Curve, Foretold, Outcome, Prediction
from loopwright.study.results import Row
from loopwright.study.scores import at_rates, predict

CURVATURE, SLOPE = 50.0, 3.0


def bowl(player):
    one = np.ones((1, 1))
    reduction = Reduction((player,), False, 0, (1,), (SLOPE,), 0, (1,), CURVATURE * one, one, SLOPE * one, one)
    return MeasuredPlant(reduction, 0, quadratic=True)


def rated(kind, **study):
    project = open_project("example:ddpm-grid").changed(study=StudySettings(optimizers=[kind], **study))
    (found,) = spell_out(project).rated.values()
    return found, bowl(project.diagram.block("ddpm").players[0])


@pytest.mark.parametrize(("kind", "limit"), [("sgd", 2), ("sgdm", 3.8), ("pid", 0.42697), ("lpf-sgd", 1.17157)])
def test_equal_margin_is_that_share_of_the_limit_from_the_table(kind, limit):
    project = at_rates(*rated(kind, compare=["equal-margin"], margin=5))
    assert project.values()["optimizer.lr"] == pytest.approx(limit / CURVATURE / 5, rel=5e-3)


@pytest.mark.parametrize("margin", [1.1, 2, 30])
def test_the_measured_score_of_sgd_is_what_a_step_takes_off_a_quadratic(margin):
    row, plant = rated("sgd", compare=["equal-margin"], margin=margin)
    project = at_rates(row, plant)
    start = SLOPE / CURVATURE
    end = start - project.values()["optimizer.lr"] * SLOPE
    drop = CURVATURE / 2 * (start**2 - end**2)
    assert math.sinh(predict(project, plant).measured.score) / project.training.steps == pytest.approx(drop, rel=1e-3)


def test_a_rate_past_the_limit_scores_below_any_within_it():
    scores = []
    for margin in (1e6, 0.9, 0.1):
        row, plant = rated("sgd", compare=["equal-margin"], margin=margin)
        scores.append(predict(at_rates(row, plant), plant).measured.score)
    assert scores[0] > 0 > scores[1] > scores[2]


@given(st.lists(st.tuples(*[st.sampled_from([-math.inf, -1.0, 0.0, 0.5, 2.0, math.inf])] * 2), min_size=3))
def test_rank_correlation_is_scipys_with_ties_and_infinities(pairs):
    first, second = zip(*pairs, strict=True)
    if min(len(set(first)), len(set(second))) == 1:
        assert spearman(first, second) is None
    else:
        assert spearman(first, second) == pytest.approx(scipy.stats.spearmanr(first, second).statistic, abs=1e-12)


def row(optimizer, score, distances):
    told = Foretold(score=score, overshoot_percent=None, ringing=None)
    outcomes = [
        Outcome(status=one)
        if isinstance(one, Status)
        else Outcome(
            status=Status.DONE,
            figures={"hallucination": 1, "frechet_distance": one},
            curves={"loss/x": Curve(steps=(1, 2), values=(one, 2 * one))},
        )
        for one in distances
    ]
    return Row(Combination(model="m", optimizer=optimizer), "", optimizer, Prediction(measured=told), [], outcomes)


def test_a_diverged_seed_ranks_last_and_a_failed_one_does_not_count():
    rows = [
        row("a", 3, [1, Status.FAILED, Status.FAILED]),
        row("b", 2, [0.1, Status.DIVERGED, Status.DIVERGED]),
        row("c", 1, [2, 3, 4]),
        row("HPF-SGD", None, [Status.DIVERGED]),
        row("e", 9, [Status.FAILED]),
    ]
    measured, textbook = agreements(rows)
    assert [point.reached for point in measured.points] == [1, math.inf, 3, math.inf]
    assert measured.spearman == pytest.approx(scipy.stats.spearmanr([4, 3, 2, 1], [4, 1, 3, 1]).statistic)
    assert (measured.spearman_without_hpf, textbook.spearman) == (pytest.approx(0.5), None)


def test_means_and_bands_are_over_the_seeds_that_ended_well():
    values = [2, 3, 7]
    found = row("a", 0, [*values, Status.DIVERGED])
    assert found.figures()["frechet_distance"] == pytest.approx((np.mean(values), np.std(values, ddof=1)))
    band = found.band("loss/x")
    assert (list(band.mean), band.deviation[1]) == ([4, 8], pytest.approx(2 * np.std(values, ddof=1)))


def test_time_left_follows_this_starts_pace(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    pace = Pace({"old": 100, "a": 100, "b": 200}, {"old"})
    assert pace.follow({}) == (0.25, None)
    now[0] = 60
    pace.follow({"a": 0.5})  # resumed halfway
    now[0] = 70
    pace.finish("a")
    assert pace.follow({"b": 0.25}) == (0.625, pytest.approx(15))
