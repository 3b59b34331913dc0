import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch

from diagrams import block as made
from diagrams import with_optimizer
from loopwright.diagram.block import ENTRY_POINTS
from loopwright.diagram.editing import insert
from loopwright.diagram.graph import Wire
from loopwright.errors import LoopwrightError
from loopwright.models.custom.source import read_source
from loopwright.plant.blocks import Governor
from loopwright.plant.kick_result import Kick
from loopwright.plant.pilots import Tuning
from loopwright.progress import silent
from loopwright.project.comparison import differing
from loopwright.project.model_files import custom_of, with_file
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run
from loopwright.training.loop import Training
from loopwright.training.plant_jobs import run_plant_job
from loopwright.training.trainer import Trainer
from loopwright.training.warm_up import warm_up
from loopwright_app.cli import main

GUIDE = (Path(__file__).parents[2] / "docs" / "custom-models.md").read_text(encoding="utf-8")
SPREAD, PLUGIN = re.findall(r"```python\n(.*?)```", GUIDE, re.S)
CPU = torch.device("cpu")
BOWL = """import random, numpy, torch
def networks(shape):
    return torch.nn.ParameterList([torch.ones(3)])
def draw(size):
    return {"shift": torch.rand(3) + random.random() + numpy.random.rand()}
def loss(model, batch):
    return (torch.tensor([8.0, 2.0, 1.0]) * (model[0] - 0.01 * batch["shift"]).square()).sum() / 2
"""
SADDLE = """import torch
def networks(shape):
    return torch.nn.ParameterList([torch.ones(2)]), torch.nn.ParameterList([torch.ones(2)])
def draw(size):
    return torch.randn(2) / 100
def generator_loss(g, d, batch):
    return (g[0].square() / 2 + 2 * g[0] * (d[0] + batch)).sum()
def discriminator_loss(g, d, batch):
    return (d[0].square() / 2 - 2 * d[0] * (g[0] + batch)).sum()
"""


def project_for(file, text, example="custom-flow", *, trusted=True, with_data=True):
    file.write_text(text, encoding="utf-8")
    if trusted:
        read_source(file).trust()
    project = with_file(open_project(f"example:{example}"), file).with_values({"data.points": 300, "training.steps": 4})
    return project if with_data else project.changed(diagram=project.diagram.remove(["data"]))


def job(kind, project, **more):
    return run_plant_job({"job": kind, "project": project.model_dump(mode="json"), "device": "cpu", **more}, silent)


def train(project, path):
    Training.start(project, path, "cpu").run()
    return Run(path)


