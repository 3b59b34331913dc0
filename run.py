#!/usr/bin/env python3
"""Sets Loopwright up in `.venv`, then runs it.

python3 run.py              open the window
python3 run.py test [...]   run the tests; the rest goes to pytest
python3 run.py ...          any `loopwright` command
"""

from __future__ import annotations

import hashlib
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
SYSTEM = runpy.run_path(str(ROOT / "app" / "loopwright_app" / "system.py"))
OLDEST_PYTHON = (3, 11)


def step(task: str, command: list[str], advice: str = "") -> None:
    print(f"{task}...", file=sys.stderr, flush=True)
    # Standard output is kept for the command's own result.
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"{task} failed; the cause is above. {advice}")


def install(*, with_tests: bool) -> bool:
    """Says whether anything had to be installed."""
    stamp = VENV / "installed.txt"
    recipe = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    wanted = f"{recipe} dev" if with_tests else recipe
    if Path(PYTHON).exists() and stamp.exists() and stamp.read_text().startswith(wanted):
        return False
    advice = "On Debian and Ubuntu, first run: sudo apt-get install python3-venv"
    step("Making the virtual environment", [sys.executable, "-m", "venv", str(VENV)], advice)
    target = ".[dev]" if with_tests else "."
    step("Installing Loopwright (minutes, the first time)", [PYTHON, "-m", "pip", "install", "--editable", target])
    stamp.write_text(wanted)
    return True


def provide_qt_libraries() -> None:
    if not (missing := SYSTEM["missing_libraries"]()):
        return
    command = SYSTEM["install_command"](missing)
    if command is None or os.geteuid() != 0:
        sys.exit(SYSTEM["library_advice"](missing))
    if command[0] == "apt-get":
        os.environ.setdefault("DEBIAN_FRONTEND", "noninteractive")
        step("Updating the package lists", ["apt-get", "update"])
    step("Installing the system libraries that Qt needs", command)


def main(arguments: list[str]) -> int:
    if sys.version_info[:2] < OLDEST_PYTHON:
        sys.exit(f"Loopwright needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    testing = arguments[:1] == ["test"]
    opens_window = not arguments or arguments[0] == "open" or arguments[0].endswith(".loop") or ":" in arguments[0]
    if testing or (opens_window and SYSTEM["has_display"]()):
        provide_qt_libraries()
    if install(with_tests=testing) and not testing:
        step("Compiling the kernels and preparing the first example", [PYTHON, "-m", "loopwright.training.warm_up"])
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the command, which may want to save first
    if testing:
        return subprocess.run([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT).returncode
    return subprocess.run([PYTHON, "-P", "-m", "loopwright_app", *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
