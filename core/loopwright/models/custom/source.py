"""A model's Python file, and the user's consent to run it. Nothing here runs it.

Consent is a copy of the text in the user's data folder, named for that text and for the file's place. No project or
run can bring it along. The place counts, since the same text elsewhere may import other neighbours.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import loopwright_resources
from loopwright.errors import LoopwrightError
from loopwright.files import data_folder, write_atomically

MAX_BYTES = 2**20


@dataclass(frozen=True)
class Source:
    """The text is read once, so that what was shown, what was agreed to and what runs are the same."""

    path: Path
    text: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def is_bundled(self) -> bool:
        return self.path.parent == loopwright_resources.EXAMPLES.resolve()

    @property
    def is_trusted(self) -> bool:
        return self.is_bundled or _copy_of(self.path, self.digest).is_file()

    def check_trusted(self) -> None:
        if not self.is_trusted:
            raise LoopwrightError(
                f"{self.path} is a program, and you have not trusted it as it is now. Read it first. Then press "
                "Review in the window's inspector, or add --trust to the command."
            )

    def trust(self) -> None:
        if not (copy := _copy_of(self.path, self.digest)).is_file():
            write_atomically(copy, self.text.encode())


def read_source(file: str | Path, digest: str = "") -> Source:
    """With a digest, that version of the file: from the trusted copy, if the file has changed since."""
    path = Path(os.path.realpath(file))
    if digest and (copy := _copy_of(path, digest)).is_file():
        return Source(path, _read_text(copy))
    source = Source(path, _read_text(path))
    if digest not in ("", source.digest):
        raise LoopwrightError(f"{path} is not the version that the run was trained with. Bring that version back.")
    return source


def _copy_of(path: Path, digest: str) -> Path:
    place = hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
    return data_folder("trusted") / f"{place}-{digest}.txt"


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise LoopwrightError(f"{path} should be a Python file of at most {MAX_BYTES // 2**20} MB.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise LoopwrightError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise LoopwrightError(f"{path} is not UTF-8 text. Save it as that.") from None
