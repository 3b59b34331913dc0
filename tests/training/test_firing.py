import numpy as np
import pytest
import torch
from scipy import signal

from diagrams import block, small_ring, with_optimizer
from loopwright.project.run import Run
from loopwright.project.run_folder import read_arrays
from loopwright.training import loop
from loopwright.training.firing import SAMPLE

STEPS = 12


def fuzzy_ring():
    return with_optimizer(small_ring(STEPS, training__sample_every=4), block("fuzzy-pid", lr=1e-3, phi=2))


def test_the_logged_shares_are_those_of_the_gradients(tmp_path):
    training, gradients = loop.Training.start(fuzzy_ring(), tmp_path / "run", "cpu"), []
    trainer = training.trainer
    generator = trainer.players["generator"]
    trainer.observers.append(lambda name: name == "generator" and gradients.append(generator.gradient.clone()))
    training.run()
    logged = {step: one["shares"] for step, one in Run(tmp_path / "run").events["firing"] if one["block"] == "opt_g"}
    assert list(logged) == [4, 8, 12]

    e = torch.stack(gradients).double().numpy()
    assert e.shape[1] <= SAMPLE

    def degrees(values, step):
        squares = signal.lfilter([0.01], [1, -0.99], values**2, axis=0)[step - 1] / (1 - 0.99**step)
        places = np.clip(values[step - 1] / (np.sqrt(squares) + 1e-16) / 2, -1, 1)
        return np.clip(1 - np.abs(3 * places - np.arange(-3, 4)[:, None]), 0, 1)

    for step, shares in logged.items():
        strengths = np.minimum(degrees(e, step)[:, None], degrees(np.diff(e, axis=0, prepend=0), step)).sum(axis=2)
        assert np.array(shares) == pytest.approx(strengths / strengths.sum(), abs=2e-4)


def test_watching_leaves_the_run_as_it_is(tmp_path, monkeypatch):
    loop.Training.start(fuzzy_ring(), tmp_path / "watched", "cpu").run()
    monkeypatch.setattr(loop, "watch_rules", lambda *_: None)
    loop.Training.start(fuzzy_ring(), tmp_path / "plain", "cpu").run()
    runs = [Run(tmp_path / name) for name in ("watched", "plain")]
    assert ["firing" in run.events for run in runs] == [True, False]
    np.testing.assert_equal(*(read_arrays(run.folder.checkpoint_file(STEPS)) for run in runs))
