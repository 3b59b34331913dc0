import dataclasses
import queue

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from torch import nn

from diagrams import OPTIMIZERS, block, governed, with_optimizer
from loopwright.data.dataset import hold_out
from loopwright.diagram.parameters import describe
from loopwright.errors import LoopwrightError
from loopwright.metrics import classes, encoder
from loopwright.metrics.classes import UNKNOWN, Classifier, translate_labels
from loopwright.models.base import load_data
from loopwright.models.batches import as_tensor
from loopwright.models.cyclegan.block import CycleGan
from loopwright.models.cyclegan.examiner import REJECTED, SHOWN, Direction, TranslationExaminer
from loopwright.models.cyclegan.framing import Framing
from loopwright.models.cyclegan.model import CycleGanModel
from loopwright.models.cyclegan.networks import conform
from loopwright.models.gan.block import Adversarial
from loopwright.plant import kick, probing, trials, tuner
from loopwright.plant.divergence import Diverged
from loopwright.progress import silent
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder, Status
from loopwright.simulation.blocks import CycleGanPlant
from loopwright.training.loop import Training
from loopwright.training.plant_jobs import tune_trainer
from loopwright.training.sampling import draw_samples
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")
FIVE_FIGURES = {"hallucination", "creativity", "coverage", "frechet_distance", "near_copies"}


@pytest.fixture(scope="module", autouse=True)
def brief_judges(tmp_path_factory):
    """Bars are learnt in a few steps. The cache is private, so no other test meets these judges."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOOPWRIGHT_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setattr(encoder, "STEPS", 20)
        patch.setattr(classes, "STEPS", 40)
        yield


def bars(seed, count=500):
    """Class 0 is a level bar and class 1 an upright one, so a transpose swaps the classes and keeps the set."""
    random = np.random.default_rng(seed)
    labels, images = random.integers(2, size=count), random.integers(30, size=(count, 1, 8, 8), dtype=np.uint8)
    images[np.arange(count), 0, random.integers(1, 7, count)] = random.integers(150, 256, (count, 1))
    return hold_out("Bars", np.where(labels[:, None, None, None], images.swapaxes(2, 3), images), labels, one_in=4)


def noise(shape, count=30):
    return hold_out("Noise", np.random.default_rng(0).integers(256, size=(count, *shape), dtype=np.uint8))


def build(a, b, **values):
    torch.manual_seed(0)
    return CycleGan(**{"width": 2, "batch": 4} | values).build(a, b)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Between two labelled folders: grey at 8 pixels, and brighter colour at 10."""
    example = open_project("example:cyclegan-digits")
    diagram = example.diagram
    for name, size, colour, floor in (("mnist", 8, "grey", 0), ("usps", 10, "rgb", 120)):
        folder, data = tmp_path_factory.mktemp(name), bars(size, 50)
        for number, (image, label) in enumerate(zip(data.train, data.labels, strict=True)):
            (home := folder / ("level", "upright")[label]).mkdir(exist_ok=True)
            Image.fromarray(image[0].clip(floor)).save(home / f"{number}.png")
        diagram = diagram.replace(name, block("image-folder", folder=str(folder), size=size, colour=colour))
    return example.changed(diagram=diagram).with_values({"cyclegan.width": 2, "cyclegan.batch": 4})


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_trains_and_resumes_bit_for_bit(project, optimizer, tmp_path, monkeypatch):
    monkeypatch.setattr(CycleGanModel, "examiner", lambda self, progress: None)
    project = with_optimizer(project, block(optimizer, lr=1e-4))
    commands = queue.SimpleQueue()

    def drag(task, _):
        if task == "Training" and training.trainer.step == 3:
            commands.put({"opt_g.lr": 3e-4})

    for name, steps in (("whole", 10), ("parts", 5)):
        training = Training.start(project.with_values({"training.steps": steps}), tmp_path / name, "cpu", drag)
        training.run(commands)
    assert Run(tmp_path / "parts").changes == [(3, {"opt_g.lr": 3e-4})]
    assert Training.resume(tmp_path / "parts", {"training.steps": 10}, "cpu").run() == Status.DONE

    whole, parts = (RunFolder(tmp_path / name) for name in ("whole", "parts"))
    first, last, resumed = map(
        safetensors.torch.load_file, (whole.checkpoint_file(0), whole.checkpoint_file(10), parts.checkpoint_file(10))
    )
    assert last.keys() == resumed.keys()
    assert all(torch.equal(last[name], resumed[name]) for name in last)
    moved = {".".join(name.split(".")[:2]) for name in first if not torch.equal(first[name], last[name])}
    assert moved == {f"model/{part}.{side}" for part in ("generators", "discriminators", "averaged") for side in "01"}


