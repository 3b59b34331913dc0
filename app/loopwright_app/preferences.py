"""What the window remembers from one start to the next."""

from PySide6.QtCore import QSettings

from loopwright.files import data_folder


def preferences() -> QSettings:
    return QSettings(str(data_folder("preferences") / "window.ini"), QSettings.Format.IniFormat)
