"""The commands that look after the installation."""

import importlib.metadata
import platform
from typing import Annotated

import typer

from loopwright.data.blocks.published import published_sets
from loopwright.diagram.block import load_plugins
from loopwright.diagram.parameters import shorten, suggest
from loopwright.errors import LoopwrightError
from loopwright.language import hub
from loopwright_app import system
from loopwright_app.cli.common import JsonOption, print_json, print_rows, progress_display

_PACKAGES = (
    "loopwright",
    "torch",
    "torchvision",
    "numpy",
    "numba",
    "control",
    "scikit-fuzzy",
    "PySide6-Essentials",
)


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


def doctor(as_json: JsonOption = False) -> None:
    """Show versions and devices, what is missing, and how to get it."""
    versions, missing = {"python": platform.python_version()}, []
    for package in _PACKAGES:
        try:
            versions[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            missing.append(f"{package} is not installed: pip install {package}")
    if hub.has_extra():
        versions["transformers"] = importlib.metadata.version("transformers")
    else:
        missing.append(hub.INSTALL_ADVICE)
    try:
        from loopwright.training.devices import available_devices

        devices = available_devices()
    except (ImportError, OSError) as error:
        devices = []
        missing.append(f"torch does not load ({error}): pip install --force-reinstall torch torchvision")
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
    if as_json:
        print_json({"versions": versions, "platform": platform.platform(), "devices": devices, "missing": missing})
        return
    print_rows([*versions.items(), ("platform", platform.platform()), ("devices", ", ".join(devices) or "none")])
    print("\n" + ("\n".join(missing) or "Nothing is missing."))
