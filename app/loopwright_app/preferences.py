"""What the window remembers from one start to the next."""

from pathlib import Path

from PySide6.QtCore import QSettings

from loopwright.files import data_folder

MOST_RECENT = 10


def preferences() -> QSettings:
    return QSettings(str(data_folder("preferences") / "window.ini"), QSettings.Format.IniFormat)


def recent_projects() -> list[Path]:
    """The newest first."""
    stored = preferences().value("recent", [], list)
    return [Path(one) for one in stored if isinstance(one, str) and one] if isinstance(stored, list) else []


def remember_project(path: Path) -> None:
    paths = dict.fromkeys([path, *recent_projects()])
    preferences().setValue("recent", [str(one) for one in paths][:MOST_RECENT])


def forget_projects() -> None:
    preferences().remove("recent")