def test_probe_kick_test_and_tuner_measure_it_and_leave_it_as_it_was(project, monkeypatch):
    brief = probing.Effort(batches=2, products=4, central=False)
    monkeypatch.setattr(trials, "BUDGET", 21)
    monkeypatch.setattr(kick, "EFFORT", brief)
    for name, value in (("BUDGET", 1), ("FINALISTS", 1), ("_IN_A_GAME", [tuner._IN_A_GAME[0]._replace(most=1)])):
        monkeypatch.setattr(tuner, name, value)
    project = with_optimizer(project, block("sgd", lr=1e-4))
    measured, untouched = Trainer(project, CPU), Trainer(project, CPU)
    plant = trials.try_rates(measured, probing.linearise_rig(measured, brief))
    assert plant.outlook(project.diagram).stability == "stable"
    found = kick.kick_test(measured, 3)
    assert 1 / 3 < found.real[1] / found.simulated[1] < 3  # so narrow a network is mostly kinks
    assert "hallucination" in tune_trainer(measured, 50).pilots[0].figures
    assert measured.advance() == untouched.advance()
    torch.testing.assert_close(measured.model.state_dict(), untouched.model.state_dict(), rtol=0, atol=0)


def test_a_governor_holds_a_rate_that_would_diverge(project):
    project = with_optimizer(project, block("sgd", lr=1e4))
    free, held = Trainer(project, CPU), Trainer(governed(project), CPU)
    with pytest.raises(Diverged):
        [free.advance() for _ in range(10)]
    assert np.isfinite([list(held.advance().values()) for _ in range(10)]).all()
    assert max(held.gains.values()) < 0.01


def test_the_generators_reuse_only_this_batchs_translations():
    model = build(noise((1, 8, 8)), noise((1, 8, 8)))
    first, second = model.draw(0, 0), model.draw(0, 1)
    expected = model.loss("generator", first)
    for seen in (first, second):
        model.loss("discriminator", seen)
        assert model.loss("generator", first) == expected


def test_a_run_stores_translations_and_choices(project, tmp_path):
    Training.start(project.with_values({"training.steps": 2}), tmp_path / "run", "cpu").run()
    run = Run(tmp_path / "run")
    for choice in run.choices:
        arrays = run.chosen_samples(choice)
        assert {name: (array.dtype, array.shape) for name, array in arrays.items()} == {
            "translations": (np.uint8, (2, SHOWN, 3, 3, 10, 10)),
            "hallucinated": (np.bool_, (2, SHOWN)),
            "nearest": (np.int64, (2, SHOWN, 3)),
        }
    drawn = draw_samples(run.folder, choice, 100, "cpu")["translations"]
    assert drawn.shape[1] == 100
    assert np.array_equal(drawn[:, :SHOWN], arrays["translations"])


def test_it_learns_the_other_style(project):
    trainer = Trainer(
        project.with_values({"cyclegan.width": 8, "cyclegan.cycle": 0.5, "opt_g.lr": 4e-3, "opt_d.lr": 4e-3}), CPU
    )
    dark, bright = (as_tensor(data.train, CPU) for data in trainer.data)

    @torch.no_grad()
    def faults():
        forth, back = trainer.model.averaged
        return abs(forth(dark).mean() - bright.mean()), abs(back(bright).mean() - dark.mean())

    before = faults()
    for _ in range(60):
        trainer.advance()
    assert max(faults()) < min(before) / 3


