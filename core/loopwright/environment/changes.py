"""Changes to the set-up. Each is made in a new folder and tried out, and only then becomes the choice."""

import contextlib
import json
import os
import shlex
import shutil
import uuid
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout
from packaging.specifiers import SpecifierSet

from loopwright.environment import needs
from loopwright.environment.choice import Choice, home, interpreter, module_command, use_extras
from loopwright.environment.gpu import create_gpu_environment, gpu_obstacle
from loopwright.environment.programs import run_program
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress, silent

_PLACES = "bin/python", "Scripts/python.exe", "python.exe"


def choose_python(place: str, progress: Progress = silent) -> None:
    """`place` is a Python or the folder of an environment, or empty for Loopwright's own."""
    with _changing() as choice:
        choice = choice.model_copy(update={"python": _find_python(Path(place)) if place else ""})
        if place:
            _require_packages(choice, progress)
            try_out(choice, progress)
        choice.save()


def enable_gpu(progress: Progress = silent) -> None:
    """Give the worker an environment of its own, with the CUDA build of torch and the extras that it has now."""
    if obstacle := gpu_obstacle():
        raise LoopwrightError(obstacle)
    with _changing() as choice:
        python = choice.gpu_python
        if not Path(python).is_file():
            create_gpu_environment(folder := _new_folder(), _new_folder(), progress)
            python = _find_python(folder)
        choice = choice.model_copy(update={"python": python, "gpu_python": python})
        if "cuda:0" not in try_out(choice, progress):
            raise LoopwrightError("The CUDA build of torch finds no GPU. Update NVIDIA's driver, and try again.")
        (_with_extras(choice, python, progress) if choice.extras else choice).save()


def install_extras(progress: Progress = silent) -> None:
    """For the worker, and for the window too, which looks for models and reads logs."""
    with _changing() as choice:
        for python in dict.fromkeys(("", choice.python)):
            choice = _with_extras(choice, python, progress)
        choice.save()
    use_extras()


def missing_extras(progress: Progress = silent) -> list[str]:
    choice = Choice.load()
    interpreter(choice.python)  # which tells if it is gone
    found = [needs.survey(python, choice.extras_folder(python), progress) for python in {"", choice.python}]
    return [name for name, wanted in needs.extras().items() if any(needs.unmet(wanted, one) for one in found)]


@contextlib.contextmanager
def _changing() -> Iterator[Choice]:
    home().mkdir(exist_ok=True)
    try:
        lock = FileLock(home() / "lock").acquire(blocking=False)
    except Timeout:
        raise LoopwrightError("Another window or command is changing the set-up. Try again when it is done.") from None
    with lock:
        before = Choice.load()
        _sweep(before)  # what an earlier change replaced, or a crash left
        try:
            yield before
        finally:
            _sweep(before, Choice.load())  # a running worker may still import from the folders of `before`


def _new_folder() -> Path:
    return home() / uuid.uuid4().hex[:8]  # short, for Windows' limit on paths


def _sweep(*kept: Choice) -> None:
    for folder in home().iterdir():
        is_used = (folder.name in one.extras.values() or Path(one.gpu_python).is_relative_to(folder) for one in kept)
        if folder.is_dir() and not any(is_used):
            shutil.rmtree(folder, ignore_errors=True)


def _find_python(place: Path) -> str:
    place = Path(os.path.expanduser(place)).absolute()  # noqa: PTH111  # not resolved: a venv's Python is a link
    for path in (place, *(place / one for one in _PLACES)):
        if path.is_file() and os.access(path, os.X_OK):
            return str(path)
    raise LoopwrightError(f"{place} is neither a Python nor the folder of an environment.")


def _require_packages(choice: Choice, progress: Progress) -> None:
    versions = needs.survey(choice.python, progress=progress)
    oldest = metadata.metadata("loopwright")["Requires-Python"]
    if versions["python"] not in SpecifierSet(oldest):
        raise LoopwrightError(f"Loopwright needs Python {oldest}, and that is {versions['python']}.")
    if lacking := needs.unmet(needs.requirements(), versions):
        words = " ".join(f'"{one}"' for one in lacking)
        raise LoopwrightError(
            f"That Python lacks packages. Add them with:\n{shlex.quote(choice.python)} -m pip install {words}"
        )


def try_out(choice: Choice, progress: Progress = silent, *modules: str) -> list[str]:
    """Gives the devices that work."""
    command = [*module_command("loopwright.environment.trial", choice), *modules]
    return needs.answer(run_program("Trying it out", command, progress), choice.python)["devices"].split()


def _with_extras(choice: Choice, python: str, progress: Progress) -> Choice:
    wanted = [one for group in needs.extras().values() for one in group]
    if not needs.unmet(wanted, needs.survey(python, choice.extras_folder(python), progress)):
        return choice
    # pip's --target alone would fetch torch and NumPy again. So ask what this Python lacks, and fetch just that.
    folder, scratch = _new_folder(), _new_folder()
    scratch.mkdir()
    variables = {"TMPDIR": str(scratch)}
    pip = [*interpreter(""), "-m", "pip", "--disable-pip-version-check", "--no-input"]
    pip += [*(["--python", python] if python else []), "install", "--only-binary", ":all:"]
    report = scratch / "report.json"
    # With Loopwright's own needs, so that no package is replaced by one that it cannot use.
    limits = scratch / "limits.txt"
    limits.write_text("\n".join(map(str, needs.requirements())), "utf-8")
    planning = [*pip, "--dry-run", "--report", str(report), "--constraint", str(limits), *map(str, wanted)]
    run_program("Finding the packages", planning, progress, _Fetching(0).watch, variables)
    plan = [one["metadata"] for one in json.loads(report.read_bytes())["install"]]
    pins = [f"{one['name']}=={one['version']}" for one in plan]
    installing = [*pip, "--no-deps", "--target", str(folder), *pins]
    run_program("Installing the packages", installing, progress, _Fetching(len(pins)).watch, variables)
    choice = choice.model_copy(update={"extras": choice.extras | {python: folder.name}})
    modules = [one.name.replace("-", "_") for one in wanted if (folder / one.name.replace("-", "_")).is_dir()]
    try_out(choice.model_copy(update={"python": python}), progress, *modules)
    return choice


class _Fetching:
    """Follows pip. While it plans, the total is not known."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0

    def watch(self, line: str) -> tuple[str, float] | None:
        if line.startswith(("Collecting ", "Processing ")):  # from an index, or from a folder
            self._done += 1
            name = Path(line.split()[1]).name
            if self._total:
                return f"Fetching {name} ({self._done} of {self._total})", self._done / (self._total + 1)
            return f"Finding {name}", 0
        return ("Unpacking the packages", 0) if line.startswith("Installing collected") else None
