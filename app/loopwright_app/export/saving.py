"""Asks where an export goes, and writes it with progress and Cancel."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.progress import Cancelled, Progress, silent
from loopwright_app.preferences import preferences
from loopwright_app.runs.buttons import warn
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
    kinds = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in suffixes}
    dialog = QFileDialog(parent, title, str(preferences().value("export_folder", Path.home())), ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])  # so that the dialog asks about the file that is really written
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    dialog.selectFile(re.sub(r"[^\w-]+", "-", name).strip("-")[:80] + suffixes[0])
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path
