"""Everything that a project file holds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator

from loopwright.diagram.blocks.nesting import SubDiagram, blocks_within
from loopwright.diagram.graph import RESERVED_NAMES, Diagram
from loopwright.diagram.parameters import Settings, describe, parameter, shorten
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.project.study_settings import StudySettings
from loopwright.simulation.settings import SimulationSettings

FORMAT: Literal[1] = 1
EXAMPLE_PREFIX = "example:"

Precision = Literal["float32", "bfloat16"]


def _interval(default: int, meaning: str) -> Any:
    return parameter(default, meaning, ge=1, slider=(10, 10_000), log=True, unit="steps")


def _check_runs_folder(name: str) -> str:
    if not name.endswith(".runs") or PureWindowsPath(name).name != name or not name.isprintable():
        raise ValueError(f"{shorten(name)} should be the bare name of a folder, ending in .runs.")
    return name


class TrainingSettings(Settings):
    """How long a run lasts, and how often it is looked at."""

    steps: int = parameter(
        3000, "The length of the run. At 0 the model is only measured.", ge=0, le=10**9, slider=(100, 100_000), log=True
    )
    seed: int = parameter(0, "Fixes the first weights, the batches and all noise.", ge=0, lt=2**63, slider=(0, 20))
    sample_every: int = _interval(50, "How often a few samples are stored.")
    measure_every: int = _interval(250, "How often hallucination and creativity are measured.")
    checkpoint_every: int = _interval(1000, "How often the weights are stored, and the choices for α measured.")
    keep_checkpoints: int = parameter(
        10, "How many of the latest checkpoints are kept, besides the best. 0 keeps all.", ge=0, slider=(0, 50)
    )
    probe_share: float = parameter(
        0.06, "The most of a run's time that goes to its live margin and forecast.", ge=0, le=0.5, slider=(0, 0.2)
    )
    precision: Literal["auto", "float32", "bfloat16"] = parameter(
        "auto",
        "Of the networks' arithmetic in training. Auto takes bfloat16 where that is faster and trains as well. "
        "Weights and measurements stay in float32.",
    )


class Project(Settings):
    """In memory, paths are absolute. In a file they are relative to it."""

    format: Literal[1] = FORMAT
    notes: str = ""
    diagram: Diagram = Diagram()
    simulation: SimulationSettings = SimulationSettings()
    training: TrainingSettings = TrainingSettings()
    alpha: float = parameter(
        0.5,
        "Picks the checkpoint and sampler setting with the least J = (1 − α)·hallucination − α·creativity.",
        ge=0,
        le=1,
        slider=(0, 1),
        label="α",
    )
    runs: Annotated[str, AfterValidator(_check_runs_folder)] | None = None
    """The folder beside the file that holds its runs."""
    study: StudySettings | None = None

    def sections(self) -> Iterator[tuple[str, Settings]]:
        """Everything that has parameters, by the name that `--set` uses."""
        yield from ((name, getattr(self, name)) for name in RESERVED_NAMES)
        yield from blocks_within(self.diagram)

    def values(self, *, paths: bool | None = None) -> dict[str, Any]:
        """Every parameter by its full name, or only those that are, or are not, paths."""
        return {
            f"{name}.{field.name}": getattr(section, field.name)
            for name, section in self.sections()
            for field in describe(type(section))
            if paths in (None, bool(field.path))
        } | ({} if paths else {"alpha": self.alpha})

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with parameters set by name, as in `adam.lr`, `group.gain.gain`, `training.steps` or `alpha`."""
        by_section: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in values.items():
            section, dot, name = key.rpartition(".")
            if not dot and key != "alpha":
                raise LoopwrightError(f"{shorten(key)} should have the form BLOCK.PARAMETER.")
            by_section[section][name] = value
        project = self.changed(**by_section.pop("")) if "alpha" in values else self
        for section, changes in by_section.items():
            if section in RESERVED_NAMES:
                project = project.changed(**{section: dict(getattr(project, section)) | changes})
            else:
                project = project.changed(diagram=_set_within(project.diagram, section, changes))
        return project

    def with_paths(self, convert: Callable[[str], str]) -> Self:
        project = self.with_values({key: convert(path) for key, path in self.values(paths=True).items() if path})
        if self.study and self.study.models:
            models = [one if one.startswith(EXAMPLE_PREFIX) else convert(one) for one in self.study.models]
            project = project.changed(study=self.study.changed(models=models))
        return project


def _set_within(diagram: Diagram, path: str, changes: dict[str, Any], prefix: str = "") -> Diagram:
    name, _, inner = path.partition(".")
    block = diagram.block(name)
    if inner:
        if not isinstance(block, SubDiagram):
            raise DiagramError(prefix + name, f"it is not a sub-diagram, so it holds no {shorten(inner)}.")
        changes = {"diagram": _set_within(block.diagram, inner, changes, f"{prefix}{name}.")}
    try:
        return diagram.replace(name, block.changed(**changes))
    except LoopwrightError as error:
        raise DiagramError(prefix + name, str(error)) from None
