import numpy as np
import pytest

from diagrams import small_ring
from loopwright.metrics.tradeoff import best_choice
from loopwright.models.ddpm.model import DdpmModel
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.training import thinning
from loopwright.training.branching import branch
from loopwright.training.loop import Training
from loopwright.training.sampling import draw_samples

ALPHAS = np.linspace(0, 1, 201)


def trained(path, keep, steps=24):
    values = {"training__checkpoint_every": 3, "training__keep_checkpoints": keep, "opt_g__lr": 0.01}
    Training.start(small_ring(steps, **values), path, "cpu").run()
    return Run(path)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The same run with every checkpoint, and thinned across a resume."""
    folder = tmp_path_factory.mktemp("runs")
    trained(folder / "thinned", 2, 12)
    Training.resume(folder / "thinned", {"training.steps": 24}, "cpu").run()
    return trained(folder / "whole", 0), Run(folder / "thinned")


def test_thinning_keeps_the_last_and_whatever_alpha_picks(runs):
    whole, thinned = runs
    assert whole.folder.checkpoint_steps() == list(range(0, 25, 3))
    picked = [best_choice(whole.choices, alpha) for alpha in ALPHAS]
    assert [best_choice(thinned.choices, alpha) for alpha in ALPHAS] == picked
    kept, best = thinned.folder.checkpoint_steps(), {choice.step for choice in picked}
    assert min(best) < 21
    assert kept == sorted(best | {21, 24}) == sorted({choice.step for choice in thinned.choices})
    assert len(list(thinned.folder.path.glob("samples/*-choices.*"))) == len(kept) < 7
    assert thinned.sample_steps == whole.sample_steps
    oldest = min(picked, key=lambda choice: choice.step)
    drawn = draw_samples(thinned.folder, oldest, 1000, "cpu")["points"]
    np.testing.assert_allclose(drawn, thinned.chosen_samples(oldest)["points"], atol=1e-6)


def test_a_branch_offers_only_the_checkpoints_that_it_has(runs, tmp_path):
    branch(runs[1], 21, {"training.steps": 30}, tmp_path / "branch")
    child = Run(tmp_path / "branch")
    assert sorted({choice.step for choice in child.choices}) == child.folder.checkpoint_steps()


def test_one_player_keeps_its_least_loss(tmp_path, monkeypatch):
    monkeypatch.setattr(DdpmModel, "examiner", lambda *_: None)
    losses = iter([9] * 10 + [1] * 10 + [2] * 20)
    monkeypatch.setattr(DdpmModel, "judged_loss", lambda _: next(losses))
    read, reading = [], thinning.reading
    monkeypatch.setattr(thinning, "reading", lambda path, *rest: read.append(path) or reading(path, *rest))
    values = {"training.steps": 40, "training.checkpoint_every": 10, "training.keep_checkpoints": 1}
    small = {"ddpm.width": 4, "ddpm.batch": 4, "data.points": 100, "training.probe_share": 0}
    Training.start(open_project("example:ddpm-grid").with_values(values | small), tmp_path / "run", "cpu").run()
    assert Run(tmp_path / "run").folder.checkpoint_steps() == [20, 40]
    assert len(read) == len(set(read)) == 5
