"""The set-up script, with the commands that it would run written down and not run."""

import importlib.util
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(tmp_path, monkeypatch):
    for name in ("run.py", "pyproject.toml", "app/loopwright_app/system.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    spec = importlib.util.spec_from_file_location("run", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    ran = []

    def record(command, **_):
        ran.append(" ".join(command))
        if "venv" in command:
            Path(module.PYTHON).parent.mkdir(parents=True, exist_ok=True)
            Path(module.PYTHON).touch()
        return SimpleNamespace(returncode=int(module.failing in command))

    def run(*arguments):
        ran.clear()
        module.main(list(arguments))
        return "\n".join(ran)

    module.subprocess, module.signal = SimpleNamespace(run=record), SimpleNamespace(signal=lambda *_: None, SIGINT=2)
    module.run, module.failing = run, None
    module.SYSTEM["missing_libraries"] = list
    monkeypatch.setattr(shutil, "which", lambda program: program == "apt-get")
    monkeypatch.setenv("DEBIAN_FRONTEND", "noninteractive")
    return module


def test_it_installs_once_and_again_only_when_the_needs_change(script):
    assert "pip install --editable .\n" in script.run()
    assert "pip" not in script.run("doctor")
    assert "pip install --editable .[dev]" in script.run("test", "-x")
    assert script.run("test", "-x").endswith("-m pytest -x")
    assert "pip" not in script.run()
    with (script.ROOT / "pyproject.toml").open("a") as file:
        file.write("# changed\n")
    assert "pip" in script.run()


def test_a_failed_install_is_tried_again(script):
    script.failing = "pip"
    with pytest.raises(SystemExit, match="failed"):
        script.run()
    script.failing = None
    assert "pip install" in script.run()


def test_missing_libraries_are_installed_by_root_and_named_for_others(script, monkeypatch):
    script.SYSTEM["missing_libraries"] = lambda: ["libEGL.so.1"]
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    with pytest.raises(SystemExit, match="sudo apt-get install -y libegl1"):
        script.run()
    assert "apt-get" not in script.run("train", "example:gan-ring")  # it needs no Qt
    monkeypatch.setattr("os.geteuid", lambda: 0)
    assert script.run().startswith("apt-get update\napt-get install -y libegl1\n")
