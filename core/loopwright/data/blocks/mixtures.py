"""Mixtures of Gaussians in the plane. Their support is known, so hallucination is exact."""

from typing import Any

import numpy as np

from loopwright.data.dataset import DataBlock, Dataset
from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import parameter
from loopwright.progress import Progress, silent

HELD_OUT = 10_000


def spacing_parameter() -> Any:
    return parameter(1.0, "The distance between neighbouring modes.", ge=1e-3, le=100, slider=(0.1, 4), log=True)


def _evenly_spaced(count: int, spacing: float) -> Floats:
    return spacing * (np.arange(count, dtype=np.float64) - (count - 1) / 2)


class Mixture(DataBlock):
    sigma: float = parameter(0.05, "The spread of each mode.", ge=1e-4, le=10, slider=(0.005, 0.5), log=True, label="σ")
    points: int = parameter(
        50_000, "How many points to train on.", ge=100, le=10_000_000, slider=(100, 1_000_000), log=True
    )

    def centres(self) -> Floats:
        raise NotImplementedError

    def load(self, progress: Progress = silent) -> Dataset:
        modes, random = self.centres().astype(np.float32), np.random.default_rng(0)
        labels = random.integers(len(modes), size=self.points + HELD_OUT)
        points = modes[labels] + self.sigma * random.standard_normal((len(labels), 2), np.float32)
        return Dataset(
            f"{self.title} of {len(modes)} modes: {self.points:,} points to train on",
            points[HELD_OUT:],
            points[:HELD_OUT],
            labels[HELD_OUT:],
            labels[:HELD_OUT],
            modes,
            self.sigma,
        )

    def summary(self) -> str:
        return f"{len(self.centres())} modes, σ {self.sigma:.3g}"


class Ring(Mixture):
    """Gaussians spaced evenly on a circle of radius 1: the classic test for mode collapse."""

    kind = "ring"
    title = "Gaussian ring"

    modes: int = parameter(8, "How many Gaussians.", ge=2, le=100, slider=(2, 16))

    def centres(self) -> Floats:
        angles = np.linspace(0, 2 * np.pi, self.modes, endpoint=False)
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)


class Grid(Mixture):
    """Gaussians on a square grid. A model that blurs neighbours together leaves samples between them."""

    kind = "grid"
    title = "Gaussian grid"

    side: int = parameter(5, "How many Gaussians along each side.", ge=2, le=20, slider=(2, 10))
    spacing: float = spacing_parameter()

    def centres(self) -> Floats:
        places = _evenly_spaced(self.side, self.spacing)
        return np.stack(np.meshgrid(places, places), axis=-1).reshape(-1, 2)


class Line(Mixture):
    """Gaussians in a row: the simplest data on which a model invents samples between the modes."""

    kind = "line"
    title = "Gaussian line"

    modes: int = parameter(3, "How many Gaussians.", ge=2, le=100, slider=(2, 16))
    spacing: float = spacing_parameter()

    def centres(self) -> Floats:
        return np.stack([_evenly_spaced(self.modes, self.spacing), np.zeros(self.modes)], axis=1)
