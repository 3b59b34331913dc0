"""Judges translations in both directions."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from loopwright.data.dataset import Dataset
from loopwright.metrics.classes import UNKNOWN, Classifier, translate_labels
from loopwright.metrics.reference import seeded_subset
from loopwright.models.batches import as_tensor
from loopwright.models.cyclegan.networks import Shape, conform
from loopwright.models.examiner import figures_of, judge_for, to_pixels
from loopwright.models.model import Arrays, Figures
from loopwright.progress import Progress

MEASURED = 1000
FEWEST_SOURCES = 64
SHOWN = 16
BATCH = 125
REJECTED = "rejected share"
REJECTED_SHARES = (0.0, 0.15, 0.3, 0.45, 0.6, 0.75)

Network = Callable[[Tensor], Tensor]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Direction:
    source: Dataset
    target: Dataset
    forth: Network
    back: Network
    discriminator: Network
    """The target's."""


@dataclass(frozen=True)
class Judged:
    """Translations of the first sources, and what is wrong with each."""

    images: Tensor
    hallucinated: NDArray[np.bool_]
    changed: NDArray[np.bool_]
    nearest: Indices


class DirectionExaminer:
    def __init__(self, direction: Direction, shown_shape: Shape, device: torch.device, progress: Progress) -> None:
        self._direction, self._shown_shape = direction, shown_shape
        source, target = direction.source, direction.target
        self._judge = judge_for(target, progress)
        images, labels = _sources(source)
        self.sources = as_tensor(images, device)
        self._classifier, self._classes = None, np.full(len(images), UNKNOWN)
        self.floor = self._judge.floor
        if labels is not None and target.labels is not None:
            self._classes = translate_labels(labels, source.classes, target.labels, target.classes)
            if (self._classes != UNKNOWN).any():
                self._classifier = Classifier(
                    target.train, target.labels, lambda share: progress("Learning the classes", share)
                )
                real, classes = _sources(target)
                if classes is not None:  # real images are misread too, so the floor counts that as well
                    self.floor = float(self._judged(as_tensor(real, device), classes).hallucinated.mean())

    def translate(self, count: int | None = None) -> Judged:
        return self._judged(_in_batches(self._direction.forth, self.sources[:count]), self._classes[:count])

    def _judged(self, images: Tensor, classes: Indices) -> Judged:
        samples = images.cpu().numpy()
        unreal, nearest = self._judge.flag(samples)
        changed = np.zeros_like(unreal)
        if self._classifier:
            changed = (classes != UNKNOWN) & (self._classifier.predict(samples) != classes)
        return Judged(images, unreal | changed, changed, nearest)

    def kept(self, translations: Tensor, shares: Sequence[float]) -> list[Indices]:
        """For each rejected share, the places of the translations that the model itself doubts least."""
        # Either doubt alone helped in only one direction between MNIST and USPS, so their ranks are added.
        scores = _in_batches(self._direction.discriminator, translations).flatten(1).mean(1)
        cycle_errors = (_in_batches(self._direction.back, translations) - self.sources).abs().flatten(1).mean(1)
        ranks = torch.stack([-scores, cycle_errors]).argsort(stable=True).argsort()
        best_first = ranks.sum(0).argsort(stable=True).cpu().numpy()
        return [np.sort(best_first[: _remaining(len(best_first), share)]) for share in shares]

    def figures(self, judged: Judged, kept: Indices) -> Figures:
        # Creativity and coverage grow with the number of samples, so every setting is assessed on equally many.
        equally_many = kept[: _remaining(len(self.sources), max(REJECTED_SHARES))]
        figures = figures_of(self._judge.assess(judged.images[equally_many].cpu().numpy()))
        figures["hallucination"] = float(judged.hallucinated[kept].mean())
        if self._classifier:
            figures["class_changed"] = float(
                judged.changed[kept].sum() / max((self._classes[kept] != UNKNOWN).sum(), 1)
            )
        return figures

    def shown(self, judged: Judged, kept: Indices, count: int = SHOWN) -> Arrays:
        """The first `count` kept. If too few are kept, they repeat."""
        places = kept[:count]
        translations = judged.images[places]
        stages = self.sources[places], translations, _in_batches(self._direction.back, translations)
        triples = torch.stack([conform(images, self._shown_shape) for images in stages], dim=1)
        arrays: Arrays = {
            "translations": to_pixels(triples.cpu().numpy()),
            "hallucinated": judged.hallucinated[places],
            "nearest": judged.nearest[places],
        }
        return {name: array[np.arange(count) % len(places)] for name, array in arrays.items()}


class TranslationExaminer:
    """Figures are means over the directions, and arrays have the direction as their first axis."""

    def __init__(self, directions: Sequence[Direction], device: torch.device, progress: Progress) -> None:
        shown_shape = tuple(map(max, *(direction.target.shape for direction in directions)))
        self._sides = [DirectionExaminer(direction, shown_shape, device, progress) for direction in directions]
        self.floor = statistics.fmean(side.floor for side in self._sides)

    def preview(self) -> Arrays:
        return _stacked([side.shown(judged := side.translate(SHOWN), _all(judged)) for side in self._sides])

    def draw(self, count: int, setting: Figures) -> Arrays:
        drawn = []
        for side in self._sides:
            judged = side.translate()
            (kept,) = side.kept(judged.images, [setting.get(REJECTED, 0)])
            drawn.append(side.shown(judged, kept, count))
        return _stacked(drawn)

    def measure(self) -> Figures:
        return _averaged([side.figures(judged := side.translate(), _all(judged)) for side in self._sides])

    def survey(self) -> list[tuple[Figures, Figures, Arrays]]:
        figures, arrays = [], []
        for side in self._sides:
            judged = side.translate()
            choices = side.kept(judged.images, REJECTED_SHARES)
            figures.append([side.figures(judged, kept) for kept in choices])
            arrays.append([side.shown(judged, kept) for kept in choices])
        return [
            ({REJECTED: share}, _averaged([one[index] for one in figures]), _stacked([one[index] for one in arrays]))
            for index, share in enumerate(REJECTED_SHARES)
        ]


def _sources(data: Dataset) -> tuple[NDArray[np.uint8], Indices | None]:
    """Held-out images with their labels. Where those are very few, training images follow them."""
    held = seeded_subset(len(data.held_out), MEASURED)
    more = seeded_subset(len(data.train), max(FEWEST_SOURCES - len(held), 0))
    images = np.concatenate([data.held_out[held], data.train[more]])
    if data.labels is None or data.held_out_labels is None:
        return images, None
    return images, np.concatenate([data.held_out_labels[held], data.labels[more]])


def _in_batches(network: Network, images: Tensor) -> Tensor:
    return torch.cat([network(batch) for batch in images.split(BATCH)])


def _remaining(count: int, rejected_share: float) -> int:
    return count - math.floor(count * rejected_share)


def _all(judged: Judged) -> Indices:
    return np.arange(len(judged.images))


def _averaged(figures: Sequence[Figures]) -> Figures:
    names = dict.fromkeys(name for one in figures for name in one)
    return {name: statistics.fmean(one[name] for one in figures if name in one) for name in names}


def _stacked(arrays: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([one[name] for one in arrays]) for name in arrays[0]}
