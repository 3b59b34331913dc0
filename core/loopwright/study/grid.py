"""Spells a study out into its cells. A run is named for all that decides its result, so none is ever repeated."""

import functools
import hashlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic_core

from loopwright.diagram.blocks.nesting import SubDiagram
from loopwright.diagram.blocks.note import Note
from loopwright.diagram.compiler import compile_controllers
from loopwright.diagram.editing import swap
from loopwright.diagram.graph import Diagram
from loopwright.diagram.parameters import describe, format_value, shorten, suggest
from loopwright.errors import LoopwrightError
from loopwright.models.base import find_model, pinned_diagram
from loopwright.plant.pilots import sole_optimizer
from loopwright.project.naming import describe_optimizers
from loopwright.project.project import Project
from loopwright.project.project_file import EXAMPLE_PREFIX, open_project
from loopwright.project.study_settings import Fairness, StudySettings, optimizer_kinds
from loopwright.simulation.design import Design
from loopwright.simulation.rivals import rates, with_optimizer
from loopwright.study.inputs import input_paths, signature
from loopwright.study.records import Cell, Combination, Manifest, Planned

MOST_CELLS = 10_000


@dataclass(frozen=True, eq=False)
class Loop:
    """A model, an optimizer and its gains, at the project's own rates and first seed. One probe serves all its runs."""

    project: Project
    probe: str
    is_probed: bool


@dataclass(frozen=True, eq=False)
class Rated:
    """A loop at one set of rates. The runs of all seeds share it, and its prediction."""

    loop: Loop
    margin: float | None
    factor: float


@dataclass(frozen=True)
class Grid:
    manifest: Manifest
    """In its cells, every row has its first seed before any has its second."""
    rated: dict[str, Rated]
    """By the name of their prediction."""
    models: dict[str, Project]


def spell_out(project: Project) -> Grid:
    """Raises `LoopwrightError` unless every cell is a project that can be compiled."""
    study = project.study or StudySettings()
    models = models_of(project)
    count_cells(project, models)
    signature_of = functools.cache(signature)
    rows: list[Planned] = []
    courses: list[str] = []
    rated: dict[str, Rated] = {}
    for combination, looped in _loops(models, study):
        compile_controllers(looped.diagram, *find_model(looped.diagram))
        trains_on_alpha = find_model(looped.diagram)[1].trains_on_alpha()
        for alpha in study.alphas or (None,):
            varied = looped.changed(alpha=alpha) if trains_on_alpha and alpha is not None else looped
            essence = _essence(varied, signature_of)
            loop = Loop(
                varied, _digest(essence, varied.training.seed), study.predict or Fairness.MARGIN in study.compare
            )
            for fairness, factor in itertools.product(study.compare, study.factors):
                margin = study.margin if fairness is Fairness.MARGIN else None
                if (margin or factor != 1) and not rates(varied.diagram):
                    raise LoopwrightError("To vary the learning rate, each loop must end in an optimizer or a Gain.")
                training = varied.training.model_dump(exclude={"seed", "probe_share", "keep_checkpoints"})
                course = _digest(essence, training, factor, margin and (margin, loop.probe))
                prediction = _digest(course, loop.probe, loop.is_probed, varied.simulation)
                rated.setdefault(prediction, Rated(loop, margin, factor))
                varying = combination.changed(compare=fairness, factor=factor, alpha=alpha)
                rows.append(Planned(combination=varying, prediction=prediction))
                courses.append(course)
    cells = [
        Cell(row=row, seed=seed, run=_digest(course, seed))
        for seed in range(project.training.seed, project.training.seed + study.seeds)
        for row, course in enumerate(courses)
    ]
    return Grid(Manifest(notes=project.notes, margin=study.margin, rows=tuple(rows), cells=tuple(cells)), rated, models)


def count_cells(project: Project, models: Mapping[str, Project] | None = None) -> int:
    """Quick, so that a form can show it as the user types, and a huge grid is refused at once."""
    study = project.study or StudySettings()
    variants = _variants(models or models_of(project), study)
    loops = sum(math.prod(len(study.values[key]) for key in targets) for *_, targets in variants)
    count = loops * len(study.compare) * len(study.factors) * max(len(study.alphas), 1) * study.seeds
    if count > MOST_CELLS:
        raise LoopwrightError(f"The study has {count:,} cells, and the limit is {MOST_CELLS:,}.")
    return count


def checked_loops(project: Project) -> Iterator[object]:
    """Raises at a bad value. It goes a loop at a time and compiles none, so that a window can answer in between."""
    return _loops(models_of(project), project.study or StudySettings())


