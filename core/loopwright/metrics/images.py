"""Hallucination and creativity of images."""

import contextlib
import hashlib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch.nn import functional

from loopwright.errors import LoopwrightError
from loopwright.files import cache_folder, write_atomically
from loopwright.metrics.assessment import Assessment
from loopwright.metrics.encoder import CONTENT_DIMENSIONS, Encoder
from loopwright.metrics.neighbours import Features
from loopwright.metrics.reference import MAX_BALLS, MIN_ITEMS, Reference, seeded_subset
from loopwright_resources import JUDGES

METHOD_VERSION = 6  # part of the cache key: raise it with any change to the encoder or the reference
MAX_IMAGES = 10_000
MAX_HELD_OUT = 1000
MAX_BYTES = 2**27  # every construction reads and hashes this much at most
MAX_SIDE = 32  # larger images are judged at this size
RANGE_LIMIT = 1.25  # leaves room for faint noise on a saturated pixel
COPY_RATIO = 0.4
BATCH = 128


class _TorchReference(Reference):
    def matmul(self, left: Features, right: Features) -> Features:
        # NumPy has its own BLAS threads, which keep spinning after a product and slow torch's threefold.
        return (torch.from_numpy(left) @ torch.from_numpy(right)).numpy()


class ImageJudge:
    """Judges images (n, C, H, W) in [-1, 1] against `train`, which holds bytes and may be a memory map.

    The first judge of a data set trains an encoder, and tells `progress` the fraction done; `progress` may
    raise to cancel. Later judges load that encoder from the cache. That of the starter digits comes ready-made.
    """

    def __init__(
        self,
        train: NDArray[np.uint8],
        held_out: NDArray[np.uint8],
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        _check_data(train, held_out)
        self._shape = channels, height, width = train.shape[1:]
        self._size = min(height, MAX_SIDE), min(width, MAX_SIDE)
        self._encoder = Encoder(channels, *self._size)

        indices = seeded_subset(len(train), min(MAX_IMAGES, MAX_BYTES // train[0].nbytes))
        images = np.ascontiguousarray(train[indices])
        held_out = np.ascontiguousarray(held_out[seeded_subset(len(held_out), MAX_HELD_OUT)])
        self._least_contrast = float(np.ptp(images, axis=(1, 2, 3)).min()) / 127.5
        digest = hashlib.sha256(repr(train.shape).encode())
        digest.update(images.data)
        digest.update(held_out.data)
        path = cache_folder("judges") / f"v{METHOD_VERSION}-{digest.hexdigest()[:32]}.safetensors"
        try:
            self._load(shipped if (shipped := JUDGES / path.name).exists() else path)
        except (OSError, SafetensorError, KeyError):  # not made yet, or damaged
            self._fit(images, indices, held_out, progress)
            with contextlib.suppress(OSError):  # a full disk only costs the next judge its head start
                self._save(path)

    def assess(self, samples: NDArray[np.float32]) -> Assessment:
        features = self.features(samples)
        return self.reference.assess(features, features[:, :CONTENT_DIMENSIONS], self._in_range(samples))

    def flag(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        features = self.features(samples)
        return self.reference.flag(features, features[:, :CONTENT_DIMENSIONS], self._in_range(samples))

    def features(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """(samples, dimensions), always finite: values are clipped to [-1, 1], and NaN is read as grey."""
        if samples.shape[1:] != self._shape:
            raise LoopwrightError(
                f"The samples have the shape {samples.shape[1:]}, but the training images have {self._shape}."
            )
        batches = torch.from_numpy(np.require(samples, np.float32, ["C", "W"])).split(BATCH)
        return self._encode([self._shrink(batch.nan_to_num().clamp_(-1, 1)) for batch in batches])

    def _in_range(self, samples: NDArray[np.float32]) -> NDArray[np.bool_]:
        """False for impossible values, NaN included, and for images far flatter than any real one."""
        low, high = samples.min(axis=(1, 2, 3)), samples.max(axis=(1, 2, 3))
        possible = (low >= -RANGE_LIMIT) & (high <= RANGE_LIMIT)
        return np.asarray(possible & (high >= low + self._least_contrast / 2))

    @torch.no_grad()
    def _encode(self, batches: list[torch.Tensor]) -> NDArray[np.float32]:
        return torch.cat([self._encoder(batch) for batch in batches]).numpy()

    def _shrink(self, images: torch.Tensor) -> torch.Tensor:
        if images.shape[2:] == self._size:
            return images
        return functional.interpolate(images, self._size, mode="bilinear", antialias=True)

    def _from_bytes(self, images: NDArray[np.uint8]) -> torch.Tensor:
        return torch.cat([self._shrink(batch / 127.5 - 1) for batch in torch.from_numpy(images).split(BATCH)])

    def _fit(
        self,
        images: NDArray[np.uint8],
        indices: NDArray[np.int64],
        held_out: NDArray[np.uint8],
        progress: Callable[[float], None],
    ) -> None:
        real = self._from_bytes(images)
        # The support is built from images that the encoder never saw, or any new image would look odd.
        unseen = min(MAX_BALLS, len(real) // 2)
        self._encoder.fit(real[unseen:], progress)
        features = self._encode(list(real.split(BATCH)))
        self.reference = _TorchReference.fit(features[:unseen], features[:, :CONTENT_DIMENSIONS], indices, COPY_RATIO)
        self.floor = float(self.flag(held_out.astype(np.float32) / 127.5 - 1)[0].mean())

    def _save(self, path: Path) -> None:
        weights = {name: tensor.numpy() for name, tensor in self._encoder.state_dict().items()}
        arrays = weights | asdict(self.reference) | {"floor": np.array([self.floor])}
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_atomically(path, safetensors.numpy.save(contiguous))

    def _load(self, path: Path) -> None:
        arrays = safetensors.numpy.load(path.read_bytes())
        weights = {name: torch.tensor(arrays.pop(name)) for name in self._encoder.state_dict()}
        self._encoder.load_state_dict(weights)
        self.floor = float(arrays.pop("floor")[0])
        self.reference = _TorchReference(**arrays)


def _check_data(train: NDArray[np.uint8], held_out: NDArray[np.uint8]) -> None:
    if len(train) < MIN_ITEMS or len(held_out) == 0:
        raise LoopwrightError(
            f"Measuring hallucination needs at least {MIN_ITEMS} training images and 1 held-out image, "
            f"not {len(train)} and {len(held_out)}."
        )
    if train.ndim != 4 or train.shape[1:] != held_out.shape[1:]:
        raise LoopwrightError(
            "Training and held-out images must share one shape (images, channels, height, width), "
            f"not {train.shape} and {held_out.shape}."
        )
    if train.dtype != np.uint8 or held_out.dtype != np.uint8:
        raise LoopwrightError(f"Real images must be bytes (uint8), not {train.dtype} and {held_out.dtype}.")
