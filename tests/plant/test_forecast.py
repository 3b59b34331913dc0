import numpy as np
import pytest

from diagrams import small_ring
from loopwright.plant import ringing
from loopwright.plant.forecast import AHEAD, forecast
from loopwright.project.run import Run
from loopwright.training.loop import Training

STEPS = np.arange(1.0, 401)


def test_on_noisy_learning_curves_it_beats_both_baselines_and_its_band_holds():
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(200):
        curve = 1 + 3 * STEPS ** -random.uniform(0.2, 0.8) + random.uniform(0.005, 0.1) * random.standard_normal(400)
        step = int(random.integers(40, 380))
        found, real = forecast(curve[:step], step), curve[step + AHEAD - 1]
        trend = np.polyval(np.polyfit(np.arange(20), curve[step - 20 : step], 1), 39)
        errors.append(np.abs(np.array([found.middle[-1], curve[step - 1], trend]) - real))
        covered.append(found.low[-1] <= real <= found.high[-1])
    ours, *baselines = np.median(errors, axis=0)
    assert ours < min(baselines)
    assert 0.8 <= np.mean(covered) <= 0.95


@pytest.mark.parametrize("level", [0, 2.5, -1e30])
def test_a_constant_loss_stays(level):
    np.testing.assert_allclose(forecast(np.full(50, level), 50), level)


@pytest.mark.parametrize("period", [2, 2.6, 7, 23, 55])
def test_a_period_is_found_under_noise_and_trend(period):
    noise = 0.7 * np.random.default_rng(1).standard_normal(200)
    found = ringing.period_of(np.cos(2 * np.pi * STEPS[:200] / period) + noise + 10 * np.exp(-STEPS[:200] / 150))
    assert found == pytest.approx(period, rel=0.12)


def test_noise_has_no_period():
    noises = np.random.default_rng(2).standard_normal((50, 200))
    assert [ringing.period_of(noise) for noise in noises] == [None] * 50


def test_a_pole_and_a_loss_that_follows_it_have_the_same_figures():
    expected = ringing.of_pole(0.995 * np.exp(2j * np.pi / 600), 600)
    real = ringing.of_losses(steps := np.arange(2000.0), 2 + 0.995**steps * np.cos(2 * np.pi * steps / 600))
    assert real[:2] == pytest.approx(expected[:2], rel=0.1)
    assert expected.overshoot_percent == pytest.approx(25, abs=1)


def test_live_probes_change_no_number_and_each_forecast_has_its_band(tmp_path):
    for name, share in (("with", 0.5), ("without", 0)):
        Training.start(small_ring(300, training__probe_share=share), tmp_path / name, "cpu").run()
    probed, plain = Run(tmp_path / "with"), Run(tmp_path / "without")
    np.testing.assert_array_equal(probed.series("loss/generator"), plain.series("loss/generator"))
    assert not plain.events["probe"]
    assert min(np.diff([step for step, _ in probed.events["probe"]]), default=AHEAD) >= AHEAD
    for step, probe in probed.events["probe"]:
        assert bool(probe["forecasts"]) == (probe["reliable"] and step >= 30)
        assert all(np.less_equal(one["low"], one["high"]).all() for one in probe["forecasts"].values())
    assert min(probed.events["probe"][0][1]["margins"].values()) > 0
