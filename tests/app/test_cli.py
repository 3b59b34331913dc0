import json
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from diagrams import small_ring
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run
from loopwright_app import system
from loopwright_app.cli import main


@pytest.fixture
def loopwright(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # Ctrl+C stays with pytest
    save_project(small_ring(), tmp_path / "ring.loop")

    def call(line):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        out, err = capsys.readouterr()
        return SimpleNamespace(
            code=ended.value.code, out=out, err=err, json=json.loads(out) if "--json" in line else None
        )

    return call


def test_examples_are_listed_and_copied_but_never_over_a_file(loopwright):
    assert loopwright("examples").out.startswith("gan-mnist")
    assert {"gan-ring", "paper-gan"} <= {one["name"] for one in loopwright("examples --json").json["examples"]}
    assert loopwright("examples gan-ring --to new/mine.loop").code == 0
    assert open_project("new/mine.loop") == open_project("example:gan-ring")
    assert loopwright("examples gan-mnist --to ring.loop").code == 2
    assert open_project("ring.loop") == small_ring()


def test_simulate(loopwright):
    assert "textbook plant, not your network" in loopwright("simulate example:gan-mnist").out
    slow, fast = (loopwright(f"simulate ring.loop --json --set opt_d.lr={lr}").json for lr in (5e-4, 1e-3))
    assert fast["traces"]["response"][5] > slow["traces"]["response"][5]
    assert len(slow["times"]) == len(slow["traces"]["response"]) == 6000
    assert (fast["stability"], fast["figures"]["overshoot_percent"]) == ("stable", 0)


def test_train_resume_and_sample(loopwright, tmp_path):
    first = loopwright("train ring.loop --steps 10 --seed 4 --set opt_g.lr=0.002 --json").json
    assert (first["status"], first["steps"], set(first["losses"])) == ("done", 10, {"generator", "discriminator"})
    assert first["steps_per_second"] > 0
    assert 0 <= first["creativity"] <= 1
    assert 0 <= first["hallucination"] <= 1
    resumed = loopwright("train ring.loop --resume --json").json
    whole = loopwright("train ring.loop --seed 4 --set opt_g.lr=0.002 --json").json
    assert (resumed["steps"], resumed["losses"], resumed["run"]) == (20, whole["losses"], first["run"])
    assert Run(tmp_path / "ring.runs" / "002").info.seed == 4

    chosen = loopwright("sample ring.runs/002 --alpha 1 --out points.csv --json").json
    assert chosen["creativity"] == max(choice.creativity for choice in Run(tmp_path / "ring.runs" / "002").choices)
    assert loopwright("sample ring.runs/002 --alpha 1 --count 7 --out few.npy").code == 0
    np.testing.assert_allclose(np.load("few.npy"), np.loadtxt("points.csv", delimiter=",", skiprows=1)[:7], atol=1e-6)
    loopwright("sample ring.runs/002")
    loopwright("sample ring.runs/002")
    assert {path.name for path in tmp_path.glob("*.png")} == {"samples.png", "samples-2.png"}
    assert "between 0 and 1" in loopwright("sample ring.runs/002 --alpha 2").err
    assert ".png" in loopwright("sample ring.runs/002 --out a.doc").err


def test_digits_say_which_data_they_used_and_come_as_a_sheet(loopwright):
    trained = loopwright("train example:gan-mnist --steps 2 --set gan.width=2 --out run")
    assert "starter digits" in trained.err
    loopwright("sample run --out sheet.PNG")
    with Image.open("sheet.PNG") as sheet:
        assert sheet.size == (8 * 30 + 2, 8 * 30 + 2)


def test_a_diverged_run_exits_with_3(loopwright):
    result = loopwright("train ring.loop --set opt_d.lr=1e30 --json")
    assert (result.code, result.json["status"]) == (3, "diverged")
    assert "Diverged at step 1" in result.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("simulate missing.loop", "Cannot read missing.loop"),
        ("missing.loop", "Cannot read missing.loop"),
        ("simulate .", "Cannot read"),
        ("simulate example:gan-mnst", "Did you mean 'gan-mnist'"),
        ("simulate ring.loop --set opt_g.lr", "BLOCK.PARAM=VALUE"),
        ("simulate ring.loop --set opt_g.lr=inf --json", "finite"),
        ("train ring.loop --steps -5", "training.steps"),
        ("train ring.loop --device tpu", "no device 'tpu'"),
        ("train ring.loop --resume", "no run to resume"),
        ("train ring.loop --resume --out nowhere", "not a run folder"),
        ("train ring.loop --out .", "already exists"),
        ("train ring.loop --out ring.loop/run", "ring.loop"),
        ("train example:gan-mnist --set data.source=full", "loopwright download mnist"),
        ("sample .", "not a run folder"),
        ("download mnst", "Did you mean 'mnist'"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(loopwright, line, cause):
    result = loopwright(line)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert cause in result.err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_headless_command_is_given(loopwright, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "loopwright train example:gan-mnist" in loopwright("").err
    report = loopwright("doctor --json").json
    assert "cpu" in report["devices"]
    assert any("no display" in line for line in report["missing"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux may lack Qt's libraries")
@pytest.mark.parametrize(
    ("manager", "command"),
    [("apt-get", "sudo apt-get install -y libxcb-cursor0"), ("dnf", "sudo dnf install -y xcb-util-cursor")],
)
def test_a_missing_library_is_named_with_its_command(loopwright, monkeypatch, manager, command):
    monkeypatch.setattr(system, "_loads", lambda name: name != "libxcb-cursor.so.0")
    monkeypatch.setattr("shutil.which", lambda program: program == manager)
    assert loopwright("ring.loop").err.endswith(f"{command}\n")


@pytest.mark.skipif(sys.platform == "win32", reason="a test cannot press Ctrl+C for one process there")
def test_ctrl_c_stops_with_a_checkpoint(tmp_path):
    save_project(small_ring(10**8), tmp_path / "long.loop")
    command = [sys.executable, "-m", "loopwright_app", "train", "long.loop", "--out", "run", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "run" / "samples" / "000000100.safetensors").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["status"]) == (0, "stopped")
    assert Run(tmp_path / "run").folder.checkpoint_steps()[-1] == result["steps"]


def test_probe_at_the_start_and_at_a_checkpoint(loopwright):
    found = loopwright("probe ring.loop --json").json
    assert found["optimizers"]["opt_g"]["critical_lr"] == pytest.approx(1e-3 * found["limit"])
    assert 0 < found["cost_steps"] <= 200
    loopwright("train ring.loop --out run")
    assert "from step 20" in loopwright("probe run --set opt_g.lr=0.002").out
    for line, cause in (("run --step 7", "nearest: 0, 20"), ("run --set gan.width=3", "gains only")):
        assert cause in loopwright(f"probe {line}").err


def test_tune_writes_its_choice_but_never_over_a_file(loopwright):
    best = loopwright("tune ring.loop --steps 60 --set opt_g.lr=9 --out tuned.loop --json").json["best"]
    assert open_project("tuned.loop").diagram.block("opt_g").lr == best["players"]["generator"]["lr"]
    assert loopwright("tune ring.loop --out tuned.loop").code == 2
    assert "at least 50 steps" in loopwright("tune ring.loop").err
