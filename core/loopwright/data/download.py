"""Fetches a data set's files, with progress and cancel, which torchvision's own downloader lacks."""

import hashlib
import http.client
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from loopwright.errors import LoopwrightError
from loopwright.files import write_atomically
from loopwright.progress import Progress


@dataclass(frozen=True)
class RemoteFile:
    name: str
    md5: str
    addresses: tuple[str, ...]


def download(files: Sequence[RemoteFile], folder: Path, progress: Progress) -> None:
    """A file appears in `folder` only once it is whole and matches its checksum."""
    for number, file in enumerate(files, 1):
        target = folder / file.name
        if target.exists() and _md5(target.read_bytes()) == file.md5:
            continue
        failures = []
        for address in file.addresses:
            try:
                content = _fetch(address, f"Downloading {file.name} ({number} of {len(files)})", progress)
            except (OSError, http.client.HTTPException) as error:
                failures.append(f"{address}: {getattr(error, 'reason', error)}")
                continue
            if _md5(content) == file.md5:
                write_atomically(target, content)
                break
            failures.append(f"{address}: the file was cut short or altered")
        else:
            raise LoopwrightError(
                f"Could not download {file.name} ({'; '.join(failures)}). Check the connection and try again, "
                "or fetch the files another way and name their folder in the data block."
            )


def _fetch(address: str, task: str, progress: Progress) -> bytes:
    progress(task, 0)
    content = bytearray()
    with urllib.request.urlopen(address, timeout=20) as response:
        size = response.length
        while chunk := response.read1(1 << 16):
            content += chunk
            progress(task, len(content) / size if size else 0)
    return bytes(content)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