@pytest.fixture
def loopwright(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(line):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        return ended.value.code, *capsys.readouterr()

    return call


def test_the_guide_runs_and_its_model_fits_the_ring(loopwright):
    Path("spread.py").write_text(SPREAD)
    for line in re.search(r"```sh\n(.*?)```", GUIDE, re.S)[1].splitlines():
        code, _, err = loopwright(line.removeprefix("loopwright "))
        assert code == 0, err
    run = Run(Path("fitted"))
    # Each axis of the unit ring has variance ½, so the best Gaussian's loss is ½·ln(πe).
    assert run.series("loss/model")[1][-20:].mean() == pytest.approx(np.log(np.pi * np.e) / 2, abs=0.03)
    assert len({choice.setting["temperature"] for choice in run.choices}) == 7
    assert np.loadtxt("points.csv", delimiter=",", skiprows=1).shape == (500, 2)


def test_the_vae_learns_and_draws_images():
    trainer = Trainer(open_project("example:vae-mnist").with_values({"vae.options": "hidden=16, latent=4"}), CPU)
    losses = [trainer.advance()["loss/model"] for _ in range(40)]
    assert losses[0] == pytest.approx(784 * np.log(2), rel=0.05)  # an untrained decoder says ½ for every pixel
    assert losses[-1] < 0.7 * losses[0]
    few, many = trainer.model._sample(3), trainer.model._sample(300)
    assert many.shape == (300, 1, 28, 28)
    assert torch.equal(few, many[:3])


def test_the_probe_finds_the_curvature_of_a_file_with_its_own_data(tmp_path, loopwright):
    project = project_for(tmp_path / "bowl.py", BOWL + "print('hello')", with_data=False)
    save_project(with_optimizer(project, made("sgd", lr=0.01)), tmp_path / "bowl.loop")
    found = json.loads(loopwright("probe bowl.loop --json")[1])
    assert found["curvatures"]["model"] == pytest.approx(8, rel=0.01)
    assert found["linear_margin"] * 0.01 == pytest.approx(2 / 8, rel=0.02)


@pytest.mark.parametrize(("example", "text"), [("custom-flow", BOWL), ("custom-gan", SADDLE)], ids=["one", "two"])
def test_kick_test_tuner_and_governor_work_for_one_player_and_for_two(tmp_path, example, text):
    project = with_optimizer(project_for(tmp_path / "a.py", text, example, with_data=False), made("sgd", lr=0.05))
    name, block = custom_of(project)
    assert Kick.from_json(job("kick", project)).r_squared > 0.99  # these losses are quadratic
    best = Tuning.model_validate(job("tune", project, steps=50)).pilots[0]
    assert (set(best.blocks), bool(best.figures)) == (set(block.players), True)

    diagram = project.diagram
    for player in block.players:
        port = f"{name}.{block.port_name(player, 'update')}"
        optimizer = diagram.sources()[port].partition(".")[0]
        diagram = diagram.replace(optimizer, diagram.block(optimizer).changed(lr=30)).add(
            player + "_governor", Governor()
        )
        diagram = insert(diagram, player + "_governor", Wire(source=diagram.sources()[port], target=port))
    trainer = Trainer(project.changed(diagram=diagram), CPU)
    last = [trainer.advance() for _ in range(30)][-1]
    assert max(trainer.gains.values()) < 0.1
    assert max(last[f"loss/{player}"] for player in block.players) < 20


def test_damping_adds_the_square_of_the_discriminators_scores():
    trainer = Trainer(open_project("example:custom-gan").with_values({"data.points": 300}), CPU)
    last = trainer.model.discriminator[-1]
    with torch.no_grad():
        last.weight.zero_(), last.bias.fill_(3)
    plain = trainer.gradients(0)[0]
    trainer.damp(0.5)
    assert (trainer.gradients(0)[0] - plain).tolist() == pytest.approx([0.5 * 3**2, 0])


def test_a_run_keeps_its_version_of_the_file_and_resumes_exactly(tmp_path):
    project = project_for(tmp_path / "bowl.py", BOWL, with_data=False)
    whole, _ = train(project.with_values({"training.steps": 8}), tmp_path / "whole"), train(project, tmp_path / "half")
    edited = train(project_for(tmp_path / "bowl.py", BOWL.replace("8.0", "9.0"), with_data=False), tmp_path / "edited")
    Training.resume(tmp_path / "half", {"training.steps": 8}, "cpu").run()
    half = Run(tmp_path / "half")
    assert half.series("loss/model")[1].tolist() == whole.series("loss/model")[1].tolist()
    assert edited.latest("loss/model", 1) > half.latest("loss/model", 1)
    assert "model.version" in differing([half, edited])
    assert "model.version" not in differing([half, whole])


def test_labels_arrive_and_a_frozen_part_stays_in_eval_mode(tmp_path):
    text = """import torch
def networks(shape):
    return torch.nn.Sequential(torch.nn.BatchNorm1d(2).requires_grad_(False).eval(), torch.nn.Linear(2, 8))
def loss(model, batch, labels):
    assert model.training and not model[0].training
    assert (torch.atan2(batch[:, 1], batch[:, 0]) * 4 / torch.pi).round().remainder(8).eq(labels).all()
    return torch.nn.functional.cross_entropy(model(batch), labels)
def sample(model, count):
    return torch.randn(count, 2)
"""
    run = train(project_for(tmp_path / "a.py", text), tmp_path / "run")
    assert (run.step, [choice.setting for choice in run.choices]) == (4, [{}])


def test_nothing_runs_a_received_file_until_it_is_trusted(tmp_path, loopwright, monkeypatch):
    """The sender has trusted and trained it, and sends everything, with their own record of consent."""
    sent, mark = tmp_path / "sent", tmp_path / "ran"
    sent.mkdir()
    with monkeypatch.context() as sender:
        sender.setenv("LOOPWRIGHT_HOME", str(sent))
        project = project_for(sent / "a.py", SPREAD + f"open({str(mark)!r}, 'w').close()")
        save_project(project, sent / "a.loop")
        train(project, sent / "run")
    mark.unlink()
    refused = ["train sent/a.loop", "train sent/a.loop --out sent/run --resume --steps 9", "tune sent/a.loop"]
    for line in [*refused, "probe sent/a.loop", "probe sent/run", "sample sent/run --count 5"]:
        code, _, err = loopwright(line)
        assert (code, "add --trust" in err) == (2, True), line
    for work in (lambda: warm_up(project), lambda: job("kick", project)):
        with pytest.raises(LoopwrightError, match="not trusted"):
            work()
    for line in ("simulate sent/a.loop", "sample sent/run", "export sent/run --out w.safetensors"):
        assert loopwright(line)[0] == 0
    assert not mark.exists()
    assert not (sent / "a.runs").exists()

    assert loopwright("sample sent/run --count 5 --trust")[0] == 0
    mark.unlink()
    shutil.copytree(sent, tmp_path / "moved")
    (sent / "a.py").write_text((sent / "a.py").read_text() + " ")
    assert [loopwright(f"train {folder}/a.loop")[0] for folder in ("sent", "moved")] == [2, 2]
    (tmp_path / "moved" / "a.py").write_text("another = 'version'")
    assert "not the version" in loopwright("sample moved/run --count 5 --trust")[2]
    assert not mark.exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def loss(model, batch):", "def loss(model, batch)", "a.py, line 9: SyntaxError"),
        ("from torch import nn", "import no_such_thing", "a.py, line 2: ModuleNotFoundError"),
        ("from torch import nn", "raise SystemExit(4)", "a.py, line 2: SystemExit: 4"),
        ("log_prob(batch)", "log_prob(bach)", "a.py, line 10: NameError"),
        ("log_prob(batch)", "log_prob(batch.T)", "a.py, line 10: "),
        ("loss(model, batch)", "loss(model)", "a.py, line 9: TypeError"),
        (".mean()", "", r"line 9: loss\(\) should return a tensor of one number; got a tensor of shape \(256, 2\)"),
        (".mean()", ".mean().detach()", "line 9: .* no gradient"),
        ("def loss", "def generator_loss", r"no function loss\(\). It suits the block Custom game"),
        ("return nn.ParameterDict", "nn.ParameterDict", "line 5: .* one nn.Module; got NoneType"),
        ("})", "}).requires_grad_(False)", "no weights to train"),
        ("torch.ones(shape)", "torch.ones(shape).double()", "mixes types"),
        ("sample([count])", "sample([1])", r"line 13: sample\(\) should return a tensor of shape"),
    ],
)
def test_a_fault_in_the_file_is_told_with_its_line(tmp_path, old, new, message):
    with pytest.raises(LoopwrightError, match=message):
        train(project_for(tmp_path / "a.py", SPREAD.replace(old, new)), tmp_path / "run")


