"""Asks where an export goes, and writes it with progress and Cancel."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.progress import Cancelled, Progress, silent
from loopwright_app.dialogs import ask_save_path, warn
from loopwright_app.preferences import preferences
from loopwright_app.waiting import wait_for

TABLES = (".csv",)

Writer = Callable[[Path, Progress], None]


def export(
    parent: QWidget, what: str, name: str, suffixes: Sequence[str], write: Writer, *, in_thread: bool = True
) -> None:
    """`write` gets a path with one of the suffixes. In its thread, it must keep away from widgets."""
    if (path := _ask_path(parent, f"Export {what}", name, suffixes)) is None:
        return
    with telling_failure(parent):
        if path.suffix.lower() not in suffixes:
            raise LoopwrightError(f"{path.name} should end in {' or '.join(suffixes)}.")
        if in_thread:
            wait_for(parent, f"Exporting {what}", lambda progress: write(path, progress))
        else:
            write(path, silent)
        preferences().setValue("export_folder", str(path.parent))


@contextlib.contextmanager
def telling_failure(parent: QWidget) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        pass
    except (LoopwrightError, OSError, MemoryError) as error:
        warn(parent, f"Nothing was exported. {describe_failure(error)}")


def _ask_path(parent: QWidget, title: str, name: str, suffixes: Sequence[str]) -> Path | None:
    folder = Path(str(preferences().value("export_folder", Path.home())))
    proposal = folder / ((re.sub(r"[^\w-]+", "-", name).strip("-")[:80] or "export") + suffixes[0])
    return ask_save_path(parent, title, proposal, *(f"{suffix[1:].upper()} (*{suffix})" for suffix in suffixes))
