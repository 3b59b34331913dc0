"""The Python files that a project's custom models name."""

from pathlib import Path

from loopwright.diagram.plant import plant_if
from loopwright.errors import LoopwrightError
from loopwright.files import write_atomically
from loopwright.models.custom.block import Custom
from loopwright.models.custom.source import Source, read_source
from loopwright.project.project import Project


def custom_of(project: Project) -> tuple[str, Custom] | None:
    """The model that would train, if it is a custom one."""
    return plant_if(project.diagram, Custom)


def with_file(project: Project, file: Path | str) -> Project:
    """Its custom model takes this file, in whatever version is there."""
    found = custom_of(project)
    assert found
    return project.with_values({f"{found[0]}.file": str(file), f"{found[0]}.digest": ""})


def copy_bundled(source: Source, target: Path) -> Path:
    """The copy is trusted, since it holds nothing but Loopwright's own text. No file is replaced."""
    assert source.is_bundled
    if target.exists():
        raise LoopwrightError(f"{target} already exists. Choose another name.")
    write_atomically(target, source.text.encode())
    (copy := Source(read_source(target).path, source.text)).trust()
    return copy.path


def with_own_copy(example: Project, target: Path) -> Project:
    """An example that is to be saved at `target`, with its model's file, if it has one, copied beside that."""
    if (found := custom_of(example)) and (source := found[1].source()).is_bundled:
        if target.suffix.lower() == ".py":
            raise LoopwrightError(f"{target.name} should end in .loop. The Python file goes beside it.")
        return with_file(example, copy_bundled(source, target.with_suffix(".py")))
    return example
