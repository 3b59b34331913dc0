#!/usr/bin/env python3
"""Tries the Linux installer as a user with no Python, no network and no privileges, then uninstalls it.

It needs Xvfb, xdotool, gio, update-mime-database, unshare and setpriv.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from build_installer import ROOT, TARGET_MB
from checking import STEPS, Shell, check_commands, expect

NOBODY, PATIENCE_SECONDS = 65534, 180
# All that is on the user's PATH.
BASICS = "sh awk basename bash cat chmod dd df dirname env find grep head id ldd md5sum mkdir mktemp rm sed tail touch"
PROGRAMS = *BASICS.split(), "tr", "uname", "wc", "gio", "update-mime-database", "xdotool"


def find(program: str) -> str:
    return shutil.which(program) or sys.exit(f"This check needs {program}.")


def make_user(root: Path, display: str) -> Shell:
    home, programs = root / "Zoë Müller 環", root / "bin"
    for folder in (home, programs, root / "tmp"):
        folder.mkdir()
    for program in PROGRAMS:
        (programs / program).symlink_to(find(program))
    if os.geteuid():
        wrapper: tuple[str, ...] = find("unshare"), "--net", "--map-current-user"
    else:  # root could write to a read-only folder
        wrapper = find("unshare"), "--net", find("setpriv"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"
        root.chmod(0o755)
        for folder in (home, root / "tmp"):
            os.chown(folder, NOBODY, NOBODY)
    variables = {"HOME": home, "PATH": programs, "TMPDIR": root / "tmp", "LANG": "C.UTF-8", "DISPLAY": display}
    return Shell(home, {name: str(value) for name, value in variables.items()}, wrapper)


@contextlib.contextmanager
def screen(display: str) -> Iterator[str]:
    command = [find("Xvfb"), *display.split(), "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def eventually(test: Callable[[], object]) -> object:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := test()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return result


def processes_of(prefix: Path) -> list[Path]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found += [process] if (process / "exe").readlink().is_relative_to(prefix) else []
    return found


def check_licences(prefix: Path) -> None:
    names = [json.loads(record.read_bytes())["name"] for record in prefix.glob("conda-meta/*.json")]
    folder = prefix / "third-party-licences"
    listed = {line.split()[0] for line in (folder / "README.txt").read_text("utf-8").splitlines() if line}
    bare = sorted(name for name in names if not any((folder / name).glob("licenses/*")))
    is_whole = listed >= set(names) and not {"python", "pytorch", "qt6-main", "pyside6", "mkl"} & set(bare)
    expect(is_whole, f"the licences of {len(names)} packages are listed; these have no text of their own: {bare}")


@contextlib.contextmanager
def double_click(user: Shell, prefix: Path, file: Path, title: str) -> Iterator[Callable[[str], object]]:
    """Gives a function that presses keys in the window."""
    user.start("gio", "open", file).wait()
    search = "xdotool", "search", "--onlyvisible", "--name", f"{title}.*Loopwright"
    window = str(eventually(lambda: user(*search, must_work=False).strip()))
    expect(window, f"opening {file.name} from the desktop shows the window")

    def press(keys: str) -> None:
        user("xdotool", "windowfocus", "--sync", window, "sleep", "1", "key", keys)

    yield press
    press("ctrl+q")
    expect(eventually(lambda: not processes_of(prefix)), "it closes, and leaves no process")


def check_window(user: Shell, prefix: Path, program: Path) -> None:
    project = user.folder / "l'été $1.loop"
    user(program, "examples", "gan-ring", "--to", project, "--set", f"training.steps={STEPS}")

    def is_trained() -> bool:
        return any(json.loads(one.read_bytes())["status"] == "done" for one in user.folder.glob("*.runs/*/run.json"))

    with double_click(user, prefix, project, r"\$1") as press:
        lines = [line for process in processes_of(prefix) for line in (process / "maps").read_text().splitlines()]
        qt = {line[line.index("/") :] for line in lines if "libQt6" in line or "libxcb" in line}
        expect(qt and all(Path(path).is_relative_to(prefix) for path in qt), "Qt and xcb are the installation's own")
        press("ctrl+r")
        expect(eventually(is_trained), "Train in the window finishes a run")
        time.sleep(2)  # until the window has heard of it, and so has nothing to ask
    (broken := user.folder / "broken.loop").write_text("{")
    with double_click(user, prefix, broken, ""):
        pass


def check(installer: Path, root: Path, user: Shell) -> None:
    megabytes = installer.stat().st_size / 1e6
    expect(megabytes < TARGET_MB, f"the installer has {megabytes:.0f} MB (target: under {TARGET_MB})")
    expect(not user("sh", "-c", "command -v python python3", must_work=False), "there is no Python on the PATH")
    (disc := root / "téléchargé").mkdir()
    shutil.copy(installer, disc)
    disc.chmod(0o555)
    user("sh", disc / installer.name, "-b")
    prefix, program = user.folder / ".local" / "opt" / "loopwright", user.folder / ".local" / "bin" / "loopwright"
    size = sum(path.lstat().st_size for path in prefix.rglob("*")) / 1e9
    expect(program.exists(), f"it installs from a read-only folder into {prefix}, and takes {size:.1f} GB")
    check_licences(prefix)
    user("chmod", "-R", "a-w", prefix)
    user("touch", prefix / "trial", must_work=False)
    expect(not (prefix / "trial").exists(), "the installation is read-only from here on")
    try:
        check_commands(user, program, user.folder / "résultat")
        check_window(user, prefix, program)
    finally:
        for process in processes_of(prefix):
            os.kill(int(process.name), signal.SIGKILL)
        user("chmod", "-R", "u+w", prefix)
    user(prefix / "uninstall", "--yes")
    expect(not prefix.exists(), f"it uninstalls {[str(path) for path in prefix.rglob('*') if not path.is_dir()][:9]}")
    traces = [*(user.folder / ".local").rglob("*loopwright.*"), *program.parent.iterdir()]
    has_type = "loopwright" in user("gio", "info", "--attributes=standard::content-type", "broken.loop").split()[-1]
    expect(not traces and not has_type, f"the menu entry, the file type and the command are gone {traces}")
    expect(any(user.folder.glob("*.runs/*/run.json")), "the user's runs stay")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("installer", type=Path, nargs="?", default=max(ROOT.glob("dist/*.sh"), default=None))
    parser.add_argument("--display", default="", help="for Xvfb, such as :11; by default the first that is free")
    options = parser.parse_args()
    if not options.installer:
        sys.exit("There is no installer in dist/. Run packaging/build_installer.py first.")
    with tempfile.TemporaryDirectory() as root, screen(options.display) as display:
        check(options.installer, Path(root), make_user(Path(root), display))


if __name__ == "__main__":
    main()
