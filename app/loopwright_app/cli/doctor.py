"""The commands that look after the installation."""

import importlib.metadata
import os
import platform
import signal
import subprocess
import sys
from typing import Annotated

import typer

from loopwright.data.blocks.published import published_sets
from loopwright.diagram.block import load_plugins
from loopwright.diagram.parameters import shorten, suggest
from loopwright.environment.choice import Choice, is_lent, module_command
from loopwright.errors import LoopwrightError
from loopwright.language import hub
from loopwright_app import system
from loopwright_app.cli.common import JsonOption, print_json, print_rows, progress_display

_PACKAGES = "loopwright", "torch", "torchvision", "numpy", "numba", "control", "scikit-fuzzy"
_WORKER_COMMANDS = "train", "sample", "probe", "tune", "study", "score", "find-alpha"


def download(
    name: Annotated[str, typer.Argument(help="The data set, such as mnist.")],
    model: Annotated[bool, typer.Option("--model", help="NAME is a language model on Hugging Face.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Download a full data set, or a pretrained language model. Nothing else ever does."""
    if model or "/" in name:
        with progress_display() as progress:
            folder = hub.download_model(name, progress)
        if as_json:
            print_json({"model": name, "folder": str(folder)})
        else:
            print(f"{name} is in {folder}")
        return
    sets = published_sets()
    if name.lower() not in sets:
        raise LoopwrightError(f"There is no data set {shorten(name)} to download. {suggest(name, sets)}")
    chosen = sets[name.lower()]
    with progress_display() as progress:
        chosen.download(progress)
    if as_json:
        print_json({"data": chosen.kind, "folder": str(chosen.home())})
    else:
        print(f"{chosen.title} is in {chosen.home()}")


def setup(
    gpu: Annotated[bool, typer.Option("--gpu", help="Download the CUDA build of torch for the worker.")] = False,
    extras: Annotated[bool, typer.Option("--extras", help="Download the optional packages.")] = False,
    python: Annotated[str, typer.Option(metavar="PATH", help="Work in this Python, or environment.")] = "",
    default_python: Annotated[bool, typer.Option("--default-python", help="Work in Loopwright's own again.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Enable a GPU, install the extras, or choose the Python that does the work. A failure changes nothing."""
    from loopwright.environment import changes

    if gpu + bool(python) + default_python > 1:
        raise LoopwrightError("--gpu, --python and --default-python each choose the worker's Python. Give one.")
    with progress_display() as progress:
        if python or default_python:
            changes.choose_python(python, progress)
        if gpu:
            changes.enable_gpu(progress)
        if extras:
            changes.install_extras(progress)
        chosen, missing = Choice.load().python or sys.executable, changes.missing_extras(progress)
    if as_json:
        print_json({"python": chosen, "missing_extras": missing})
    else:
        print_rows([("worker's Python", chosen), ("missing extras", ", ".join(missing) or "none")])


def hand_over(arguments: list[str]) -> None:
    """A command that needs torch runs where the window's worker does. This returns only if that is here."""
    if arguments[0] in _WORKER_COMMANDS and Choice.load().python and not is_lent():
        command = [*module_command("loopwright_app"), *arguments]
        if sys.platform != "win32":
            os.execv(command[0], command)
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches both, and the command may want to save first
        sys.exit(subprocess.run(command).returncode)


def _devices() -> list[str]:
    if Choice.load().python:
        from loopwright.environment.changes import try_out

        return try_out(Choice.load())
    from loopwright.training.devices import available_devices

    return available_devices()


def doctor(as_json: JsonOption = False) -> None:
    """Show versions and devices, what is missing, and how to get it."""
    from loopwright.environment import gpu, needs

    versions, missing = {"python": platform.python_version()}, []
    repair = "Run the installer again." if gpu.SPECS.is_file() else "Run: pip install --force-reinstall {}"
    for package in _PACKAGES:
        try:
            versions[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            missing.append(f"{package} is not installed. {repair.format(package)}")
    try:
        versions["PySide6"] = importlib.import_module("PySide6").__version__  # conda and pip name its package unalike
    except ImportError:
        missing.append(f"PySide6 does not load. {repair.format('PySide6-Essentials')}")
    for extra, wanted in needs.extras().items():
        found = {one.name: each.version for one in wanted for each in importlib.metadata.distributions(name=one.name)}
        versions |= found
        if len(found) < len(wanted):
            missing.append(f"The extra for {needs.PURPOSES.get(extra, extra)} is optional: loopwright setup --extras")
    worker, devices = Choice.load().python or sys.executable, []
    try:
        devices = _devices()
    except LoopwrightError as error:
        missing.append(f"The worker cannot start. {error}")
    except (ImportError, OSError) as error:
        missing.append(f"torch does not load ({error}). {repair.format('torch torchvision')}")
    if devices == ["cpu"] and gpu.has_nvidia_driver():
        missing.append(f"The GPU is not in use. {gpu.gpu_obstacle() or 'Run: loopwright setup --gpu'}")
    missing += load_plugins()
    if libraries := system.missing_libraries():
        missing.append(system.library_advice(libraries))
    if not system.has_display():
        missing.append("There is no display, so the window cannot open. Every command works without one.")
    missing += [
        f"The full {block.title} set is optional: loopwright download {kind}"
        for kind, block in published_sets().items()
        if not block.is_downloaded()
    ]
    places = {"platform": platform.platform(), "worker": worker}
    if as_json:
        print_json({"versions": versions, **places, "devices": devices, "missing": missing})
        return
    print_rows([*versions.items(), *places.items(), ("devices", ", ".join(devices) or "none")])
    print("\n" + ("\n".join(missing) or "Nothing is missing."))
