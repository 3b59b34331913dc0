"""What each kind of event in a run's log must hold, so that whatever shows it can rely on that."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from loopwright.metrics.tradeoff import Choice

LAST_STEP = 2**53  # steps are plotted as floats

Event = dict[str, Any]
Step = Annotated[int, Field(ge=0, le=LAST_STEP)]
Figure = float | None
"""The log holds null for a number that is not finite."""


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Event(_Shape):
    step: Step
    event: str


class _Total(_Shape):
    steps: Step = Field(0, alias="training.steps")


class _Set(_Event):
    values: _Total


class _Choice(_Shape):
    setting: dict[str, float]
    hallucination: FiniteFloat
    creativity: FiniteFloat


class _Choices(_Event):
    choices: list[_Choice]


class _Thinned(_Event):
    steps: list[Step]


class _Forecast(_Shape):
    middle: list[Figure]
    low: list[Figure]
    high: list[Figure]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if not len(self.middle) == len(self.low) == len(self.high):
            raise ValueError("A band is as long as its forecast.")
        return self


class _Probe(_Event):
    margins: dict[str, Figure] = Field(min_length=1)
    pole: list[Figure] = Field(min_length=2, max_length=2)
    ringing_steps: Figure
    reliable: bool
    forecasts: dict[str, _Forecast]


class _Governor(_Event):
    action: Literal["hold", "back"]
    gains: dict[str, float]
    damping: float
    to: Step | None = None

    @model_validator(mode="after")
    def _check_goal(self) -> Self:
        if self.action == "back" and self.to is None:
            raise ValueError("Going back has a goal.")
        return self


_KINDS: dict[str, type[_Event]] = {
    "set": _Set,
    "choices": _Choices,
    "thinned": _Thinned,
    "probe": _Probe,
    "governor": _Governor,
}


def choices_of(step: int, event: Event) -> list[Choice]:
    return [
        Choice(step, index, one["setting"], one["hallucination"], one["creativity"])
        for index, one in enumerate(event["choices"])
    ]


def checked_event(event: Event) -> Event:
    """Raises `ValueError`, `TypeError` or `KeyError`. A kind that is not known here needs only its step."""
    _KINDS.get(event["event"], _Event).model_validate(event)
    return event
