#!/usr/bin/env python3
"""Builds the installer for this system into `dist/`. It needs micromamba, mamba or conda, and fetches the rest."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PYTHON = "python 3.12.*"
TOOLS = "constructor>=3.14", "hatchling>=1.27"
CONDA_NAMES = {"matplotlib": "matplotlib-base", "PySide6-Essentials": "pyside6", "torch": "pytorch"}
WINDOW_ONLY = "pyside6", "pyqtgraph", "qtawesome"
TARGET_MB = 700


def conda_specs(*, for_gpu: bool = False) -> list[str]:
    """The project's dependencies in conda's terms. The environment for a GPU serves only the worker."""
    specs = [PYTHON, "pip"]
    for requirement in PROJECT["dependencies"]:
        if not (parts := re.fullmatch(r"([\w-]+)([<>=!][\d.,<>=!]+)", requirement)):
            sys.exit(f"The dependency {requirement!r} is more than a name and versions. Teach conda_specs its form.")
        name = CONDA_NAMES.get(parts[1], parts[1])
        build = (" cuda*" if for_gpu else " cpu*") if name in ("pytorch", "torchvision") else ""
        if not (for_gpu and name in WINDOW_ONLY):
            specs.append(f"{name} {parts[2]}{build}")
    return specs


def stage_recipe(recipe: Path) -> None:
    shutil.rmtree(recipe, ignore_errors=True)
    shutil.copytree(ROOT / "packaging" / "recipe", recipe)
    shutil.copy(ROOT / "LICENSE", recipe / "LICENSE.txt")
    for name, specs in (("specs.txt", conda_specs()), ("gpu-specs.txt", conda_specs(for_gpu=True))):
        (recipe / name).write_text("\n".join(specs) + "\n", "utf-8")


def run(*command: str | Path) -> None:
    environment = os.environ | {"LOOPWRIGHT_VERSION": PROJECT["version"]}
    if subprocess.run(command, cwd=ROOT, env=environment).returncode:
        sys.exit(f"This failed, and the cause is above: {' '.join(map(str, command))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "build", help="keeps the tools and the downloads")
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    options = parser.parse_args()
    work, out = options.work.resolve(), options.out.resolve()
    tools, recipe = work / "tools", work / "recipe"
    if not (conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)):
        sys.exit("The build needs micromamba, mamba or conda on the PATH.")
    stamp = tools / "tools.txt"
    if not (stamp.exists() and stamp.read_text("utf-8") == repr(TOOLS)):
        shutil.rmtree(tools, ignore_errors=True)
        run(conda, "create", "--yes", "--prefix", tools, "--override-channels", "--channel", "conda-forge", *TOOLS)
        stamp.write_text(repr(TOOLS), "utf-8")
    stage_recipe(recipe)
    tool: list[str | Path] = [conda, "run", "--prefix", tools]
    run(*tool, "hatchling", "build", "--target", "wheel", "--directory", recipe)
    run(*tool, "constructor", recipe, "--cache-dir", work / "cache", "--output-dir", out)
    shutil.rmtree(out / "tmp", ignore_errors=True)
    for installer in out.glob(f"Loopwright-{PROJECT['version']}-*"):
        if installer.suffix != ".sha256":
            print(f"{installer}: {installer.stat().st_size / 1e6:.0f} MB (target: under {TARGET_MB})")


if __name__ == "__main__":
    main()