def models_of(project: Project) -> dict[str, Project]:
    """By name. Each keeps its own length and intervals."""
    sources = project.study.models if project.study else ()
    others = [(Path(source.removeprefix(EXAMPLE_PREFIX)).stem, open_project(source)) for source in sources]
    models: dict[str, Project] = {}
    for name, model in [(find_model(project.diagram)[1].title, project), *others]:
        free = next(one for one in (name, *(f"{name} {number}" for number in range(2, 999))) if one not in models)
        try:
            training = model.training.changed(seed=project.training.seed)
            models[free] = model.changed(
                diagram=pinned_diagram(model.diagram), training=training, study=None, runs=None
            )
        except LoopwrightError as error:
            raise LoopwrightError(f"{free}: {error}" if others else str(error)) from None
    return models


def _variants(models: Mapping[str, Project], study: StudySettings) -> list[tuple[str, str, Project, dict[str, Any]]]:
    """Each model with each optimizer, and the parameters of it that each of the study's keys stands for."""
    variants, known = [], set[str]()
    for (model, project), kind in itertools.product(models.items(), study.optimizers or ("",)):
        project = _with_kind(project, kind) if kind else project
        targets = {key: [key] for key in project.values(paths=False)}
        for name, block in project.diagram.find(optimizer_kinds()[kind]).items() if kind else ():
            for field in describe(type(block)) if block.kind == kind else ():
                targets[f"{kind}.{field.name}"] = [*targets.get(f"{kind}.{field.name}", []), f"{name}.{field.name}"]
        # A block may bear the name of the optimizer that it was before.
        targets = {
            key: each for key, each in targets.items() if key.split(".")[0] not in set(study.optimizers) - {kind}
        }
        known |= targets.keys()
        variants.append((model, kind, project, {key: targets[key] for key in study.values if key in targets}))
    for key in study.values:
        if key in ("alpha", "training.seed"):
            raise LoopwrightError(f"A study varies {key} by its own setting, {key.removeprefix('training.')}s.")
        if any(key in project.values(paths=True) for project in models.values()):
            raise LoopwrightError(f"{key} is a path. Save a project for each, and add those to the study's models.")
        if key not in known:
            raise LoopwrightError(f"No cell of the study has {shorten(key)}. {suggest(key, sorted(known))}")
    return variants


def _loops(models: Mapping[str, Project], study: StudySettings) -> Iterator[tuple[Combination, Project]]:
    for model, kind, project, targets in _variants(models, study):
        seen = set()
        for values in itertools.product(*(study.values[key] for key in targets)):
            chosen = dict(zip(targets, values, strict=True))
            varied = project.with_values({name: value for key, value in chosen.items() for name in targets[key]})
            varied = varied.changed(diagram=pinned_diagram(varied.diagram))
            checked = varied.values()
            texts = {key: format_value(checked[targets[key][-1]]) for key in chosen if len(study.values[key]) > 1}
            if (same := tuple(texts.values())) not in seen:  # 1e-3 and 0.001 are one value
                seen.add(same)
                title = optimizer_kinds()[kind].title if kind else describe_optimizers(varied.diagram, with_rates=False)
                yield Combination(model=model, optimizer=title, values=tuple(texts.items())), varied


def _with_kind(project: Project, kind: str) -> Project:
    """A schedule, clip or governor around an optimizer stays. A loop without one optimizer is wired anew."""
    diagram = project.diagram
    names = [sole_optimizer(diagram, player) for player in find_model(diagram)[1].players]
    if None in names:
        return project.changed(diagram=with_optimizer(Design(diagram, project.simulation), kind).diagram)
    for name in filter(None, names):
        if diagram.block(name).kind != kind:
            diagram = swap(diagram, name, optimizer_kinds()[kind]())
    return project.changed(diagram=diagram)


def _essence(project: Project, signature_of: Callable[[Path], str]) -> object:
    """What decides a step's numbers. Notes, layout, and the place of the data do not."""
    inputs = {key: signature_of(path) for key, path in input_paths(project).items()}
    alpha = project.alpha if find_model(project.diagram)[1].trains_on_alpha() else None
    return _bare(project.with_paths(lambda _: "").diagram), inputs, alpha


def _bare(diagram: Diagram) -> object:
    blocks = [
        (name, node.type, node.bypassed, _bare(block.diagram) if isinstance(block, SubDiagram) else block)
        for name, node in sorted(diagram.blocks.items())
        if not isinstance(block := node.params, Note)
    ]
    return blocks, sorted(diagram.sources().items())


def _digest(*parts: object) -> str:
    return hashlib.sha256(pydantic_core.to_json(parts)).hexdigest()[:16]
