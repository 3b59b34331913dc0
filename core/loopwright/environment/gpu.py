"""Makes an environment with the CUDA build of torch, with the copy of conda that the installer leaves."""

import contextlib
import ctypes
import json
import shutil
import sys
from pathlib import Path

from loopwright.environment.programs import ProgramFailed, run_program
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress

CONDA = [str(Path(sys.prefix) / ("_conda.exe" if sys.platform == "win32" else "_conda"))]
SPECS = Path(sys.prefix) / "share" / "loopwright" / "gpu-specs.txt"
NEEDED_GB = 12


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
    command = [*CONDA, "create", "--yes", "--json", "--prefix", str(folder), "--file", str(SPECS)]
    command += ["--override-channels", "--channel", "conda-forge", "--no-default-packages", "--no-shortcuts"]
    variables = {"CONDA_PKGS_DIRS": str(downloads), "CONDA_REGISTER_ENVS": "false", "TMPDIR": str(downloads)}
    try:
        run_program("Finding the packages", command, progress, _Fetching().watch, variables)
    except ProgramFailed as failure:
        raise LoopwrightError(_explain(failure)) from None


def _explain(failure: ProgramFailed) -> str:
    """conda's report is indented JSON, whose start may have been cut off."""
    for line in failure.lines:
        if line.startswith('"message":'):
            message = json.loads("{" + line.rstrip(",") + "}")["message"]
            return f"The packages could not be installed. {' '.join(message.split())[:400]}"
    return str(failure)


class _Fetching:
    """Follows conda, which tells how far each download is."""

    def __init__(self) -> None:
        self._shares: dict[str, float] = {}

    def watch(self, line: str) -> tuple[str, float] | None:
        with contextlib.suppress(ValueError, KeyError, TypeError):
            report = json.loads(line)
            self._shares[report["fetch"]] = 1 if report["finished"] else min(report["progress"], 0.99)
            done = sum(share == 1 for share in self._shares.values())
            if done == len(self._shares):
                return "Unpacking the packages", 0
            return f"Downloading: {done} packages are done", report["progress"]
        return None
