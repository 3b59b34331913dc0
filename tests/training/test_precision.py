import json
import shutil
from pathlib import Path

import pytest
import torch

from diagrams import block, governed, small_ring, with_optimizer
from loopwright.errors import LoopwrightError
from loopwright.models.gan.model import GanModel
from loopwright.models.model import Model
from loopwright.plant.probing import glance
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.project.run_folder import read_arrays
from loopwright.training import precision, rounded
from loopwright.training.branching import branch
from loopwright.training.loop import Training
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")
SMALL = [
    ("gan-mnist", {"gan.width": 4, "gan.batch": 8, "gan.r1": 1, "gan.loss": "wasserstein-gp"}),
    ("cyclegan-digits", {"cyclegan.width": 4, "cyclegan.batch": 4, "cyclegan.r2": 1}),
    ("ddpm-mnist", {"ddpm.width": 8, "ddpm.batch": 4}),
    ("ddpm-grid", {"ddpm.width": 4, "ddpm.batch": 16, "data.points": 100}),
    ("gpt-facts", {"gpt.width": 8, "gpt.heads": 2, "gpt.batch": 4, "data.sentences": 20, "gpt.objective": "J"}),
]


@pytest.fixture
def hardware(monkeypatch):
    """Sets whether the CPU has bfloat16. Every GAN then suits it."""
    monkeypatch.setattr(GanModel, "suits_bfloat16", lambda _: True)
    monkeypatch.setattr(rounded, "FEWEST", 0)
    monkeypatch.setattr(GanModel, "examiner", lambda *_: None)
    return lambda has: monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: has)


@pytest.mark.parametrize(("example", "values"), SMALL)
def test_fast_steps_follow_the_plain_gradient(example, values, monkeypatch):
    project = open_project(f"example:{example}").with_values(values)
    quick, low = (Trainer(project, CPU, precision=one) for one in ("float32", "bfloat16"))
    monkeypatch.setattr(Model, "takes_quick_layers", False)
    plain = Trainer(project, CPU, precision="float32")
    for trainer in (plain, quick, low):
        trainer.gains = dict.fromkeys(trainer.players, 0)  # so that each player meets the same weights
    expected = plain.take_step().losses
    for trainer, tolerance in ((quick, 1e-4), (low, 0.1)):
        assert trainer.take_step().losses == pytest.approx(expected, rel=tolerance / 10, abs=tolerance / 100)
        for name, player in plain.players.items():
            assert (trainer.players[name].gradient - player.gradient).norm() <= tolerance * player.gradient.norm()
    assert not any(torch.equal(low.players[name].gradient, player.gradient) for name, player in quick.players.items())
    assert not torch.is_autocast_enabled("cpu")


@pytest.mark.parametrize(("example", "values"), [("gan-ring", {"gan.width": 2, "gan.r1": 1}), SMALL[1]])
def test_weights_rounded_once_give_autocasts_steps(example, values, monkeypatch):
    project = with_optimizer(open_project(f"example:{example}").with_values(values), block("sgd", lr=0.1))
    plain = Trainer(project, CPU, precision="bfloat16")
    monkeypatch.setattr(type(plain.model), "suits_bfloat16", lambda _: True)
    monkeypatch.setattr(rounded, "FEWEST", 2049 if example == "cyclegan-digits" else 0)  # its pose is in float32
    once = Trainer(project, CPU, precision="bfloat16")
    assert any(once._rounded._sets.values())
    for _ in range(3):
        assert once.advance() == pytest.approx(plain.advance(), rel=2e-3)
    assert all(weight.dtype == torch.float32 for weight in once.model.parameters())


def test_measurements_stay_in_float32(hardware):
    full, low = (Trainer(small_ring(training__precision=one), CPU) for one in ("float32", "bfloat16"))
    assert (glance(full).jacobian == glance(low).jacobian).all()
    with full.borrowed(), low.borrowed():  # as in a kick test
        assert full.take_step() == low.take_step()
    assert full.take_step() != low.take_step()


def test_auto_needs_the_hardware_and_a_model_that_suits(hardware, monkeypatch):
    def chosen(wanted):
        return Trainer(small_ring(training__precision=wanted), CPU).precision

    hardware(True)
    assert [chosen("auto"), chosen("float32")] == ["bfloat16", "float32"]
    hardware(False)
    assert [chosen("auto"), chosen("bfloat16")] == ["float32", "bfloat16"]
    hardware(True)
    monkeypatch.setattr(GanModel, "is_untried_in_bfloat16", lambda _: True)
    assert chosen("auto") == "float32"
    monkeypatch.undo()
    hardware(True)
    monkeypatch.setattr(GanModel, "suits_bfloat16", lambda _: False)
    assert chosen("auto") == "float32"


def test_a_run_keeps_its_precision_and_resumes_bit_for_bit(hardware, tmp_path):
    hardware(True)
    for name, steps in (("whole", 12), ("parts", 6)):
        Training.start(governed(small_ring(steps)), tmp_path / name, "cpu").run()
    hardware(False)
    with pytest.raises(LoopwrightError, match="trains in bfloat16"):
        Training.resume(tmp_path / "parts", {"training.precision": "float32"}, "cpu")
    with pytest.raises(LoopwrightError, match="precision cannot change"):
        branch(Run(tmp_path / "whole"), 0, {"training.precision": "float32"}, tmp_path / "branch")
    Training.resume(tmp_path / "parts", {"training.steps": 12}, "cpu").run()
    runs = Run(tmp_path / "whole"), Run(tmp_path / "parts")
    whole, parts = (read_arrays(run.folder.checkpoint_file(12)) for run in runs)
    assert [run.info.precision for run in runs] == ["bfloat16"] * 2
    assert all(array.dtype == "float32" and (array == parts[name]).all() for name, array in whole.items())


def test_a_run_from_before_the_setting_stays_in_float32(hardware, tmp_path):
    hardware(True)
    path = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/ring.runs/001", tmp_path / "ring.runs/001")
    shutil.copy(Path(__file__).parents[1] / "fixtures/format-1/points.csv", tmp_path)
    assert "precision" not in json.loads((path / "run.json").read_text())
    training = Training.resume(path, {"training.steps": 13}, "cpu")
    training.run()
    assert training.trainer.precision == Run(path).info.precision == "float32"
