"""The DDPM in the training loop, and what its examiner shows."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from diagrams import OPTIMIZERS, block, with_optimizer
from loopwright.data.dataset import Dataset
from loopwright.errors import LoopwrightError
from loopwright.metrics.assessment import Assessment
from loopwright.models.ddpm.trajectories import denoise
from loopwright.progress import silent
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status, read_arrays
from loopwright.training.checkpoint import load_checkpoint
from loopwright.training.loop import Training
from loopwright.training.sampling import draw_samples
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")
PLAIN = {"noise scale": 1.0, "rejected share": 0.0}


def small_grid(steps=20, **values):
    small = {"ddpm.width": 4, "ddpm.batch": 64, "data.points": 200, "training.steps": steps}
    more = {key.replace("__", "."): value for key, value in values.items()}
    return open_project("example:ddpm-grid").with_values(small | more)


def random_images(shape, labels=None):
    images = np.random.default_rng(0).integers(256, size=(4, *shape), dtype=np.uint8)
    return Dataset("noise", images, images, labels)


def weights_of(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().double().numpy()


def stray(points, modes):
    return np.linalg.norm(points[:, None] - modes, axis=2).min(1) > 4 * 0.05


@pytest.fixture(scope="module")
def grid_run(tmp_path_factory):
    """Nine modes, learnt well but not perfectly."""
    path = tmp_path_factory.mktemp("ddpm") / "run"
    project = small_grid(700, ddpm__width=8, ddpm__batch=256, data__side=3, data__points=5000)
    Training.start(project, path, "cpu").run()
    return Run(path)


@pytest.fixture
def lenient_judge(monkeypatch):
    """A real image judge would first have to be trained."""

    def flag(samples):
        return np.zeros(len(samples), bool), np.zeros((len(samples), 3), np.int64)

    judge = SimpleNamespace(floor=0.0, flag=flag, assess=lambda samples: Assessment(*flag(samples), 0, 0, 0, 0, 0))
    monkeypatch.setattr("loopwright.models.examiner.judge_for", lambda *_: judge)


def test_the_grid_and_the_line_lie_where_they_say():
    grid = block("grid").load()
    assert set(map(tuple, grid.modes.tolist())) == {(x, y) for x in range(-2, 3) for y in range(-2, 3)}
    assert (grid.train - grid.modes[grid.labels]).std() == pytest.approx(0.05, rel=0.02)
    assert block("line", modes=4, spacing=2).load().modes.tolist() == [[-3, 0], [-1, 0], [1, 0], [3, 0]]


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_every_optimizer_lowers_the_loss(kind):
    trainer = Trainer(with_optimizer(small_grid(), block(kind, lr=2e-3)), CPU)

    def loss_on_the_first_batch():
        torch.manual_seed(0)
        return trainer.model.loss("model", trainer.model.draw(0, 0)).item()

    before = loss_on_the_first_batch()
    for _ in range(20):
        trainer.advance()
    after = loss_on_the_first_batch()
    if kind == "hpf-sgd":  # it has no gain for a steady gradient
        assert 0 < abs(after - before) < 0.01
    else:
        assert after < before


def test_a_resumed_run_is_the_same_run(tmp_path):
    Training.start(small_grid(20, ddpm__conditional=True), tmp_path / "whole", "cpu").run()
    Training.start(small_grid(10, ddpm__conditional=True), tmp_path / "halves", "cpu").run()
    Training.resume(tmp_path / "halves", {"training.steps": 20}, "cpu").run()
    whole, halves = Run(tmp_path / "whole").folder, Run(tmp_path / "halves").folder
    for file in ("checkpoint_file", "samples_file", "choices_file"):
        np.testing.assert_equal(*(read_arrays(getattr(folder, file)(20)) for folder in (whole, halves)))


@pytest.mark.parametrize("decay", [0, 0.5, 0.999])
def test_the_average_warms_up_and_is_not_trained(decay):
    trainer = Trainer(small_grid(ddpm__averaging=decay), CPU)
    expected = weights_of(trainer.model.denoiser)
    assert len(trainer.players["model"].weights) == len(expected)
    for step in range(1, 16):
        trainer.advance()
        memory = min(decay, (1 + step) / (10 + step))
        expected = memory * expected + (1 - memory) * weights_of(trainer.model.denoiser)
    np.testing.assert_allclose(weights_of(trainer.model.average), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("network", "shape"),
    [
        ("quick", (1, 8, 8)),
        ("quick", (3, 9, 37)),
        ("quick", (3, 128, 128)),
        ("quick", (1, 127, 8)),
        ("paper", (3, 8, 11)),
    ],
)
def test_every_weight_learns_from_images_of_any_shape(network, shape):
    data = random_images(shape, labels=np.array([7, 7, 1000, -1]))
    model = block("ddpm", network=network, width=5, conditional=True).build(data)
    model.loss("model", model.draw(0, 0)).backward()
    assert all(weight.grad.any() for weight in model.denoiser.parameters())
    assert model.guess_clean(torch.randn(2, *shape), 400, torch.tensor([0, 2])).shape == (2, *shape)


def test_unsuitable_data_is_refused_with_the_cause():
    with pytest.raises(LoopwrightError, match="no labels"):
        block("ddpm", conditional=True).build(random_images((1, 8, 8)))
    ring = block("ring", points=100).load()
    with pytest.raises(LoopwrightError, match="not all the same"):
        block("ddpm").build(dataclasses.replace(ring, train=np.ones_like(ring.train)))


def test_a_conditional_model_draws_the_class_that_is_asked_for():
    trainer = Trainer(small_grid(ddpm__conditional=True, data__side=2, optimizer__lr=0.01), CPU)
    for _ in range(200):
        trainer.advance()
    drawn = denoise(trainer.model, 0, 8, 1)
    nearest = torch.cdist(drawn.samples, torch.from_numpy(trainer.data[0].modes)).argmin(1)
    assert (nearest == drawn.classes).float().mean() > 0.95
    assert drawn.classes.bincount().min() > 150


def test_rejection_removes_the_points_between_modes(grid_run):
    model = load_checkpoint(grid_run.folder, 700, CPU).model
    examiner = model.examiner(silent)
    plain, strict = (examiner.draw(5000, PLAIN | {"rejected share": share})["points"] for share in (0, 0.15))
    assert len(plain) == len(strict) == len(np.unique(strict, axis=0)) == 5000
    assert np.isin(plain[:, 0], strict[:, 0]).mean() == pytest.approx(0.85, abs=0.04)
    assert 20 < stray(plain, model.data.modes).sum() < 500
    assert stray(strict, model.data.modes).sum() < 0.1 * stray(plain, model.data.modes).sum()


def test_less_noise_is_safer_and_less_varied(grid_run):
    unfiltered = [choice for choice in grid_run.choices if not choice.setting["rejected share"]]
    calm, *_, wild = sorted(unfiltered, key=lambda choice: choice.setting["noise scale"])
    assert calm.hallucination < wild.hallucination
    assert calm.creativity < wild.creativity
    (plain,) = (choice for choice in unfiltered if choice.setting == PLAIN)
    assert plain.hallucination == grid_run.latest("hallucination")


def test_paths_run_from_fixed_noise_to_the_samples_shown(grid_run):
    for shown in (grid_run.samples(700), *map(grid_run.chosen_samples, grid_run.choices)):
        assert shown.keys() == {"points", "hallucinated", "real", "path"}
        assert (shown["path"].shape, shown["path"].dtype) == ((100, 12, 2), np.float32)
        np.testing.assert_array_equal(shown["path"][:, -1], shown["points"][:100])
    np.testing.assert_array_equal(*(grid_run.samples(step)["path"][:, 0] for step in (0, 700)))


def test_a_larger_draw_begins_with_the_stored_samples(grid_run):
    choice = grid_run.choices[-1]
    assert choice.setting["rejected share"]
    drawn = draw_samples(grid_run.folder, choice, 1500, "cpu")["points"]
    np.testing.assert_array_equal(drawn[:1000], grid_run.chosen_samples(choice)["points"])


def test_images_come_with_their_paths_and_a_young_network_gets_only_a_glance(lenient_judge):
    model = block("ddpm", width=4, sampler_steps=5).build(random_images((3, 8, 8)))
    examiner, passes = model.examiner(silent), []
    model.average.register_forward_hook(lambda *_: passes.append(1))
    examiner.survey()
    glance = len(passes)
    model.after_step(1000)
    examiner.measure()
    measured = len(passes)
    assert glance < measured - glance
    examiner.draw(100, PLAIN)
    assert len(passes) == measured  # the trajectories are reused
    for shown in (examiner.preview(), *(shown for *_, shown in examiner.survey())):
        assert shown.keys() == {"images", "hallucinated", "nearest", "path"}
        assert (shown["path"].shape, shown["path"].dtype) == ((8, 8, 3, 8, 8), np.uint8)
        assert shown["images"].shape == (64, 3, 8, 8)
        np.testing.assert_array_equal(shown["path"][:, -1], shown["images"][:8])


def test_a_broken_network_is_all_hallucination_and_rejection_still_ends():
    model = Trainer(small_grid(), CPU).model
    next(model.average.parameters()).fill_(torch.nan)
    assert {figures["hallucination"] for _, figures, _ in model.examiner(silent).survey()} == {1}


def test_far_too_high_a_gain_is_reported_as_divergence(tmp_path):
    project = with_optimizer(small_grid(), block("sgd", lr=100))
    assert Training.start(project, tmp_path / "run", "cpu").run() is Status.DIVERGED
