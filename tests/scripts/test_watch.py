import contextlib
import itertools
import os
import random
import shutil

import numpy as np
import pytest
import torch
from torch import nn

from loopwright import optim, watch
from loopwright.errors import LoopwrightError
from loopwright.project.followed import FollowedRun
from loopwright.project.run import Run
from loopwright.project.run_folder import Status
from loopwright.scripting.samples import as_arrays

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def bowl(make=lambda params: torch.optim.SGD(params, 0.05)):
    point = torch.ones(2, requires_grad=True)
    return make([point]), lambda: (torch.tensor([1.0, 8.0]) * point**2).sum() / 2


def step(optimizer, loss_fn):
    optimizer.zero_grad()
    (loss := loss_fn()).backward()
    optimizer.step()
    return loss


def noisy_training(path):
    """Draws from every kind of stream, and logs between the forward and the backward pass."""
    torch.manual_seed(0), np.random.seed(0), random.seed(0)  # noqa: NPY002
    own, own_numpy = torch.Generator().manual_seed(1), np.random.default_rng(2)
    model = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)

    def fakes():
        return model(torch.randn(16, 2, generator=own) + own_numpy.random() + np.random.rand() + random.random())  # noqa: NPY002

    def loss_fn():
        return fakes().square().mean()

    with watch(path, optimizer, loss_fn, share=1) if path else contextlib.nullcontext() as run:
        for _ in range(55):
            optimizer.zero_grad()
            loss = loss_fn()
            if run:
                run.log(loss=loss, samples=fakes)
            loss.backward()
            optimizer.step()
    return model.state_dict(), loss.item()


def test_the_training_is_the_same_when_watched(tmp_path):
    (plain, loss), (watched, _) = noisy_training(None), noisy_training(tmp_path / "run")
    torch.testing.assert_close(watched, plain, rtol=0, atol=0)
    run = Run(tmp_path / "run")
    assert (run.info.status, run.step, run.latest("loss/model")) == (Status.DONE, 55, loss)
    assert run.events["probe"]
    assert run.sample_steps[-1] == 55


def first_margin(path, optimizer, loss_fn):
    with watch(path, optimizer, loss_fn) as run:
        for _ in range(30):
            run.log(loss=step(optimizer, loss_fn))
    return Run(run.path).events["probe"][0][1]["margins"]["model"]


def test_the_margin_is_that_of_theory(tmp_path):
    assert first_margin(tmp_path / "sgd", *bowl()) == pytest.approx(2 / (0.05 * 8), rel=0.01)
    optimizer, loss_fn = bowl(lambda params: torch.optim.Adam(params, 0.02))
    margin = first_margin(tmp_path / "torch", optimizer, loss_fn)
    (state,) = optimizer.state.values()
    sharpness = (torch.tensor([1, 8]) / (state["exp_avg_sq"] / (1 - 0.999**30)).sqrt()).max().item()
    assert margin == pytest.approx(38 * (1 - 0.9**31) / (0.02 * sharpness), rel=0.02)
    assert first_margin(tmp_path / "ours", *bowl(lambda params: optim.Adam(params, 0.02))) == pytest.approx(
        margin, 1e-3
    )


def test_two_optimizers_in_a_list_take_the_logged_names(tmp_path):
    (first, first_loss), (second, second_loss) = bowl(), bowl(lambda params: torch.optim.SGD(params, 0.025))
    with watch(tmp_path / "run", [first, second], [first_loss, second_loss]) as run:
        for _ in range(30):
            first.param_groups[0]["params"][0].requires_grad_(True)
            d, g = step(second, second_loss), step(first, first_loss)
            first.param_groups[0]["params"][0].requires_grad_(False)
            run.log(g=g, d=d, accuracy=0.5)
    run = Run(run.path)
    assert set(run.names()) == {"loss/g", "loss/d", "accuracy", "seconds"}
    assert run.events["probe"][0][1]["margins"] == pytest.approx({"d": 10, "g": 5}, rel=0.01)


