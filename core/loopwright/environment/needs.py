"""What Loopwright requires, and what a Python has of it."""

import json
import sys
from collections.abc import Iterable
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from loopwright.environment.choice import OWN_PYTHON
from loopwright.environment.programs import run_program
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress, silent

WINDOW_ONLY = "pyside6-essentials", "pyqtgraph", "qtawesome"
PURPOSES = {"lm": "pretrained language models", "cluster": "studies on a cluster", "logs": "TensorBoard logs"}
MARK = "loopwright:"
# For a Python of any age. The version comes first, since an old one fails at the import.
_SURVEY = f"""
import json, sys
sys.path[:] = [folder for folder in sys.argv[1:] + sys.path if folder]
found = dict(python="%d.%d.%d" % sys.version_info[:3])
if sys.version_info >= (3, 8):
    from importlib import metadata
    for one in metadata.distributions():
        found.setdefault(one.metadata.get("Name") or "", one.version)
print("{MARK}" + json.dumps(found))
"""

Versions = dict[str, str]


def requirements(extra: str = "") -> list[Requirement]:
    """Those of one extra, or else those of the worker."""
    found = []
    for requirement in map(Requirement, metadata.requires("loopwright") or ()):
        marker, requirement.marker = requirement.marker, None
        is_wanted = marker.evaluate({"extra": extra}) if marker else not extra
        if is_wanted and canonicalize_name(requirement.name) not in WINDOW_ONLY:
            found.append(requirement)
    return found


def extras() -> dict[str, list[Requirement]]:
    names = metadata.metadata("loopwright").get_all("Provides-Extra") or ()
    return {name: requirements(name) for name in names if name not in ("dev", "benchmarks")}


def survey(python: str, extras_folder: str = "", progress: Progress = silent) -> Versions:
    """The versions of a Python and of its packages."""
    flags = ["-I"] if sys.flags.isolated and not python else []
    lines = run_program("Looking at Python", [python or OWN_PYTHON, *flags, "-c", _SURVEY, extras_folder], progress)
    found: Versions = answer(lines, python)
    return {canonicalize_name(name): version for name, version in reversed(found.items())}


def answer(lines: list[str], python: str) -> Versions:
    for line in reversed(lines):
        if line.startswith(MARK):
            return dict(json.loads(line.removeprefix(MARK)))
    raise LoopwrightError(f"{python} is not a Python.")


def unmet(wanted: Iterable[Requirement], versions: Versions) -> list[str]:
    def is_met(one: Requirement) -> bool:
        version = versions.get(canonicalize_name(one.name))
        return bool(version and one.specifier.contains(version, prereleases=True))

    return [str(one) for one in wanted if not is_met(one)]
