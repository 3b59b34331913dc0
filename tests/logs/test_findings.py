import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from loopwright.logs.findings import examine
from loopwright.logs.log import Curve
from loopwright_app.cli import main
from made_runs import AWKWARD

STEPS = np.arange(4000.0)
NOISE = np.random.default_rng(0).normal(size=len(STEPS))
FALL = 1 + np.exp(-STEPS / 200) + 0.02 * NOISE
UNEVEN = np.unique(np.r_[0, np.random.default_rng(1).integers(4000, size=1200)])


def test_the_guide_runs_and_gives_the_textbook_figures(tmp_path, monkeypatch, capsys):
    guide = (Path(__file__).parents[2] / "docs" / "logs.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", guide, re.S)[1], {})

    def call(line):
        with pytest.raises(SystemExit, match="0"):
            main(line.split()[1:])
        return capsys.readouterr().out

    first, _, second = map(call, re.search(r"```sh\n(.*?)```", guide, re.S)[1].splitlines())
    assert all(figure in report for figure in ("37.2%", "step 1,123", "659 steps") for report in (first, second))
    found = json.loads(call("loopwright analyze losses.csv --json"))["curves"]["loss"]
    damped = np.sqrt(1 - 0.3**2)
    assert found["overshoot_percent"] == pytest.approx(100 * np.exp(-np.pi * 0.3 / damped), abs=0.05)
    assert found["ringing_steps"] == pytest.approx(200 * np.pi / damped, abs=1)


@pytest.mark.parametrize("places", [slice(None), UNEVEN], ids=["even", "uneven"])
def test_figures_hold_under_noise_and_uneven_steps(places):
    def found(values):
        return examine("loss", Curve(STEPS[places] + 5000, values[places]))

    clean = 1 + np.exp(-STEPS / 300) * np.cos(2 * np.pi * STEPS / 600)
    dying = found(clean + 0.01 * NOISE)
    assert dying.overshoot_percent == pytest.approx(100 * (1 - clean.min()), abs=2)
    assert dying.ringing_steps == pytest.approx(600, rel=0.05)
    assert found(FALL).settling_step == pytest.approx(5000 + 200 * np.log(50), abs=150)
    assert found(FALL - STEPS / 5000).drift_per_step == pytest.approx(-1 / 5000, rel=0.05)
    for period in (25, 86, 800):
        assert found(FALL + 0.05 * np.cos(2 * np.pi * STEPS / period)).ringing_steps == pytest.approx(period, rel=0.05)


def test_a_zigzag_has_the_period_two_and_wandering_noise_has_none():
    assert examine("loss", Curve(STEPS, FALL + 0.05 * (-1) ** STEPS)).ringing_steps == 2
    noises = lfilter([0.01], [1, -0.9], np.random.default_rng(2).normal(size=(20, 600)))
    curves = (Curve(STEPS[:600], np.exp(-STEPS[:600] / 40) + noise) for noise in noises)
    assert {examine("loss", curve).ringing_steps for curve in curves} == {None}


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (FALL, ["Settled"]),
        (FALL - STEPS / 5000, ["Still falling"]),
        (FALL + STEPS / 8000, ["Rebound", "Rising"]),
        (FALL + (STEPS == 2000), ["Settled", "Spikes"]),
        (np.where(STEPS == 2000, np.nan, FALL), ["Settled", "Not finite"]),
        (np.where(STEPS > 2000, np.inf, FALL), ["Diverged"]),
        (np.exp(STEPS / 6), ["Diverged"]),
        (1 + 0.1 * NOISE, ["Not learning"]),
        (FALL[:5], ["Too short"]),
    ],
)
def test_diagnoses(values, names):
    assert [one.name for one in examine("loss", Curve(STEPS[: len(values)], values)).diagnoses] == names


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [values for values in AWKWARD.values() if values])
def test_awkward_values_get_a_diagnosis(values):
    values = np.tile(np.array(values, float), 12)
    assert examine("d_loss", Curve(np.arange(len(values), dtype=float), values)).diagnoses
