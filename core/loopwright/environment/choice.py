"""What the user has set up. A change counts only once it is written here, in one atomic step."""

import hashlib
import importlib
import importlib.util
import json
import os
import sys
from importlib import metadata
from pathlib import Path

from pydantic import BaseModel

from loopwright.errors import LoopwrightError
from loopwright.files import data_folder, write_atomically

PACKAGES = "loopwright", "loopwright_app", "loopwright_resources"
OWN_PYTHON = sys.executable


def home() -> Path:
    """One folder for each installation, since compiled packages fit one Python."""
    key = hashlib.sha256(os.fsencode(f"{sys.prefix} {sys.version_info[:2]}")).hexdigest()
    return data_folder("setup") / key[:8]


class Choice(BaseModel, frozen=True):
    python: str = ""
    """The worker's. Empty for the one that runs the window."""
    gpu_python: str = ""
    extras: dict[str, str] = {}
    """For each Python, a folder in `home()`."""

    @classmethod
    def load(cls) -> "Choice":
        try:
            return cls.model_validate_json((home() / "choice.json").read_bytes())
        except (OSError, ValueError):  # the installation works without it
            return cls()

    def save(self) -> None:
        home().mkdir(exist_ok=True)
        write_atomically(home() / "choice.json", self.model_dump_json(indent=2).encode())

    def extras_folder(self, python: str) -> str:
        return str(home() / self.extras[python]) if python in self.extras else ""


def interpreter(python: str) -> list[str]:
    """Our own environments are kept apart from the user's packages. -P: a file in the current folder is no library."""
    if python and not Path(python).is_file():
        raise LoopwrightError(
            f"The worker's Python, {python}, is gone. Choose another in the Run menu, or run: "
            "loopwright setup --default-python"
        )
    is_isolated = Path(python).is_relative_to(home()) if python else sys.flags.isolated
    return [python or OWN_PYTHON, "-I" if is_isolated else "-P"]


def module_command(module: str, choice: Choice | None = None) -> list[str]:
    """Runs a module of this copy of Loopwright in the chosen Python, with its extras."""
    choice = choice or Choice.load()
    specs = [importlib.util.find_spec(name) for name in PACKAGES]
    loan = {
        "packages": {spec.name: str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin},
        "records": str(metadata.distribution("loopwright").locate_file("")),
        "extras": choice.extras_folder(choice.python) or getattr(_lender(), "extras", ""),
    }
    return [*interpreter(choice.python), str(Path(__file__).with_name("boot.py")), json.dumps(loan), module]


def is_lent() -> bool:
    """Whether `module_command` started this process."""
    return _lender() is not None


def _lender() -> object:
    return next((finder for finder in sys.meta_path if type(finder).__name__ == "Lender"), None)


def use_extras() -> None:
    """Let this process import them."""
    if not is_lent() and (folder := Choice.load().extras_folder("")) and folder not in sys.path:
        sys.path.insert(0, folder)
        importlib.invalidate_caches()
