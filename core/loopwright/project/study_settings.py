"""The grid that a project's study runs over."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from loopwright.diagram.block import catalogue
from loopwright.diagram.parameters import Settings, shorten, suggest
from loopwright.optim.blocks.base import Optimizer


class Fairness(StrEnum):
    """What the optimizers have in common."""

    LR = "equal-lr"
    MARGIN = "equal-margin"

    @property
    def label(self) -> str:
        return "equal learning rate" if self is Fairness.LR else "equal margin"


def optimizer_kinds() -> dict[str, type[Optimizer]]:
    return {kind: block for kind, block in catalogue().items() if issubclass(block, Optimizer)}


def _check_kind(name: str) -> str:
    if (kind := name.strip().lower()) not in optimizer_kinds():
        raise ValueError(f"there is no optimizer {shorten(name)}. {suggest(name, optimizer_kinds())}")
    return kind


def _listed(value: Any) -> Any:
    """`--set` gives a list as one text, and a file may give a lone value bare."""
    if isinstance(value, str):
        return [part.strip() for part in value.replace(";", ",").split(",") if part.strip()]
    return value if isinstance(value, list | tuple) else [value]


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


_AXIS = BeforeValidator(_listed), AfterValidator(lambda values: tuple(dict.fromkeys(values)))
_Value = bool | int | float | str | tuple[float, ...] | None


class StudySettings(Settings):
    """Every combination of these is a cell. An empty list leaves the project as it is."""

    optimizers: Annotated[tuple[Annotated[str, AfterValidator(_check_kind)], ...], *_AXIS] = Field(
        (), description="Types of block, each of which takes the place of every player's optimizer."
    )
    compare: Annotated[tuple[Annotated[Fairness, BeforeValidator(_lower)], ...], *_AXIS] = Field(
        (Fairness.LR,), min_length=1, description="At the project's learning rates, at equal margin, or both."
    )
    margin: float = Field(4.0, gt=0, description="At equal margin, how many times below its limit each loop runs.")
    factors: Annotated[tuple[Annotated[float, Field(gt=0)], ...], *_AXIS] = Field(
        (1.0,), min_length=1, description="Factors on the learning rates."
    )
    values: dict[str, Annotated[tuple[_Value, ...], *_AXIS, Field(min_length=1)]] = Field(
        {}, description="Values to try for BLOCK.PARAMETER, or for OPTIMIZER.PARAMETER as in pid.kd."
    )
    alphas: Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], *_AXIS] = Field(
        (), description="The values of α at which each run is judged. Without any, it is judged as it ends."
    )
    models: Annotated[tuple[str, ...], *_AXIS] = Field(
        (), description="Other projects, as paths or example:NAME, whose models join this one's."
    )
    seeds: int = Field(3, ge=1, le=10_000, description="How many seeds, counted up from the project's.")
    predict: bool = Field(True, description="Probe each loop, to set the measured plant's prediction beside its runs.")
    threads: int = Field(1, ge=1, le=1024, description="The cores that each run gets.")
