"""Reads a language model's project and run without torch."""

from collections.abc import Hashable

from loopwright.diagram.plant import plant_if
from loopwright.errors import LoopwrightError
from loopwright.language.blocks import Facts
from loopwright.language.frontier import Frontier, Truth
from loopwright.language.passage import Token, unpack_passage
from loopwright.models.base import data_blocks, find_model
from loopwright.models.gpt.block import Gpt
from loopwright.project.project import Project
from loopwright.project.run import Run


def gpt_of(project: Project) -> Gpt | None:
    """None if the project's model is of another kind, or if two are wired up."""
    found = plant_if(project.diagram, Gpt)
    return found[1] if found else None


def truth_of(project: Project) -> Truth | None:
    if (gpt := gpt_of(project)) is None:
        return None
    if gpt.has_reference():
        return Truth.REFERENCE
    return Truth.EXACT if isinstance(data_blocks(project.diagram)[0][1], Facts) else Truth.TEXT


def known_truth(source: Project | Run | None) -> Truth | None:
    """Like `truth_of`, but None where the wiring or the run's files leave it open."""
    try:
        return truth_of(source.project if isinstance(source, Run) else source) if source else None
    except LoopwrightError:
        return None


def model_settings(project: Project) -> Hashable:
    """All that a language model depends on before it is trained. None if the project has no such model."""
    if (gpt := gpt_of(project)) is None:
        return None
    if gpt.network == "pretrained":
        return gpt.name, gpt.folder, gpt.context, gpt.reference, gpt.reference_folder, gpt.objective
    try:
        texts = tuple(block for _, block in data_blocks(project.diagram))
    except LoopwrightError:
        texts = ()
    return gpt, texts, project.training.seed


def with_objective(project: Project, objective: str) -> Project:
    if gpt_of(project) is None:
        return project
    return project.with_values({f"{find_model(project.diagram)[0]}.objective": objective})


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
