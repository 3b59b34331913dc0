"""Hallucination and creativity of points in the plane."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopwright.errors import LoopwrightError
from loopwright.metrics.assessment import Assessment
from loopwright.metrics.neighbours import nearest_items
from loopwright.metrics.reference import MAX_BALLS, MIN_ITEMS, Reference, normalised_entropy, seeded_subset

MODE_RADIUS_SIGMAS = 4
MAX_POINTS = 50_000
COPY_RATIO = 0.1  # in the plane, about ratio² of honest samples fall that close by chance


class PointJudge:
    """Judges points against a Gaussian mixture's `modes` and `sigma`, or without them against `train`."""

    def __init__(
        self,
        train: NDArray[np.float32],
        held_out: NDArray[np.float32],
        modes: NDArray[Any] | None = None,
        sigma: float | None = None,
    ) -> None:
        indices = seeded_subset(len(train), MAX_POINTS)
        real = _as_points(train[indices], "The training data")
        if len(real) < MIN_ITEMS or len(held_out) == 0:
            raise LoopwrightError(
                f"Measuring hallucination needs at least {MIN_ITEMS} training points and 1 held-out point, "
                f"not {len(train)} and {len(held_out)}."
            )
        if not np.isfinite(real).all():
            raise LoopwrightError("The training data has a point that is not a finite number.")
        if modes is not None and (sigma is None or not sigma > 0):
            raise LoopwrightError("The modes of a mixture need a positive sigma.")

        self._origin = real.mean(axis=0)
        real -= self._origin
        self._modes = None if modes is None else _as_points(modes, "The modes") - self._origin
        self._mode_radius = MODE_RADIUS_SIGMAS * (sigma or 0.0)
        self.reference = Reference.fit(real[:MAX_BALLS], real, indices, COPY_RATIO)
        self.floor = float(self.flag(held_out[seeded_subset(len(held_out), MAX_BALLS)])[0].mean())

    def assess(self, samples: NDArray[np.float32]) -> Assessment:
        points, valid = self._centred(samples)
        assessment = self.reference.assess(points, points, valid)
        if self._modes is None:
            return assessment
        hallucinated = ~valid | self._beyond(self._modes, points)
        return replace(
            assessment,
            hallucinated=hallucinated,
            hallucination=float(hallucinated.mean()),
            creativity=normalised_entropy(points[valid], self._modes),
        )

    def flag(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        points, valid = self._centred(samples)
        hallucinated, nearest = self.reference.flag(points, points, valid)
        if self._modes is not None:
            hallucinated = ~valid | self._beyond(self._modes, points)
        return hallucinated, nearest

    def _centred(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The points, with non-finite ones moved to the data's mean, and which were finite."""
        points = _as_points(samples, "The samples") - self._origin
        valid = np.asarray(np.isfinite(points).all(axis=1))
        points[~valid] = 0
        return points, valid

    def _beyond(self, modes: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.bool_]:
        offsets = points - modes[nearest_items(points, modes, 1)[:, 0]]
        return np.asarray(np.linalg.norm(offsets, axis=1) > self._mode_radius)


def _as_points(array: NDArray[Any], name: str) -> NDArray[np.float64]:
    if array.ndim != 2 or array.shape[1] != 2:
        raise LoopwrightError(f"{name} must have the shape (points, 2), not {array.shape}.")
    return array.astype(np.float64)
