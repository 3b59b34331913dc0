"""The files that a project reads, known by what they hold and not by where they lie."""

import hashlib
import os
from pathlib import Path

from loopwright.data.blocks.published import Published
from loopwright.files import fingerprint
from loopwright.project.project import Project
from loopwright.study.folder import StudyFolder

MOST_BYTES_READ = 2**30


def input_paths(project: Project) -> dict[str, Path]:
    """By the parameter that names each, or could name it: a download has a folder too."""
    paths = {key: Path(path) for key, path in project.values(paths=True).items() if path}
    for name, block in project.diagram.find(Published).items():
        if not block.folder and block.is_downloaded() and getattr(block, "source", "full") == "full":
            paths[f"{name}.folder"] = block.home()
    return paths


def files_of(path: Path) -> list[Path]:
    """Data may lie beside the project, whose own files and runs are no part of it."""
    if not path.is_dir():
        return [path] * path.is_file()
    found, seen = [], set()
    for folder, folders, names in os.walk(path, followlinks=True):
        seen.add(os.path.realpath(folder))
        folders[:] = [
            name
            for name in sorted(folders)
            if not (name.startswith(".") or name.endswith(".runs") or StudyFolder(Path(folder, name)).is_begun)
            and os.path.realpath(Path(folder, name)) not in seen
        ]
        found += [Path(folder, name) for name in sorted(names) if not (name.startswith(".") or name.endswith(".loop"))]
    return [file for file in found if file.is_file()]


def signature(path: Path) -> str:
    """Of the content. A folder with too much to read counts by its files' sizes and times."""
    if not path.is_dir():
        return fingerprint(path)[:32]
    stats = {file: file.stat() for file in files_of(path)}
    is_large = sum(stat.st_size for stat in stats.values()) > MOST_BYTES_READ
    listing = [
        (file.relative_to(path).as_posix(), (stat.st_size, stat.st_mtime_ns) if is_large else fingerprint(file))
        for file, stat in stats.items()
    ]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()[:32]
