"""The menu entry, the `.loop` file type and the `loopwright` command of one Linux user.

menuinst serves Windows and macOS. On Linux it passes file names through a shell, and rewrites the user's menu file.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

MIME_TYPE = "application/x-loopwright"
DEFAULTS, ASSOCIATION = "[Default Applications]", f"{MIME_TYPE}=loopwright.desktop;"
_TYPE = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MIME_TYPE}">
    <comment>Loopwright project</comment>
    <sub-class-of type="application/json"/>
    <icon name="loopwright"/>
    <glob pattern="*.loop"/>
  </mime-type>
</mime-info>
"""


class Desktop:
    def __init__(self, prefix: Path) -> None:
        self._data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        self._associations = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "mimeapps.list"
        self._entry = self._data / "applications" / "loopwright.desktop"
        self._type = self._data / "mime" / "packages" / "loopwright.xml"
        self._icon = self._data / "icons" / "hicolor" / "scalable" / "apps" / "loopwright.svg"
        self._link, self._command = Path.home() / ".local" / "bin" / "loopwright", prefix / "bin" / "loopwright"
        self._start = f"Exec={_quoted(prefix / 'bin' / 'python')} -I -m loopwright_app.launch %f"

    def add(self, icon: Path) -> None:
        entry = [
            "[Desktop Entry]",
            "Type=Application",
            "Name=Loopwright",
            "Comment=Design, predict and watch the training of generative models",
            self._start,
            "Icon=loopwright",
            "Categories=Science;ArtificialIntelligence;",
            f"MimeType={MIME_TYPE};",
            "StartupWMClass=Loopwright",
        ]
        _write_lines(self._entry, entry)
        _write_lines(self._type, _TYPE.splitlines())
        _write_lines(self._icon, _read_lines(icon))
        lines = _read_lines(self._associations)
        if not any(line.startswith(f"{MIME_TYPE}=") for line in lines):  # a choice of the user's stays
            lines += [] if DEFAULTS in lines else [DEFAULTS]
            lines.insert(lines.index(DEFAULTS) + 1, ASSOCIATION)
            _write_lines(self._associations, lines)
        if not os.path.lexists(self._link):
            self._link.parent.mkdir(parents=True, exist_ok=True)
            self._link.symlink_to(self._command)
        self._refresh()

    def remove(self) -> None:
        """Whatever another installation has taken over since is left to it."""
        if self._link.is_symlink() and self._link.readlink() == self._command:
            self._link.unlink()
        if self._start in _read_lines(self._entry):
            for path in (self._entry, self._type, self._icon):
                path.unlink(missing_ok=True)
            if ASSOCIATION in (lines := _read_lines(self._associations)):
                _write_lines(self._associations, [line for line in lines if line != ASSOCIATION])
            self._refresh()

    def _refresh(self) -> None:
        for program, folder in (("update-mime-database", "mime"), ("update-desktop-database", "applications")):
            if shutil.which(program):
                subprocess.run([program, self._data / folder], capture_output=True)


def _quoted(path: Path) -> str:
    """Escaped twice, as the Desktop Entry specification asks: as an argument, then as a string."""
    argument = re.sub(r'(["`$\\])', r"\\\1", str(path)).replace("%", "%%")
    return '"' + argument.replace("\\", "\\\\") + '"'


def _read_lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "surrogateescape").splitlines() if path.exists() else []


def _write_lines(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")
