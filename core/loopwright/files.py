"""Where Loopwright keeps files, and how it replaces one safely."""

import contextlib
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs

from loopwright.errors import LoopwrightError

DRAFTS = ".*.tmp"
"""What a crash may leave of a file that was being replaced."""


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again, such as compiled kernels."""
    return _folder(platformdirs.user_cache_path("loopwright", appauthor=False), name)


def data_folder(name: str) -> Path:
    """A folder for things that should last, such as downloads and the runs of unsaved projects."""
    return _folder(platformdirs.user_data_path("loopwright", appauthor=False), name)


def _folder(default_root: Path, name: str) -> Path:
    folder = Path(os.environ.get("LOOPWRIGHT_HOME") or default_root) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def fingerprint(path: Path) -> str:
    """Differs once the file's content does. Empty if there is nothing to read."""
    with contextlib.suppress(OSError):
        if path.is_file():  # a device may never end
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def check_suffix(path: Path | None, allowed: Sequence[str], what: str = "this goes") -> None:
    if path and path.suffix.lower() not in allowed:
        raise LoopwrightError(f"Cannot write {path}: {what} in a {' or '.join(allowed)} file.")


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then replaces `path`. A reader, or a crash, finds the old file or the whole new one."""
    path = path.resolve()  # write through a link, not over it
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(path, draft)  # a private file stays private
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # name the file, not its draft
    finally:
        with contextlib.suppress(OSError):  # on a read-only disk even a missing file cannot be deleted
            draft.unlink()
