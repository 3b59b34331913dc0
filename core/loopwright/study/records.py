"""What a study's folder holds."""

from typing import Annotated, Literal

from pydantic import Field

from loopwright.diagram.parameters import Settings, format_value
from loopwright.metrics.tradeoff import Choice
from loopwright.project.project import FORMAT
from loopwright.project.run_folder import Status
from loopwright.project.study_settings import Fairness

Key = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
"""Names a file, so it can lead nowhere else."""


class Combination(Settings):
    """A row of the results: the cells that differ only in seed."""

    model: str
    optimizer: str
    values: tuple[tuple[str, str], ...] = ()
    compare: Fairness = Fairness.LR
    factor: float = 1.0
    alpha: float | None = None

    def texts(self) -> dict[str, str]:
        """By axis."""
        return {
            "model": self.model,
            "optimizer": self.optimizer,
            "compared at": self.compare.label,
            **dict(self.values),
            "factor": f"×{self.factor:g}",
            "α": format_value(self.alpha),
        }


class Cell(Settings):
    """Cells share a run where α alone tells them apart and the model does not train on it."""

    row: int = Field(ge=0)
    seed: int
    run: Key


class Planned(Settings):
    combination: Combination
    prediction: Key


class Manifest(Settings):
    """The study as it was last started."""

    format: Literal[1] = FORMAT
    notes: str
    margin: float
    rows: tuple[Planned, ...]
    cells: tuple[Cell, ...]


class Activity(Settings):
    """Holds only while the study's lock is held."""

    format: Literal[1] = FORMAT
    doing: str = ""
    running: dict[str, float] = Field(default={})
    """The share that is done of each run in progress."""
    share: float = 0.0
    seconds_left: float | None = None

    @property
    def summary(self) -> str:
        if (seconds := self.seconds_left) is None:
            return self.doing
        if seconds < 90:
            return f"{self.doing}, about {max(round(seconds / 5), 1) * 5} s left"
        return f"{self.doing}, about " + (
            f"{seconds / 60:.0f} min left" if seconds < 5400 else f"{seconds / 3600:.1f} h left"
        )


class Foretold(Settings):
    """What one plant says of a loop. Each figure is None where the response runs away, or does not have it."""

    score: float | None
    """Higher is better."""
    overshoot_percent: float | None
    ringing: float | None
    """How far the step response travels beyond its net change, as a share of its largest value."""


class Prediction(Settings):
    """Made before any of the row's runs."""

    format: Literal[1] = FORMAT
    rates: dict[str, float] = Field(default={})
    margin: float | None = None
    """How many times below the measured limit the rates lie."""
    textbook: Foretold | None = None
    measured: Foretold | None = None
    problem: str = ""


class Curve(Settings):
    steps: tuple[int, ...]
    values: tuple[float, ...]


class Outcome(Settings):
    """A run that has ended, in brief, so that a thousand are quick to read."""

    format: Literal[1] = FORMAT
    status: Status
    message: str = ""
    steps: int = 0
    seconds: float = 0.0
    device: str = ""
    data: tuple[str, ...] = ()
    floor: float | None = None
    measure: str = ""
    """For a language model, what `hallucination` must be called."""
    figures: dict[str, float] = Field(default={})
    curves: dict[str, Curve] = Field(default={})
    choices: tuple[Choice, ...] = ()
    """Those that some α picks."""
    is_tilted: bool = False
    """Whether the choices are a language model's tilts, each at the α that its setting gives."""
    sample_step: int | None = None
