"""The installer's own code. packaging/check_installer.py tries the installer as a whole."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from loopwright_resources import ICON

PACKAGING = Path(__file__).parents[1] / "packaging"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems use menuinst")


@pytest.fixture
def load(monkeypatch):
    for folder in (PACKAGING, PACKAGING / "recipe"):
        monkeypatch.syspath_prepend(folder)
    return importlib.import_module


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_every_dependency_reaches_the_installer(load):
    build = load("build_installer")
    cpu, gpu = (dict(spec.partition(" ")[::2] for spec in build.conda_specs(for_gpu=one)) for one in (False, True))
    assert len(cpu) == len(build.PROJECT["dependencies"]) + 2  # with Python and pip
    assert (cpu["pytorch"].split()[1], gpu["pytorch"].split()[1]) == ("cpu*", "cuda*")
    assert cpu.keys() - gpu.keys() == {"pyside6", "pyqtgraph", "qtawesome"}


@on_linux
@pytest.mark.skipif(not shutil.which("gio"), reason="needs gio, which reads the entry as a desktop does")
def test_the_menu_entry_survives_odd_names(load, home):
    prefix, project = home / 'Zoë\'s "own" $HOME `id` \\ apps', home / "l'été; $1.loop"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin" / "python").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (prefix / "bin" / "python").chmod(0o755)
    project.touch()
    load("freedesktop").Desktop(prefix).add(ICON)
    command = ["gio", "launch", home / ".local/share/applications/loopwright.desktop", project]
    variables = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    started = subprocess.check_output(command, env=variables, encoding="utf-8")
    assert started.splitlines() == ["-I", "-m", "loopwright_app.launch", str(project)]


@on_linux
def test_removal_restores_the_users_associations_and_spares_a_later_installation(load, home):
    associations, before = home / ".config" / "mimeapps.list", "# mine\n[Default Applications]\ntext/x-C=vi.desktop\n"
    associations.parent.mkdir()
    associations.write_text(before)
    old, new = (load("freedesktop").Desktop(home / name) for name in ("old", "new"))
    old.add(ICON)
    new.add(ICON)
    old.remove()
    assert associations.read_text().count("application/x-loopwright=loopwright.desktop") == 1
    assert str(home / "new") in (home / ".local/share/applications/loopwright.desktop").read_text()
    new.remove()
    assert associations.read_text() == before
    assert not list(home.rglob("loopwright*"))


def test_licences_are_kept_and_uninstalling_takes_only_what_was_installed(load, tmp_path):
    record = {"name": "tool", "version": "1", "build": "0", "license": "MIT", "files": ["lib/tool/a.py", "bin/tool"]}
    others = "lib/tool/__pycache__/a.pyc", "lib/ours.py", "_conda", "pkgs/tool-1-0/info/licenses/COPYING"
    for name in (*record["files"], *others, "conda-meta/tool.json", "bin/mine", "work/mine.loop"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(record))
    installation = load("installation")
    installation.gather_licences(tmp_path)
    shutil.rmtree(tmp_path / "pkgs")
    assert (tmp_path / "third-party-licences/tool/licenses/COPYING").is_file()
    assert (tmp_path / "third-party-licences/README.txt").read_text().split()[-3:] == ["tool", "1", "MIT"]
    installation.remove_files(tmp_path, [tmp_path / "lib/ours.py"])
    left = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")}
    assert left == {"bin", "bin/mine", "work", "work/mine.loop"}


@pytest.mark.parametrize("suffix", ["ico", "icns"])
def test_the_icon_is_drawn_for_windows_and_macos(load, tmp_path, suffix):
    load("installation").draw_icon(ICON, tmp_path / f"icon.{suffix}")
    with Image.open(tmp_path / f"icon.{suffix}") as opened:
        icon = opened.convert("RGBA")
    assert (icon.getpixel((0, 0))[3], icon.getpixel((icon.width // 2, icon.height // 16))) == (0, (26, 30, 37, 255))
