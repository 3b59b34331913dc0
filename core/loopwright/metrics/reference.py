"""Real data as samples are compared with it, in any feature space."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from loopwright.errors import LoopwrightError
from loopwright.metrics.assessment import Assessment
from loopwright.metrics.neighbours import Features, Matmul, nearest_items, neighbour_distances, within_radii

MIN_ITEMS = 20
MAX_BALLS = 2000  # with many more balls than samples, even real samples would leave most of them empty
BALL_NEIGHBOURS = 5
OUTLIER_SHARE = 0.02
CLUSTERS = 100
ITEMS_PER_CLUSTER = 5
NEAREST_SHOWN = 3


@dataclass(frozen=True)
class Reference:
    """Two views of the real data.

    *Features* say whether a sample could be real: they give the support, the coverage and the Fréchet
    distance. *Content* says what it shows: it gives the clusters, the nearest items and the copies.
    """

    centres: Features  # of the k-nearest-neighbour balls whose union is the support
    radii: Features
    mean: Features
    covariance_root: Features  # R with Σ = R·Rᵀ
    content: Features
    indices: NDArray[np.int64]  # the place in the training set of each row of content
    copy_radii: Features
    clusters: Features

    def matmul(self, left: Features, right: Features) -> Features:
        return left @ right

    @classmethod
    def fit(cls, features: Features, content: Features, indices: NDArray[np.int64], copy_ratio: float) -> Self:
        """A copy lies within `copy_ratio` of the way from a training item to its nearest different one."""
        centres = _without_outliers(features)
        distinct, original = np.unique(content, axis=0, return_inverse=True)
        variances, axes = np.linalg.eigh(np.cov(features, rowvar=False))
        return cls(
            centres=centres,
            radii=neighbour_distances(centres, BALL_NEIGHBOURS),
            mean=features.mean(axis=0, dtype=np.float64),
            covariance_root=axes * np.sqrt(variances.clip(min=0)),
            content=content,
            indices=indices,
            copy_radii=copy_ratio * neighbour_distances(distinct, 1)[original.ravel()],
            clusters=_cluster_centres(distinct),
        )

    def inside_balls(self, features: Features) -> NDArray[np.bool_]:
        """(samples, balls)."""
        return within_radii(features, self.centres, self.radii, self.matmul)

    def flag(
        self, features: Features, content: Features, valid: NDArray[np.bool_]
    ) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        supported = valid & self.inside_balls(features).any(axis=1)
        return ~supported, self.indices[nearest_items(content, self.content, NEAREST_SHOWN, self.matmul)]

    def assess(self, features: Features, content: Features, valid: NDArray[np.bool_]) -> Assessment:
        """Samples that are not `valid` count as hallucinated, and earn no creativity or coverage."""
        if len(features) == 0:
            raise LoopwrightError("There are no samples to assess.")
        inside = self.inside_balls(features)
        inside[~valid] = False
        hallucinated = np.logical_not(inside.any(axis=1))
        nearest = nearest_items(content, self.content, NEAREST_SHOWN, self.matmul)
        closest = nearest[:, 0]
        copies = np.linalg.norm(content - self.content[closest], axis=1) <= self.copy_radii[closest]
        return Assessment(
            hallucinated=hallucinated,
            nearest=self.indices[nearest],
            hallucination=float(hallucinated.mean()),
            creativity=normalised_entropy(content[valid], self.clusters, self.matmul),
            coverage=float(inside.any(axis=0).mean()),
            frechet_distance=self.frechet_distance(features),
            near_copies=float((copies & valid).mean()),
        )

    def frechet_distance(self, features: Features) -> float:
        # |μ₁ − μ₂|² + tr(Σ₁ + Σ₂ − 2·√(Rᵀ·Σ₂·R)); this symmetric form stays real for a singular Σ
        mean = features.mean(axis=0, dtype=np.float64)
        covariance = self.matmul((features - mean).T, features - mean) / max(1, len(features) - 1)
        root = self.covariance_root
        shared = np.sqrt(np.linalg.eigvalsh(root.T @ covariance @ root).clip(min=0)).sum()
        offset = np.square(mean - self.mean).sum()
        return max(0.0, float(offset + np.square(root).sum() + np.trace(covariance) - 2 * shared))


def normalised_entropy(content: Features, centres: Features, matmul: Matmul = np.matmul) -> float:
    """0 when all samples are nearest to one centre, 1 when they spread evenly over all."""
    if len(content) == 0 or len(centres) == 1:
        return 0.0
    shares = np.bincount(nearest_items(content, centres, 1, matmul)[:, 0]) / len(content)
    shares = shares[shares > 0]
    return min(1.0, float((shares * np.log(1 / shares)).sum() / np.log(len(centres))))


def seeded_subset(total: int, limit: int) -> NDArray[np.int64]:
    """Up to `limit` different indices below `total`, shuffled, and the same on every call."""
    return np.random.default_rng(0).choice(total, min(total, limit), replace=False)


def _without_outliers(features: Features) -> Features:
    """Drop repeats, whose balls would have no size, and the loneliest items, whose balls hold anything."""
    features = np.unique(features, axis=0)
    if len(features) <= BALL_NEIGHBOURS:
        raise LoopwrightError("The training data is too uniform to judge samples by: nearly all of it repeats.")
    loneliest_last = np.argsort(neighbour_distances(features, BALL_NEIGHBOURS), kind="stable")
    return features[loneliest_last[: len(features) - int(OUTLIER_SHARE * len(features))]]


def _cluster_centres(content: Features) -> Features:
    from scipy.cluster.vq import kmeans2  # slow to import, and a cached judge has no need of it

    count = int(np.clip(len(content) // ITEMS_PER_CLUSTER, 2, CLUSTERS))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # empty clusters are dropped below
        centres, members = kmeans2(content, content[seeded_subset(len(content), count)], minit="matrix")
    return np.asarray(centres[np.unique(members)], content.dtype)