def test_steps_follow_the_optimizer_and_a_run_can_go_on(tmp_path):
    optimizer, loss_fn = bowl()
    for start in (0, 10, 0):
        with watch(tmp_path / "run", optimizer, start=start) as run:
            for count in range(1, 16):
                loss = step(optimizer, loss_fn)
                if count % 5 == 0:
                    run.log(loss=loss)
                    run.log(accuracy=1)
    for name in ("loss/model", "accuracy"):
        assert Run(tmp_path / "run").series(name)[0].tolist() == [5, 10, 15, 20, 25]
    assert run.path == tmp_path / "run-2"


def test_an_iterator_is_left_alone(tmp_path):
    (optimizer, loss_fn), batches = bowl(), itertools.count()
    with pytest.warns(UserWarning, match="from an iterator"):
        run = watch(tmp_path / "run", optimizer, lambda: next(batches) * loss_fn())
    for _ in range(40):
        run.log(loss=step(optimizer, loss_fn))
    run.close()
    assert (next(batches), Run(run.path).step) == (0, 40)


@pytest.mark.parametrize(
    ("make", "probed", "samples", "message"),
    [
        (torch.optim.RMSprop, None, None, "got RMSprop"),
        (torch.optim.Adam, lambda: 1 / 0, None, "ZeroDivisionError"),
        (torch.optim.Adam, None, torch.zeros(5), r"got \(5,\)"),
    ],
)
def test_a_fault_costs_one_warning_and_not_the_run(tmp_path, make, probed, samples, message):
    optimizer, loss_fn = bowl(make)
    with (  # noqa: PT031
        pytest.warns(UserWarning, match=message) as heard,
        watch(tmp_path / "run", optimizer, probed or loss_fn) as run,
    ):
        for _ in range(60):
            run.log(loss=step(optimizer, loss_fn), samples=samples)
    assert (len(heard), Run(run.path).step) == (1, 60)


@pytest.mark.parametrize(
    ("loss", "error", "status"),
    [(1, KeyboardInterrupt, Status.STOPPED), (1, KeyError, Status.FAILED), (np.nan, None, Status.DIVERGED)],
)
def test_the_run_says_how_it_ended(tmp_path, loss, error, status):
    with pytest.raises(error) if error else contextlib.nullcontext(), watch(tmp_path / "run", bowl()[0]) as run:
        run.log(loss=loss)
        if error:
            raise error
    assert (Run(run.path).info.status, Run(run.path).step) == (status, 1)


def test_bad_arguments_are_named(tmp_path):
    optimizer, loss_fn = bowl()
    with pytest.raises(LoopwrightError, match="for each optimizer"):
        watch(tmp_path / "run", [optimizer, optimizer], loss_fn)
    with pytest.raises(LoopwrightError, match="without arguments"):
        watch(tmp_path / "run", optimizer, nn.MSELoss())
    with watch(tmp_path / "run", optimizer) as run, pytest.raises(LoopwrightError, match="'loss' must be one number"):
        run.log(loss=torch.ones(3, requires_grad=True))
    (tmp_path / "notes.txt").touch()
    with pytest.raises(LoopwrightError, match="already exists"):
        watch(tmp_path, optimizer)


def test_images_are_read_in_their_usual_forms():
    pixels = torch.randint(256, (5, 3, 4, 6), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    for form in (pixels, pixels / 255, pixels / 127.5 - 1, pixels.movedim(1, -1).numpy()):
        assert (as_arrays(form)["images"] == pixels.numpy()).all()


def test_a_copy_is_live_while_it_grows(tmp_path):
    copy = tmp_path / "copy"
    with watch(tmp_path / "run", bowl()[0]) as run:
        shutil.copytree(run.path, copy)
        os.utime(copy / "metrics.jsonl", (0, 0))  # the other machine's clock may say anything
        followed = FollowedRun(copy)
        assert followed.info.status is Status.INTERRUPTED
        (copy / "metrics.jsonl").write_text('{"step": 1, "loss/model": 2}\n{"step": 2, "lo')
        os.utime(copy / "metrics.jsonl", (0, 0))
        assert followed.refresh()
        assert (followed.info.status, followed.step) == (Status.RUNNING, 1)
