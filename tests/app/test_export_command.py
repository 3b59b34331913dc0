import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image, ImageSequence

from diagrams import block, small_ring, with_optimizer
from exported import column, is_on_white, places_of, rows, texts
from loopwright.export.chart import BLUE, GREEN, ORANGE
from loopwright.optim.blocks.base import Optimizer
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run
from loopwright_app.cli import main
from made_runs import MARKUP, contents, made_run


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(small_ring(), tmp_path / "ring.loop")
    return [
        made_run(Path(f"ring.runs/00{seed + 1}"), np.arange(30) + 9 * seed, name, sampled=steps, training__seed=seed)
        for seed, (name, steps) in enumerate([(MARKUP, (10, 20, 30)), ("second", (10, 20)), ("third", ())])
    ]


@pytest.fixture
def call(capsys):
    def called(line, code=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        return err if code else out

    return called


@pytest.fixture
def export(call, runs):
    def exported(line):
        return Path(json.loads(call(f"export {line} --json"))["file"])

    return exported


def test_a_project_gives_the_response_that_simulate_does(export, call):
    simulated = json.loads(call("simulate ring.loop --set opt_g.lr=3e-3 --json"))
    table = export("ring.loop --set opt_g.lr=3e-3 --out new/folder/response.csv")
    assert column(table, "response").tolist() == simulated["traces"]["response"]
    words = set(texts(export("example:paper-ddpm --out response.SVG")))
    assert {"response", "reference", "seconds (100 steps each)"} <= words


def test_the_control_plots_are_those_of_the_simulated_loop(export, call, styled):
    values = "--set opt_g.lr=2e-3"
    simulated = json.loads(call(f"simulate ring.loop {values} --json"))
    bode = export(f"ring.loop {values} --what bode --out bode.csv")
    gain, phase = (column(bode, f"open loop ({name})") for name in ("gain, dB", "phase, °"))
    assert 180 + phase[np.abs(gain).argmin()] == pytest.approx(simulated["phase_margin_degrees"], abs=3)
    for what, series in (("poles", "poles ×"), ("locus", "now ■")):
        table = rows(export(f"ring.loop {values} --what {what} --out {what}.csv"))
        slowest = max(float(row["Re s, 1/s"]) for row in table if row["series"] == series)
        assert slowest == pytest.approx(simulated["poles_s"][0][0], abs=1e-4)
    assert {"real", "imaginary", "open loop"} <= set(texts(export("ring.loop --what nyquist --out n.svg")))


def test_the_stability_map_turns_unstable_at_the_gain_margin(export, call, styled):
    save_project(with_optimizer(open_project("example:paper-ddpm"), block("sgd", lr=1e-3)), Path("one.loop"))
    (name,) = open_project("one.loop").diagram.find(Optimizer)
    limit = 1e-3 * json.loads(call("simulate one.loop --json"))["gain_margin"]
    table = rows(export(f"one.loop --what map --axes {name}.weight_decay,{name}.lr --out map.csv"))
    up = list(table[0])[1]
    assert up == f"Learning rate ({name})"
    assert min(float(row[up]) for row in table if row["verdict"] == "unstable") == pytest.approx(limit, rel=0.15)


def test_runs_are_overlaid_as_the_window_left_them(export, runs):
    runs[1].relabel(hidden=True)
    picture = export("ring.runs --size 3x2 --out losses.png")
    assert [len(places_of(picture, colour)[0]) > 0 for colour in (BLUE, ORANGE, GREEN)] == [True, False, True]
    assert is_on_white(picture)
    words = set(texts(export("ring.runs/001 ring.runs/002 --time --log-y --smoothing 0.2 --out losses.svg")))
    assert {MARKUP, "second", "generator", "discriminator", "seconds", "loss", "(mean of 7 steps)"} <= words
    words = set(texts(export("ring.loop --what losses --over-seeds --smoothing 0 --out seeds.svg")))
    assert {f"{MARKUP} (2 seeds)", "(± s.d. over seeds)"} <= words


def test_tables_hold_what_was_logged(export):
    table = export("ring.runs/001 --out metrics.csv")
    assert column(table, "loss/discriminator").tolist() == list(range(0, 60, 2))
    assert {row["name"] for row in rows(table)} == {f"'{MARKUP}"}
    assert column(export("ring.runs/002 --what hallucination --out h.csv"), "hallucination").tolist() == [0.1, 0.05]
    table = export("ring.runs --what table --out table.csv")
    assert [(row["training.seed"], row["loss/generator"]) for row in rows(table)][1:] == [("1", "23.5"), ("2", "32.5")]


def test_samples_and_their_animation(export, runs):
    np.testing.assert_array_equal(np.load(export("ring.runs/001 --step 20 --out s.npy")), runs[0].samples(20)["points"])
    assert "second, step 20" in texts(export("ring.runs --what samples --out side.svg"))
    with Image.open(export("ring.runs/001 --out training.gif")) as film:
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(film)]
    assert len(frames) == 3
    for half in np.array_split(frames[0] != frames[1], 2, axis=1):  # the samples, and the line over the losses
        assert half.any()


