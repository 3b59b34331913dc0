"""Reads and writes `.loop` files, and finds the examples."""

import errno
import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import loopwright_resources
from loopwright.diagram.blocks.nesting import MAX_DEPTH
from loopwright.diagram.parameters import Settings, shorten, suggest
from loopwright.errors import LoopwrightError
from loopwright.files import write_atomically
from loopwright.project.project import EXAMPLE_PREFIX as EXAMPLE_PREFIX
from loopwright.project.project import FORMAT, Project

DEFAULT_EXAMPLE = "gan-mnist"
MAX_BYTES = 16 * 2**20
MAX_VALUES = 200_000
MAX_ALL_BLOCKS = 5000
_MAX_LEVELS = 4 * MAX_DEPTH + 16  # a sub-diagram lies four levels of JSON deeper


def example_names() -> list[str]:
    names = (path.stem for path in loopwright_resources.EXAMPLES.glob("*.loop"))
    return sorted(names, key=lambda name: (name != DEFAULT_EXAMPLE, name))


def open_project(source: str | Path) -> Project:
    """Read a path, or `example:NAME`."""
    if str(source).startswith(EXAMPLE_PREFIX):
        name = str(source).removeprefix(EXAMPLE_PREFIX).lower()
        if name not in example_names():
            raise LoopwrightError(f"There is no example {shorten(name)}. {suggest(name, example_names())}")
        source = loopwright_resources.EXAMPLES / f"{name}.loop"
    path = Path(source)
    stored = read_versioned(path, "project")
    try:
        return anchored(Project.checked(stored), path.parent)
    except LoopwrightError as error:
        raise LoopwrightError(f"{path}: {error}") from None


def save_project(project: Project, path: Path) -> None:
    write_versioned(path, unanchored(project, path.parent))


def unanchored(project: Project, folder: Path) -> Project:
    """The project as a file in `folder` holds it."""
    folder = folder.resolve()

    def relative(target: str) -> str:
        return Path(os.path.relpath(target, folder) if Path(target).drive == folder.drive else target).as_posix()

    return project.with_paths(relative)


def write_versioned(path: Path, stored: Settings) -> None:
    """Never writes what `read_versioned` would refuse."""
    content = f"{stored.model_dump_json(indent=2)}\n".encode()
    _check_limits(path, len(content), json.loads(content))
    write_atomically(path, content)


def runs_folder(project: Project, path: Path) -> Path:
    return path.with_name(project.runs or f"{path.stem}.runs")


def anchored(project: Project, folder: Path) -> Project:
    """The project with its relative paths taken from `folder`."""
    return project.with_paths(lambda path: os.path.normpath(folder.resolve() / os.path.expanduser(path)))  # noqa: PTH111


def read_versioned(path: Path, what: str) -> dict[str, Any]:
    """A JSON object whose format this release knows."""
    try:
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, "It is a folder or a device")
        size = path.stat().st_size
        text = path.read_text("utf-8-sig") if size <= MAX_BYTES else "null"
        stored = json.loads(text, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise LoopwrightError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise LoopwrightError(f"{path} is not a Loopwright {what}: it is not UTF-8 text.") from None
    except RecursionError:
        raise LoopwrightError(f"{path} is not a Loopwright {what}: it is nested too deeply.") from None
    except ValueError as error:
        raise LoopwrightError(f"{path} is not a Loopwright {what}: {error}") from None
    _check_limits(path, size, stored)
    if not isinstance(stored, dict) or type(stored.get("format")) is not int:
        raise LoopwrightError(f"{path} is not a Loopwright {what}: it has no 'format' number.")
    if stored["format"] > FORMAT:
        raise LoopwrightError(
            f"{path} has format {stored['format']}, and this Loopwright reads up to {FORMAT}. Update to open it."
        )
    return stored


def _check_limits(path: Path, size: int, stored: Any) -> None:
    """Checking a file's content costs far more than parsing it, so its bulk is judged first."""
    if size > MAX_BYTES:
        raise LoopwrightError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    level, values, blocks = [stored], 0, 0
    for _ in range(_MAX_LEVELS):
        holders = [value for value in level if isinstance(value, dict | list)]
        if (values := values + sum(map(len, holders))) > MAX_VALUES:
            raise LoopwrightError(f"{path} holds more than the limit of {MAX_VALUES:,} values.")
        if (blocks := blocks + sum(isinstance(one, dict) and "type" in one for one in holders)) > MAX_ALL_BLOCKS:
            raise LoopwrightError(f"{path} holds more than the limit of {MAX_ALL_BLOCKS:,} blocks.")
        level = [value for one in holders for value in (one.values() if isinstance(one, dict) else one)]
    if level:
        raise LoopwrightError(f"{path} is nested too deeply: sub-diagrams nest at most {MAX_DEPTH} deep.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise LoopwrightError(f"the key {shorten(key)} stands twice in one object.")
    return values
