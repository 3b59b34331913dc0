"""What a judge says about a generator's samples."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Assessment:
    hallucinated: NDArray[np.bool_]  # per sample
    nearest: NDArray[np.int64]  # (samples, 3): indices of the nearest training items, nearest first
    hallucination: float  # share of samples off the data's support
    creativity: float  # normalised entropy over the data's modes or clusters, in [0, 1]
    coverage: float  # share of real items with a sample in their neighbourhood
    frechet_distance: float  # between Gaussians fitted to real and generated features
    near_copies: float  # share of samples that nearly copy a training item


class Judge(Protocol):
    """Compares samples with one data set."""

    floor: float  # the hallucination of real held-out data

    def assess(self, samples: NDArray[np.float32]) -> Assessment:
        """Every figure for a batch of samples."""
        ...

    def flag(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        """Only the `hallucinated` and `nearest` of an assessment, which cost less."""
        ...
