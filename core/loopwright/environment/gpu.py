"""Makes an environment with the CUDA build of torch, with the copy of conda that the installer leaves."""

import contextlib
import ctypes
import json
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

from loopwright.environment.programs import ProgramFailed, run_program
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress

CONDA = [str(Path(sys.prefix) / ("_conda.exe" if sys.platform == "win32" else "_conda"))]
SPECS = Path(sys.prefix) / "share" / "loopwright" / "gpu-specs.txt"
NEEDED_GB = 12
_DOWNLOADS = ".conda", ".bz2", ".partial"


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def gpu_obstacle() -> str:
    """Why a download would be in vain, if it would."""
    if sys.platform == "darwin":
        return "On a Mac there is nothing to add: torch uses Apple's GPU, as the device mps, wherever it can."
    if not has_nvidia_driver():
        return "No NVIDIA driver was found. For another make of GPU, choose a Python whose torch supports it."
    if not SPECS.is_file():
        return "This copy came from pip. Install a CUDA build of torch beside it, or choose a Python that has one."
    return ""


def create_gpu_environment(folder: Path, downloads: Path, progress: Progress) -> None:
    downloads.mkdir()
    if (free := shutil.disk_usage(downloads).free / 1e9) < NEEDED_GB:
        raise LoopwrightError(f"It needs {NEEDED_GB} GB in {folder.parent}, where {free:.1f} GB are free.")
    command = [*CONDA, "create", "--yes", "--json", "--prefix", str(folder), *SPECS.read_text("utf-8").splitlines()]
    command += ["--override-channels", "--channel", "conda-forge", "--no-default-packages", "--no-shortcuts"]
    variables = {"CONDA_PKGS_DIRS": str(downloads), "CONDA_REGISTER_ENVS": "false", "TMPDIR": str(downloads)}

    def ask_conda(task: str, watcher: Progress, *options: str) -> Any:
        lines: list[str] = []
        try:
            run_program(task, [*command, *options], watcher, lines.append, variables)
        except ProgramFailed:
            if message := _report(lines).get("message"):
                raise LoopwrightError(f"{task} failed: {textwrap.shorten(message, 400)}") from None
            raise
        return _report(lines)

    def show_download(task: str, _: float) -> None:
        """conda tells its progress only to a terminal, so look at what has arrived."""
        with contextlib.suppress(FileNotFoundError):  # a finished file changes its name
            done = sum(file.stat().st_size for file in downloads.iterdir() if file.suffix in _DOWNLOADS)
            step = f"Downloading: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            progress(*((step, done / total) if done < total else (task, 0)))

    plan = ask_conda("Finding the packages", progress, "--dry-run")
    total = sum(package["size"] for package in plan.get("actions", {}).get("FETCH", ()))
    ask_conda("Installing the packages", show_download)


def _report(lines: list[str]) -> Any:
    """conda's JSON, which may stand among warnings."""
    try:
        return json.JSONDecoder().raw_decode("\n".join(lines[lines.index("{") :]))[0]
    except ValueError:
        return {}