def test_the_weights_load_into_the_network(export, call):
    call("train ring.loop --steps 4 --set training.checkpoint_every=2 --out real")
    stored = safetensors.torch.load_file(Run(Path("real")).folder.checkpoint_file(2))
    whole = safetensors.torch.load_file(export("real --step 2 --out whole.safetensors"))
    assert {f"model/{name}" for name in whole} == {name for name in stored if name.startswith("model/")}
    assert all(torch.equal(tensor, stored[f"model/{name}"]) for name, tensor in whole.items())
    last = safetensors.torch.load_file(export("real --network generator --out generator.safetensors"))
    assert {f"generator.{name}" for name in last} == {name for name in whole if name.startswith("generator.")}
    assert not all(torch.equal(tensor, whole[f"generator.{name}"]) for name, tensor in last.items())
    assert "Did you mean 'generator'" in call("export real --network generatr --out x.safetensors", 2)
    assert "The nearest: " in call("export real --step 3 --out x.safetensors", 2)


def test_the_diagram_needs_no_display_and_its_notes_stay_text(tmp_path):
    project = small_ring()
    save_project(project.changed(diagram=project.diagram.add("note", block("note", text=MARKUP))), tmp_path / "a.loop")
    bare = {key: value for key, value in os.environ.items() if "DISPLAY" not in key and key != "QT_QPA_PLATFORM"}
    line = [sys.executable, "-m", "loopwright_app", "export", "a.loop", "--what", "diagram", "--out", "a.svg"]
    subprocess.run(line, cwd=tmp_path, env=bare, check=True)
    words = texts(tmp_path / "a.svg")
    assert {"GAN", "opt_g", "opt_d"} <= set(words)
    assert MARKUP.replace(" ", "") in "".join(words).replace(" ", "")
    assert ', sans-serif"' in (tmp_path / "a.svg").read_text("utf-8")


def test_bad_input_is_named_and_changes_nothing(call, runs, tmp_path, styled):
    Path("old.pdf").write_text("old")
    before = contents(tmp_path), set(tmp_path.iterdir())
    for line, cause in {
        "ring.runs --out a.jpg": "use .pdf, .svg, .png, .csv",
        "ring.runs --out old.pdf": "add --force",
        "missing --out a.pdf": "Cannot read missing",
        "example:gan-ring --what losses --out a.pdf": "There is no run in gan-ring.runs",
        "ring.runs --what lossess --out a.pdf": "Did you mean 'losses'",
        "ring.runs --what scopes --out new/a.csv": "no run has logged this",
        "ring.runs --smoothing nan --out a.pdf": "from 0 to 1",
        "ring.runs --size 3 --out a.pdf": "as in 3.25x2.5",
        "ring.runs --log-y --out a.csv": "--log-y has no bearing",
        "ring.loop --what bode --axes a,b --out a.pdf": "--axes has no bearing",
        "ring.loop --what map --axes opt_g.lr --out a.pdf": "takes two parameters",
        "ring.loop --what map --axes opt_g.lr,opt_d.rl --out a.pdf": "Did you mean 'opt_d.lr'",
        "ring.loop --what map --axes opt_g.lr,all.lr --out a.pdf": "two different parameters",
        "ring.runs --out a.gif": "There are 3 runs here",
        "ring.runs/003 --out a.gif": "samples from two steps",
        "ring.runs/001 --what samples --step 15 --out a.png": "The last before it are at 10",
        "ring.runs/001 --out a.txt": "these samples go in",
        "ring.runs/001 --out a.safetensors": "has no checkpoint",
        "ring.runs/001 --out old.pdf/a.csv": "old.pdf is a file",
    }.items():
        assert cause in call(f"export {line}", 2)
    assert (contents(tmp_path), set(tmp_path.iterdir())) == before
    call("export ring.runs --out old.pdf --force")
    assert Path("old.pdf").read_bytes().startswith(b"%PDF")
