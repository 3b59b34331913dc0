import numpy as np
import pytest

from diagrams import small_ring
from loopwright.errors import LoopwrightError
from loopwright.progress import Cancelled
from loopwright.project.run import Run
from loopwright.training.branching import branch
from loopwright.training.loop import Training
from made_runs import contents


def trained(path, steps):
    Training.start(small_ring(steps, training__checkpoint_every=10, training__sample_every=5), path, "cpu").run()
    return Run(path)


def resumed(path, values):
    Training.resume(path, values, "cpu").run()
    return Run(path)


def losses(run):
    return np.array(run.series("loss/generator"))


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """Its gain changes at step 10, after that checkpoint was written."""
    path = tmp_path_factory.mktemp("runs") / "001"
    trained(path, 10)
    return resumed(path, {"training.steps": 30, "opt_d.lr": 0.01})


def test_a_branch_with_the_same_gains_is_the_same_run(parent, tmp_path):
    before = contents(parent.folder.path)
    branch(parent, 20, {}, tmp_path / "002")
    assert (Run(tmp_path / "002").step, Run(tmp_path / "002").folder.checkpoint_steps()) == (20, [0, 10, 20])
    child = resumed(tmp_path / "002", {})
    np.testing.assert_array_equal(losses(child), losses(parent))
    assert (child.changes, child.sample_steps) == (parent.changes, parent.sample_steps)
    assert contents(parent.folder.path) == before


@pytest.mark.parametrize("step", [0, 10])
def test_a_branch_is_a_run_whose_gains_were_changed_at_that_step(parent, tmp_path, step):
    before, values = contents(parent.folder.path), {"opt_g.lr": 0.02, "training.steps": 25}
    branch(parent, step, values, tmp_path / "002")
    child = resumed(tmp_path / "002", {})
    trained(tmp_path / "plain", step)
    np.testing.assert_array_equal(losses(child), losses(resumed(tmp_path / "plain", values)))
    assert losses(child)[1, -1] != losses(parent)[1, 24]
    assert child.changes == [(step, values)]
    assert contents(parent.folder.path) == before


@pytest.mark.parametrize(
    ("step", "values", "cause"),
    [
        (15, {}, "no checkpoint at step 15"),
        (30, {}, "total of steps"),
        (20, {"gan.width": 4}, "gan.width cannot change"),
        (20, {"training.seed": 4}, "seed cannot change"),
        (20, {"opt_g.lr": -1}, "opt_g"),
    ],
)
def test_a_bad_branch_leaves_nothing(parent, tmp_path, step, values, cause):
    with pytest.raises(LoopwrightError, match=cause):
        branch(parent, step, values, tmp_path / "002")
    assert not list(tmp_path.iterdir())


def test_a_cancelled_branch_leaves_nothing(parent, tmp_path):
    def cancel(task, share):
        if "log" in task:
            raise Cancelled

    with pytest.raises(Cancelled):
        branch(parent, 20, {}, tmp_path / "002", cancel)
    assert not list(tmp_path.iterdir())
