"""Reads a language model's project and run without torch."""

from loopwright.diagram.plant import find_plant
from loopwright.language.blocks import Facts
from loopwright.language.frontier import Frontier, Truth
from loopwright.language.passage import Token, unpack_passage
from loopwright.models.base import data_blocks
from loopwright.models.gpt.block import Gpt
from loopwright.project.project import Project
from loopwright.project.run import Run


def gpt_of(project: Project) -> Gpt | None:
    """None if the project's model is of another kind."""
    _, plant = find_plant(project.diagram) or ("", None)
    return plant if isinstance(plant, Gpt) else None


def truth_of(project: Project) -> Truth | None:
    if (gpt := gpt_of(project)) is None:
        return None
    if gpt.has_reference():
        return Truth.REFERENCE
    return Truth.EXACT if isinstance(data_blocks(project.diagram)[0][1], Facts) else Truth.TEXT


def tilt_of(project: Project) -> float:
    """The α by which to tilt the model's output. One that trains on J has α in its weights already."""
    gpt = gpt_of(project)
    return 0.0 if gpt and gpt.trains_on_alpha() else project.alpha


def stored_frontier(run: Run) -> Frontier | None:
    """That of the latest checkpoint, `run.choices[-1].step`. None before the first."""
    return Frontier.from_arrays(run.chosen_samples(run.choices[-1])) if run.choices else None


def stored_passage(run: Run, step: int) -> list[Token]:
    """What the untilted model wrote at one of `run.sample_steps`."""
    return unpack_passage(run.samples(step))
