"""Real pip and real Pythons, with wheels that are made here. Only conda and the GPU are played by stand-ins."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock
from packaging.requirements import Requirement

from loopwright.environment import changes, gpu, needs
from loopwright.environment.choice import Choice, home, module_command
from loopwright.environment.programs import run_program
from loopwright.errors import LoopwrightError
from loopwright.progress import Cancelled
from loopwright.training.client import Worker

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_HOME", str(tmp_path / "hôme"))
    monkeypatch.setattr(sys, "path", list(sys.path))


def folders():
    return [path for path in home().iterdir() if path.is_dir()]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """The extra is `tool`, and pip sees only the wheels that are published here."""
    (shelf := tmp_path / "shelf").mkdir()
    for name, value in {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": shelf.as_uri(), "PIP_CONFIG_FILE": os.devnull}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(needs, "extras", lambda: {"lm": [Requirement("tool>=1")]})

    def make(name, code="", requires=()):
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n" + "".join(
            f"Requires-Dist: {r}\n" for r in requires
        )
        with zipfile.ZipFile(shelf / f"{name}-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}/__init__.py", code)
            wheel.writestr(f"{name}-1.dist-info/METADATA", about)
            wheel.writestr(
                f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")

    return make


def test_extras_bring_only_what_is_missing_and_reach_the_worker(publish, monkeypatch):
    publish("tool", "import part", requires=["part", "pillow"])
    publish("part")
    monkeypatch.setattr(changes, "try_out", lambda *_: ["cpu"])  # it loads torch, and has tests of its own below
    steps = []
    assert changes.missing_extras() == ["lm"]
    changes.install_extras(lambda *step: steps.append(step))
    assert changes.missing_extras() == []
    (folder,) = folders()
    assert sorted(path.name for path in folder.glob("*.dist-info")) == ["part-1.dist-info", "tool-1.dist-info"]
    assert sys.path[0] == str(folder)
    assert max(share for _, share in steps) > 0.5
    subprocess.run(module_command("part.__init__"), check=True, capture_output=True)


def test_extras_go_to_the_window_too_when_the_worker_has_another_python(monkeypatch):
    served = []
    monkeypatch.setattr(changes, "_with_extras", lambda choice, python, _: served.append(python) or choice)
    Choice(python=sys.executable).save()
    changes.install_extras()
    assert served == ["", sys.executable]  # the window reads logs itself


@pytest.mark.parametrize(("code", "cause"), [(None, "No matching distribution"), ("1 / 0", "ZeroDivisionError")])
def test_extras_that_cannot_be_fetched_or_loaded_change_nothing(publish, code, cause):
    if code:
        publish("tool", code)
    with pytest.raises(LoopwrightError, match=cause):
        changes.install_extras()
    assert (Choice.load(), folders()) == (Choice(), [])


def test_cancel_ends_a_silent_program_and_its_children(tmp_path):
    os.mkfifo(pipe := tmp_path / "held")
    reader, lines = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), []

    def progress(*_):
        if lines:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_program("Waiting", ["sh", "-c", '(echo began; sleep 600) 3>"$0" & wait', str(pipe)], progress, lines.append)
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # which comes only when its last writer has ended
    os.close(reader)


def test_work_goes_to_the_users_python_which_needs_no_loopwright(tmp_path):
    venv.create(place := tmp_path / "my énv", symlinks=True)
    with pytest.raises(LoopwrightError, match=r'-m pip install .*"torch>='):
        changes.choose_python(str(place))
    assert Choice.load() == Choice()

    used = tmp_path / "used.txt"
    note = f"import sys; print(sys.orig_argv[-1], file=open({str(used)!a}, 'a'), flush=True)"
    (next(place.glob("lib/*/site-packages")) / "lent.pth").write_text(f"{sysconfig.get_path('purelib')}\n{note}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", "")
        changes.choose_python(str(place))
        worker = Worker()
    worker.close(at_once=True)
    assert worker.process.args[0] == str(place / "bin" / "python")
    assert "loopwright.environment.trial" in used.read_text()
    assert b"--steps" in subprocess.check_output([sys.executable, "-m", "loopwright_app", "train", "--help"])
    assert used.read_text().endswith("--help\n")

    (place / "bin" / "python").unlink()
    with pytest.raises(LoopwrightError, match="is gone"):
        Worker()
    changes.choose_python("")
    assert module_command("any")[0] == sys.executable


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "neither a Python nor"),
        ("echo hello", "is not a Python"),
        ("exit 9", "exit code 9"),
        ("""echo 'loopwright:{"python": "3.9.2"}'""", r"needs Python >=3\.11, and that is 3\.9\.2"),
    ],
)
def test_what_cannot_be_the_workers_python_is_refused(tmp_path, text, cause):
    with pytest.raises(LoopwrightError, match=cause):
        changes.choose_python(script(tmp_path / "python", text) if text else str(tmp_path))
    assert Choice.load() == Choice()


@pytest.fixture
def conda(tmp_path, monkeypatch):
    """It makes an environment whose Python reports these devices, or it fails as conda does."""
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(gpu, "has_nvidia_driver", lambda: True)
    (tmp_path / "specs.txt").write_text("pytorch >=2.11 cuda*\n")
    monkeypatch.setattr(gpu, "SPECS", tmp_path / "specs.txt")
    monkeypatch.setattr(gpu, "NEEDED_GB", 0)

    def play(devices, failure=""):
        python = script(tmp_path / "python", f"""echo 'loopwright:{{"devices": "{devices}"}}'""")
        plan = json.dumps({"actions": {"FETCH": [{"size": 3}, {"size": 5}]}}, indent=2)
        ending = f"echo '{json.dumps({'message': failure}, indent=2)}'; exit 1" if failure else "echo"
        text = f"""
            case "$*" in *--dry-run) echo warning; echo '{plan}'; exit;; esac
            printf 12 > "$CONDA_PKGS_DIRS/libtorch.conda.partial"
            mkdir -p "$5/bin"; cp '{python}' "$5/bin"; {ending}"""
        monkeypatch.setattr(gpu, "CONDA", [script(tmp_path / "conda", text)])

    return play


def test_a_working_gpu_environment_becomes_the_workers_and_is_fetched_once(conda):
    conda("cuda:0 cpu")
    shares = []
    changes.enable_gpu(lambda _, share: shares.append(share))
    (folder,) = folders()
    assert module_command("any")[:2] == [str(folder / "bin" / "python"), "-I"]
    assert 0.25 in shares
    changes.choose_python("")
    conda("", failure="It must not be asked again")
    changes.enable_gpu()
    assert Choice.load().python == str(folder / "bin" / "python")


@pytest.mark.parametrize(("failure", "cause"), [("", "finds no GPU"), ("HTTP 000 CONNECTION FAILED", "CONNECTION")])
def test_a_gpu_environment_that_does_not_work_is_taken_away(conda, failure, cause):
    conda("cpu", failure)
    with pytest.raises(LoopwrightError, match=cause):
        changes.enable_gpu()
    assert (Choice.load(), folders()) == (Choice(), [])


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("has_nvidia_driver", bool, "No NVIDIA driver"), ("SPECS", Path(), "from pip"), ("NEEDED_GB", 10**9, "are free")],
)
def test_nothing_is_downloaded_in_vain(conda, monkeypatch, name, value, cause):
    conda("cuda:0 cpu")
    monkeypatch.setattr(gpu, name, value)
    with pytest.raises(LoopwrightError, match=cause):
        changes.enable_gpu()


def test_a_damaged_record_a_crash_and_a_second_window_do_no_harm():
    (home() / "half-made").mkdir(parents=True)
    (home() / "choice.json").write_text('{"python": ')
    assert module_command("any")[0] == sys.executable
    with FileLock(home() / "lock"), pytest.raises(LoopwrightError, match="Another window"):
        changes.choose_python("")
    assert folders()
    changes.choose_python("")
    assert not folders()
