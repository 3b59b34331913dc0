"""Judges a model whose samples are images or points."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from loopwright.data.dataset import Dataset
from loopwright.metrics.assessment import Assessment, Judge
from loopwright.metrics.images import ImageJudge
from loopwright.metrics.points import PointJudge
from loopwright.models.model import Arrays, Figures
from loopwright.progress import Progress

MEASURED = 1000
SHOWN_IMAGES = 64
TEMPERATURES = (0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.2)

Sampler = Callable[..., Tensor]
"""Takes a count and a setting's values by name. The first samples are the same whatever the count."""


def judge_for(data: Dataset, progress: Progress) -> Judge:
    if data.is_images:
        return ImageJudge(
            data.train, data.held_out, lambda share: progress("Learning what real data looks like", share)
        )
    return PointJudge(data.train, data.held_out, data.modes, data.sigma)


def figures_of(assessment: Assessment) -> Figures:
    names = ("hallucination", "creativity", "coverage", "frechet_distance", "near_copies")
    return {name: float(getattr(assessment, name)) for name in names}


def to_pixels(images: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.asarray(((np.nan_to_num(images, nan=-1).clip(-1, 1) + 1) * 127.5).round(), np.uint8)


class SampleExaminer:
    def __init__(self, data: Dataset, sample: Sampler, settings: Sequence[Figures], progress: Progress) -> None:
        self._data, self._sample, self._settings = data, sample, settings
        self._judge = judge_for(data, progress)
        self._shown = SHOWN_IMAGES if data.is_images else MEASURED
        self.floor = self._judge.floor

    def _samples(self, count: int, **setting: float) -> NDArray[np.float32]:
        return self._sample(count, **setting).float().cpu().numpy()

    def _stored(self, samples: NDArray[np.float32]) -> Arrays:
        return {"images": to_pixels(samples)} if self._data.is_images else {"points": samples}

    def _marked(
        self, samples: NDArray[np.float32], hallucinated: NDArray[np.bool_], nearest: NDArray[np.int64]
    ) -> Arrays:
        shown = slice(self._shown)
        marks: Arrays = {"nearest": nearest[shown]} if self._data.is_images else {"real": self._data.train[shown]}
        return self._stored(samples[shown]) | {"hallucinated": hallucinated[shown]} | marks

    def draw(self, count: int, setting: Figures) -> Arrays:
        return self._stored(self._samples(count, **setting))

    def preview(self) -> Arrays:
        samples = self._samples(self._shown)
        return self._marked(samples, *self._judge.flag(samples))

    def measure(self) -> Figures:
        return figures_of(self._judge.assess(self._samples(MEASURED)))

    def survey(self) -> list[tuple[Figures, Figures, Arrays]]:
        surveyed = []
        for setting in self._settings:
            samples = self._samples(MEASURED, **setting)
            found = self._judge.assess(samples)
            surveyed.append((setting, figures_of(found), self._marked(samples, found.hallucinated, found.nearest)))
        return surveyed
