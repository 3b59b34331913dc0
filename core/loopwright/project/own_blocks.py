"""The blocks that a user has saved. Each is a project file with that one block, in the user's data folder."""

from pathlib import Path
from urllib.parse import quote

from loopwright.diagram.block import Block
from loopwright.diagram.editing import alone
from loopwright.errors import LoopwrightError
from loopwright.files import data_folder
from loopwright.project.project import Project
from loopwright.project.project_file import open_project, save_project


def own_block_files() -> list[Path]:
    return sorted(path for path in data_folder("blocks").iterdir() if path.suffix.lower() == ".loop")


def own_block_file(name: str) -> Path:
    safe = "".join(letter if letter.isalnum() else quote(letter, safe=" ") for letter in name)
    return data_folder("blocks") / f"{safe}.loop"


def save_own_block(name: str, block: Block) -> None:
    save_project(Project(diagram=alone(name, block)), own_block_file(name))


def read_own_block(path: Path) -> tuple[str, Block]:
    blocks = open_project(path).diagram.blocks
    if len(blocks) != 1:
        raise LoopwrightError(f"{path} should hold one block, and holds {len(blocks)}.")
    ((name, node),) = blocks.items()
    return name, node.params
