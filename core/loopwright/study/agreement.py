"""How well each plant's prediction orders the real results."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loopwright.optim.blocks.filtered import HighPassSgd
from loopwright.project.run_folder import Status
from loopwright.study.records import Foretold
from loopwright.study.results import Row
from loopwright.study.scores import MEASURED_METHOD, REACHED_METHOD, TEXTBOOK_METHOD, reached_name

PLANTS = "measured", "textbook"
FEWEST = 3
SCORE_METHODS = {
    "The measured plant's score": MEASURED_METHOD,
    "The textbook plant's score": TEXTBOOK_METHOD,
    "The measured result": REACHED_METHOD,
    "Spearman": "The correlation of the two ranks: 1 where a plant orders the rows as the runs did, and 0 by chance. "
    "Ties share their ranks. HPF-SGD cannot follow a steady gradient, so any plant places it last, and a study that "
    "has it gets the figure without it too.",
}


class Point(NamedTuple):
    row: Row
    predicted: float
    """Higher is better, and −∞ for a response that runs away."""
    reached: float
    """Lower is better, and ∞ where most seeds diverged."""


@dataclass(frozen=True)
class Agreement:
    model: str
    plant: str
    figure: str
    """What `reached` is."""
    points: list[Point]

    @property
    def spearman(self) -> float | None:
        """1 where the plant orders the rows as the runs did."""
        return _of(self.points)

    @property
    def spearman_without_hpf(self) -> float | None:
        """HPF-SGD cannot follow a steady gradient, so any plant places it last."""
        return _of([point for point in self.points if point.row.combination.optimizer != HighPassSgd.title])

    @property
    def summary(self) -> str:
        whole, without = self.spearman, self.spearman_without_hpf
        if whole is None:
            return f"{self.model}, {self.plant} plant: too few different results for a rank correlation"
        aside = "" if without in (None, whole) else f" ({without:.2f} without HPF-SGD)"
        return f"{self.model}, {self.plant} plant: Spearman {whole:.2f}{aside} over {len(self.points)} rows"


def agreements(rows: Sequence[Row]) -> list[Agreement]:
    """For each model and plant, since scores of two models do not compare."""
    found = []
    distinct = {(row.combination.model, row.prediction_key): row for row in reversed(rows)}  # α alone makes no new loop
    for model in dict.fromkeys(row.combination.model for row in rows):
        own = [row for row in reversed(distinct.values()) if row.combination.model == model]
        figure = reached_name({name: 0 for row in own for outcome in row.ended for name in outcome.figures}) or "loss"
        for plant in PLANTS:
            points = [
                Point(row, -math.inf if told.score is None else told.score, reached)
                for row in own
                if (told := foretold(row, plant)) and (reached := median_of(row, figure)) is not None
            ]
            found.append(Agreement(model, plant, figure, points))
    return found


def foretold(row: Row, plant: str) -> Foretold | None:
    if row.prediction is None:
        return None
    return row.prediction.measured if plant == "measured" else row.prediction.textbook


def median_of(row: Row, figure: str) -> float | None:
    """With a diverged seed as the worst there is. A failed one says nothing."""
    values = [outcome.figures.get(figure, math.inf) for outcome in row.ended if outcome.status is not Status.FAILED]
    return statistics.median(values) if values else None


def spearman(first: Iterable[float], second: Iterable[float]) -> float | None:
    """Ties share their ranks. None where there are too few, or one side is all ties."""
    ranked = [ranks(list(values)) for values in (first, second)]
    if len(ranked[0]) < FEWEST or any(len(set(one)) == 1 for one in ranked):
        return None
    return statistics.correlation(*ranked)


def ranks(values: list[float]) -> list[float]:
    # scipy.stats has this, and takes a second to import in the window.
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return list((counts.cumsum() - counts / 2)[places].tolist())


def _of(points: Sequence[Point]) -> float | None:
    return spearman((point.predicted for point in points), (-point.reached for point in points))
