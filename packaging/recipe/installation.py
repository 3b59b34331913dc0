"""Runs in the installed Python: finishes the installation once conda's packages are in place, and takes it away."""

import contextlib
import json
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from freedesktop import Desktop

PREFIX, HERE = Path(sys.prefix), Path(__file__).parent
PYTHON = sys.executable, "-I"
CONDA = PREFIX / ("_conda.exe" if sys.platform == "win32" else "_conda")
MENUINST = CONDA, "menuinst", "--prefix", PREFIX, "--root-prefix", PREFIX
# What no package lists as its own.
OWN_FILES = "_conda", ".installer.info", ".nonadmin", "LICENSE.txt", "uninstall", "Menu/loopwright.*", "Menu/*.toml"
OWN_FOLDERS = "conda-meta", "share/loopwright", "third-party-licences", "var/cache/fontconfig"


def finish() -> None:
    (wheel,) = HERE.glob("*.whl")
    offline = "--isolated", "--no-cache-dir", "--no-index", "--no-deps", "--force-reinstall"
    quiet = "--quiet", "--no-warn-script-location", "--root-user-action=ignore", "--disable-pip-version-check"
    subprocess.run([*PYTHON, "-m", "pip", "install", *offline, *quiet, wheel], check=True)
    wheel.unlink()
    gather_licences(PREFIX)
    if sys.platform != "win32":
        # -I: packages of the user's own, in PYTHONPATH or their home folder, must not replace the installed ones.
        _write_script(PREFIX / "bin" / "loopwright", *PYTHON, "-m", "loopwright_app")
        _write_script(PREFIX / "uninstall", sys.executable, "-E", "-s", __file__, "uninstall")
    print("Compiling the kernels and preparing the first example...", flush=True)
    subprocess.run([*PYTHON, "-m", "loopwright.training.warm_up"], check=True)
    add_to_menu()
    if sys.platform != "win32":
        print(f"To remove Loopwright, run {shlex.quote(str(PREFIX / 'uninstall'))}")


def _write_script(path: Path, *command: str) -> None:
    path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', "utf-8")
    path.chmod(0o755)


def _packages(prefix: Path) -> list[dict[str, Any]]:
    return [json.loads(record.read_bytes()) for record in sorted(prefix.glob("conda-meta/*.json"))]


def gather_licences(prefix: Path) -> None:
    """Their texts are in the package cache, which the installer is about to delete."""
    folder, rows = prefix / "third-party-licences", []
    folder.mkdir(exist_ok=True)
    for package in _packages(prefix):
        name, version = package["name"], package["version"]
        about = prefix / "pkgs" / f"{name}-{version}-{package['build']}" / "info"
        for part in ("licenses", "recipe"):  # the recipe names the source, and holds the patches to it
            if (about / part).is_dir():
                shutil.copytree(about / part, folder / name / part, dirs_exist_ok=True)
        rows.append(f"{name:<28} {version:<16} {package.get('license', 'not stated')}\n")
    heading = (
        "The packages in this installation. The folder of each holds its licence texts and its recipe.\n"
        "Parts of one project may share a text, and some packages keep theirs in ../share/licenses.\n\n"
    )
    (folder / "README.txt").write_text(heading + "".join(rows), "utf-8")


def add_to_menu() -> None:
    from loopwright_resources import ICON

    if sys.platform == "linux":
        Desktop(PREFIX).add(ICON)
    else:
        draw_icon(ICON, PREFIX / "Menu" / f"loopwright.{'ico' if sys.platform == 'win32' else 'icns'}")
        subprocess.run([*MENUINST, "--install"], check=True)


def draw_icon(source: Path, target: Path) -> None:
    from PIL import Image
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    image = QImage(512, 512, QImage.Format.Format_RGBA8888)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(source)).render(painter)
    Image.frombytes("RGBA", (image.width(), image.height()), bytes(image.constBits())).save(target)


def remove_additions() -> None:
    """What "Enable GPU" and "Install extras" put in the user's folder."""
    from loopwright.environment.choice import home

    shutil.rmtree(home(), ignore_errors=True)


def uninstall() -> None:
    if "--yes" not in sys.argv and input(f"Remove Loopwright from {PREFIX}? [y/N] ").lower() not in ("y", "yes"):
        sys.exit("Nothing was removed.")
    try:
        (HERE / "trial").touch()
    except OSError as error:
        sys.exit(f"Nothing was removed, since {PREFIX} cannot be changed: {error.strerror}.")
    remove_additions()
    if sys.platform == "linux":
        Desktop(PREFIX).remove()
    else:
        subprocess.run([*MENUINST, "--remove"])
    remove_files(PREFIX, [Path(file.locate()).resolve() for file in metadata.files("loopwright") or ()])
    print("Loopwright is removed. Your projects, runs and preferences are untouched.")
    if PREFIX.exists():
        print(f"{PREFIX} stays, since it holds files that the installer did not put there.")


def remove_files(prefix: Path, from_wheel: list[Path]) -> None:
    """By name, since the folder may hold the user's work too."""
    files = [*from_wheel, *(prefix / name for package in _packages(prefix) for name in package["files"])]
    files += [path for pattern in OWN_FILES for path in prefix.glob(pattern)]
    for path in files:
        path.unlink(missing_ok=True)
    folders = [*(prefix / name for name in OWN_FOLDERS), *{path.parent / "__pycache__" for path in files}]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    for folder in sorted({up for path in folders for up in path.parents if up.is_relative_to(prefix)}, reverse=True):
        with contextlib.suppress(OSError):  # it is not empty
            folder.rmdir()


if __name__ == "__main__":
    {"finish": finish, "menu": add_to_menu, "remove-additions": remove_additions, "uninstall": uninstall}[sys.argv[1]]()
