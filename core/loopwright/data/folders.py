"""Finds a data set's files in the folder that a user names."""

import re
from pathlib import Path

from loopwright.errors import LoopwrightError


def check_folder(folder: Path) -> None:
    if not folder.exists():
        raise LoopwrightError(f"The folder {folder} does not exist.")
    if not folder.is_dir():
        raise LoopwrightError(f"{folder} is a file. Name the folder that holds it.")


def find_file(folder: Path, name_pattern: str) -> Path | None:
    """In any case, and up to two folders deep, which is where torchvision puts its files."""
    check_folder(folder)
    name = re.compile(name_pattern, re.IGNORECASE)
    for depth in ("*", "*/*", "*/*/*"):
        found = sorted(path for path in folder.glob(depth) if name.fullmatch(path.name) and path.is_file())
        if len(homes := sorted({str(path.parent) for path in found})) > 1:
            raise LoopwrightError(f"Both {homes[0]} and {homes[1]} hold {found[0].name}. Choose one of the two.")
        if found:
            return found[0]
    return None
