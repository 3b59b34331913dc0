"""Which parts of a project a probe depends on."""

from collections.abc import Hashable

from loopwright.errors import LoopwrightError
from loopwright.models.base import data_blocks, find_model
from loopwright.project.project import Project


def network_of(project: Project) -> Hashable:
    """Equal for projects whose model and data are the same. None if there is nothing to train."""
    try:
        return find_model(project.diagram)[1].pinned(), *(block.pinned() for _, block in data_blocks(project.diagram))
    except LoopwrightError:
        return None


def wiring_of(project: Project) -> Hashable:
    """Equal for projects that differ only in gains and layout."""
    diagram = project.diagram
    kinds = sorted(type(section).__name__ for _, section in project.sections())
    return *kinds, len(diagram.sources()), sum(node.bypassed for node in diagram.blocks.values())