@pytest.mark.parametrize("loss", next(field.choices for field in describe(Adversarial) if field.name == "loss"))
def test_every_loss_works_between_unlike_sets(loss):
    model = build(noise((3, 37, 42)), noise((1, 9, 6), count=22), loss=loss, r1=1, batch=25)
    for player, networks in model.players().items():
        gradients = torch.autograd.grad(model.loss(player, model.draw(0, 0)), list(networks.parameters()))
        assert 0 < sum(gradient.abs().sum() for gradient in gradients) < np.inf


def test_the_papers_networks_work_at_16_pixels():
    model = build(noise((1, 28, 28)), noise((3, 12, 12)), network="paper")
    assert [tuple(images.shape) for images in model.draw(0, 0)] == [(4, 1, 16, 16), (4, 3, 16, 16)]
    widths = [layer.out_channels for layer in model.generators[0].modules() if hasattr(layer, "out_channels")]
    assert widths == [64, 128, 256, 256, 256, 128, 64, 3]
    assert all(model.loss(player, model.draw(0, 0)).isfinite() for player in model.players())


def test_labels_play_no_part_in_training():
    a, b = bars(0), bars(1)
    models = build(a, b), build(*(dataclasses.replace(data, labels=None) for data in (a, b)))
    assert len({model.loss("generator", model.draw(0, 0)).item() for model in models}) == 1


def test_the_cycle_term_is_the_weighted_round_trip_error():
    without, weighted = (build(bars(0), bars(1), cycle=cycle) for cycle in (0, 3))
    (a, b), (forth, back) = without.draw(0, 0), without.generators
    error = (back(forth(a)) - a).abs().mean() + (forth(back(b)) - b).abs().mean()
    torch.testing.assert_close(weighted.loss("generator", [a, b]) - without.loss("generator", [a, b]), 3 * error)


@pytest.mark.parametrize(
    ("data", "message"), [(lambda: block("ring").load(), "input 'b' gets"), (lambda: noise((1, 3, 9)), "4 pixels")]
)
def test_unfit_data_is_named(data, message):
    with pytest.raises(LoopwrightError, match=message):
        build(bars(0), data())


def test_framing_finds_a_margin_and_otherwise_resizes():
    full = noise((1, 8, 8), 400).train
    with_margin = np.pad(full, [(0, 0), (0, 0), (2, 6), (5, 1)])
    images = as_tensor(full, CPU)
    assert (Framing(with_margin, full)(as_tensor(with_margin, CPU)) - images).abs().mean() < 0.05
    assert (Framing(full, noise((3, 12, 20), 400).train)(images) - conform(images, (1, 12, 20))).abs().mean() < 0.05
    assert Framing(full * 0, full)(images).isfinite().all()


