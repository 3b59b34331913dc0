"""Which parameters may change during a run: those of the controllers, and α where it is part of the loss."""

from typing import Any

from loopwright.data.dataset import DataBlock
from loopwright.diagram.block import Block
from loopwright.diagram.plant import Plant
from loopwright.models.base import ModelBlock
from loopwright.project.project import Project


def controllers(project: Project) -> dict[str, type[Block]]:
    return {
        name: type(section)
        for name, section in project.sections()
        if isinstance(section, Block) and not isinstance(section, Plant | DataBlock)
    }


def differences(old: Project, new: Project) -> dict[str, Any]:
    """The new values of the parameters that both projects have."""
    before = old.values()
    return {key: value for key, value in new.values().items() if before.get(key, value) != value}


def gain_changes(old: Project, new: Project) -> dict[str, Any]:
    """Those of the `differences` that a run in progress can take on."""
    shared = {name for name, _ in controllers(old).items() & controllers(new).items()}
    takes_alpha = any(model.trains_on_alpha() for model in old.diagram.find(ModelBlock).values())
    return {
        key: value
        for key, value in differences(old, new).items()
        if key.rpartition(".")[0] in shared or (key == "alpha" and takes_alpha)
    }