def test_an_error_that_runaway_weights_cause_is_divergence(tmp_path):
    run = train(project_for(tmp_path / "a.py", SPREAD).with_values({"optimizer.lr": 9}), tmp_path / "run")
    assert run.info.status == "diverged"
    assert "a.py, line 10: ValueError" in run.info.message


@pytest.mark.parametrize("options", ["a", "a=b", "a=1, a=2", "a=nan", "1=2", "a=__import__('os')"])
def test_options_are_numbers_only(options):
    with pytest.raises(LoopwrightError, match="a new name and a number"):
        open_project("example:custom-flow").with_values({"model.options": options})


def test_a_copied_example_brings_its_own_file_and_replaces_none(loopwright):
    assert loopwright("examples vae-mnist --to mine.loop")[0] == 0
    source = custom_of(open_project("mine.loop"))[1].source()
    assert (source.path.name, source.is_trusted, source.is_bundled) == ("mine.py", True, False)
    Path("other.py").write_text("kept")
    assert "other.py already exists" in loopwright("examples vae-mnist --to other.loop")[2]
    assert (Path("other.py").read_text(), Path("other.loop").exists()) == ("kept", False)


def test_a_package_adds_blocks_and_a_broken_one_is_left_out(tmp_path):
    named = tomllib.loads(re.search(r"```toml\n(.*?)```", GUIDE, re.S)[1])["project"]["entry-points"][ENTRY_POINTS]
    (tmp_path / "halving_blocks.py").write_text(PLUGIN)
    (tmp_path / "clashing.py").write_text(PLUGIN.replace('"halving"', '"adam"'))
    (info := tmp_path / "halving-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: halving\nVersion: 1\n")
    entries = (f"{name} = {module}" for name, module in (named | {"clash": "clashing"}).items())
    (info / "entry_points.txt").write_text("\n".join([f"[{ENTRY_POINTS}]", *entries]))
    code = "from loopwright.diagram.block import catalogue as c; print(c()['halving'](lr=0.1).title, c()['adam'].title)"
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert done.stdout == "Halving Adam\n"
    assert "'clash' (clashing) are left out. TypeError: The kind 'adam' is taken" in done.stderr