def test_framing_inverts_only_between_black_and_white_backgrounds():
    dark = bars(0).train
    images = as_tensor(dark, CPU)
    torch.testing.assert_close(Framing(dark, 255 - dark)(images), -images, atol=1e-3, rtol=0)
    torch.testing.assert_close(Framing(dark, dark // 2 + 128)(images), images, atol=0.05, rtol=0)


class Transpose(nn.Module):
    def forward(self, images):
        return images.mT


def examine(a, b, forth, back=None, discriminator=lambda images: images.mean((2, 3))):
    directions = [Direction(*sets, forth, back or forth, discriminator) for sets in ((a, b), (b, a))]
    return TranslationExaminer(directions, CPU, silent)


def test_permuting_the_classes_at_zero_cycle_loss_is_caught():
    a, b = bars(0), bars(1)
    honest, permuting = examine(a, b, nn.Identity()), examine(a, b, Transpose())
    sources, _, round_trips = np.moveaxis(permuting.preview()["translations"], 2, 0)
    assert np.array_equal(sources, round_trips)
    assert permuting.preview()["hallucinated"].all()
    assert permuting.measure()["hallucination"] >= permuting.measure()["class_changed"] > 0.95
    assert honest.measure()["class_changed"] < 0.05
    assert honest.measure()["hallucination"] == pytest.approx(honest.floor, abs=0.1)

    unlabelled = examine(dataclasses.replace(a, labels=None), b, Transpose()).measure()
    assert unlabelled.keys() == FIVE_FIGURES
    assert unlabelled["hallucination"] < 0.25  # so only the classes give it away


def test_classes_are_matched_by_name():
    a = dataclasses.replace(bars(0), classes=("level", "upright"))
    swapped, unrelated = (dataclasses.replace(bars(1), classes=names) for names in (("Upright", "Level"), ("x", "y")))
    assert examine(a, swapped, Transpose()).measure()["class_changed"] < 0.05
    assert examine(a, unrelated, Transpose()).measure().keys() == FIVE_FIGURES
    assert translate_labels(np.arange(3), ("7", "x", "1"), np.arange(10), None).tolist() == [7, UNKNOWN, 1]


def test_nearest_images_are_from_the_targets_training_set():
    a, b = bars(0), bars(1)
    directions = [
        Direction(source, target, lambda images, target=target: as_tensor(target.train[: len(images)], CPU), abs, abs)
        for source, target in ((a, b), (b, a))
    ]
    nearest = TranslationExaminer(directions, CPU, silent).preview()["nearest"]
    assert nearest[..., 0].tolist() == [list(range(SHOWN))] * 2


def test_rejection_trades_variety_for_safety():
    def spoil_upright_bars(images):
        upright = images.mean(2).amax((1, 2)) > 0
        return torch.where(upright[:, None, None, None], 1.0, images)

    examiner = examine(bars(0), bars(1), spoil_upright_bars, nn.Identity(), lambda images: -images.mean((2, 3)))
    (plain_setting, plain, _), *_, (safe_setting, safe, shown) = examiner.survey()
    assert (plain_setting, plain) == ({REJECTED: 0}, examiner.measure())
    assert safe_setting[REJECTED] > 0.5
    assert safe["hallucination"] < 0.25 < 0.45 < plain["hallucination"]
    assert (shown["translations"][:, :, 1].min(axis=(2, 3, 4)) < 255).all()


def test_translations_that_are_not_finite_count_as_hallucinated():
    assert {figures["hallucination"] for _, figures, _ in examine(bars(0), bars(1), torch.log).survey()} == {1}


def test_the_classifier_is_seeded_and_cached_and_leaves_the_random_stream(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_HOME", str(tmp_path))
    data, stream = bars(0), torch.get_rng_state()
    Classifier(data.train, data.labels * 5)
    assert torch.equal(stream, torch.get_rng_state())
    (cached,) = (tmp_path / "classifiers").iterdir()
    first = cached.read_bytes()
    cached.write_bytes(first[:50])
    torch.rand(1)
    Classifier(data.train, data.labels * 5)
    assert cached.read_bytes() == first
    monkeypatch.setattr(Classifier, "_fit", None)
    predicted = Classifier(data.train, data.labels * 5).predict(as_tensor(data.held_out, CPU).numpy())
    assert (predicted == data.held_out_labels * 5).mean() > 0.95


@pytest.mark.parametrize("name", ["cyclegan-digits", "paper-cyclegan"])
def test_the_examples_run_offline_and_say_so(name):
    diagram = open_project(f"example:{name}").diagram
    a, b = load_data(diagram)
    assert a.description.startswith("Half of the MNIST starter digits")
    assert b.description.startswith("Stand-in for USPS")
    assert isinstance(diagram.block("cyclegan").textbook(), CycleGanPlant)
