"""α weighs hallucination against creativity (Lee 2023)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from loopwright.errors import LoopwrightError

if TYPE_CHECKING:
    from torch import Tensor

Figure = TypeVar("Figure", float, "Tensor")


def objective(hallucination: Figure, creativity: Figure, alpha: float) -> Figure:
    """J = (1 − α)·H − α·C"""
    return (1 - alpha) * hallucination - alpha * creativity


def check_alpha(alpha: float) -> None:
    if not 0 <= alpha <= 1:
        raise LoopwrightError(f"α must lie between 0 and 1; got {alpha}.")


@dataclass(frozen=True)
class Choice:
    """One way to draw samples, as measured: a checkpoint and a sampler setting."""

    step: int
    index: int
    """The setting's place among those tried at this checkpoint."""
    setting: dict[str, float]
    hallucination: float
    creativity: float

    def objective(self, alpha: float) -> float:
        return objective(self.hallucination, self.creativity, alpha)

    def describe(self) -> str:
        return ", ".join([f"step {self.step:,}", *(f"{name} {value:g}" for name, value in self.setting.items())])


def best_choice(choices: Iterable[Choice], alpha: float) -> Choice:
    """The least J. At α = 0 or 1 the term that has no weight breaks ties."""
    check_alpha(alpha)
    return min(choices, key=lambda choice: (choice.objective(alpha), choice.objective(0.5), -choice.step))


def frontier(choices: Iterable[Choice]) -> list[Choice]:
    """The choices that some α picks, from safe to varied: the upper hull of creativity over hallucination."""
    hull: list[Choice] = []
    for choice in sorted(choices, key=lambda choice: (choice.hallucination, -choice.creativity, -choice.step)):
        if hull and choice.creativity <= hull[-1].creativity:
            continue
        while len(hull) > 1 and _gain(hull[-2], choice) > _gain(hull[-2], hull[-1]):
            hull.pop()
        hull.append(choice)
    return hull


def _gain(safer: Choice, bolder: Choice) -> float:
    return (bolder.creativity - safer.creativity) / (bolder.hallucination - safer.hallucination)
