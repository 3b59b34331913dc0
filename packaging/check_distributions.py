#!/usr/bin/env python3
"""Builds the wheel and the source archive. Installs each, and the last commit by git, and runs the main job with it."""

import argparse
import os
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

from build_installer import ROOT
from checking import Shell, check_commands, expect

PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--borrow", action="store_true", help="use this Python's packages, and save their download")
    options = parser.parse_args()
    out = options.out.resolve()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        shell = Shell(root, variables | {"LOOPWRIGHT_HOME": str(root / "home"), "PYTHONUTF8": "1"})
        venv.create(root / "tools", with_pip=True)
        shell(builder := root / "tools" / PROGRAMS / "python", "-m", "pip", "install", "build")
        built = shell(builder, "-m", "build", "--outdir", out, ROOT)  # the wheel is made from the archive
        archive, wheel = (out / word for word in built.splitlines()[-1].split() if word.startswith("loopwright-"))
        venv.create(environment := root / "environment", with_pip=True)
        python = environment / PROGRAMS / "python"
        packages = Path(shell(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
        if options.borrow:  # as a bare path, which leaves out an editable Loopwright that may be there
            (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"), "utf-8")
        for number, source in enumerate((wheel, archive, f"git+{ROOT.as_uri()}")):
            shell(python, "-m", "pip", "install", *(["--ignore-installed", "--no-deps"] * options.borrow), source)
            place = shell(python, "-c", "import loopwright; print(loopwright.__file__)").strip()
            expect(Path(place).is_relative_to(packages), f"{source} installs")
            check_commands(shell, environment / PROGRAMS / "loopwright", root / f"run-{number}")
            shell(python, "-m", "pip", "uninstall", "--yes", "loopwright")
            expect(not any(packages.glob("loopwright*/**/*.py")), "it uninstalls")  # pip leaves the kernels of numba


if __name__ == "__main__":
    main()
