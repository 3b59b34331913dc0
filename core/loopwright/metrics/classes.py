"""Which class an image shows, by a small classifier that is trained once for each labelled set."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from loopwright.files import cache_folder, write_atomically
from loopwright.metrics.fitting import fit_in_one_cycle
from loopwright.metrics.images import MAX_BYTES, MAX_IMAGES
from loopwright.metrics.reference import seeded_subset

METHOD_VERSION = 1  # part of the cache key: raise it with any change to the network or its training
SIDE = 20  # every image is read at this size
STEPS = 900
MAX_EPOCHS = 60
BATCH = 64
LEARNING_RATE = 5e-3
UNKNOWN = -1

Labels = NDArray[np.int64]
Names = Sequence[str] | None


def translate_labels(labels: Labels, names: Names, target_labels: Labels, target_names: Names) -> Labels:
    """Each label as the target set's label of the same name, or `UNKNOWN`. Without names, numbers are compared."""

    def name(label: int, names: Names) -> str:
        return names[label].casefold() if names else str(label)

    known = {name(label, target_names): label for label in np.unique(target_labels).tolist()}
    return np.array([known.get(name(label, names), UNKNOWN) for label in labels.tolist()], np.int64)


class Classifier:
    """Learns from `train`, which holds bytes and may be a memory map. Seeded, and cached by its data."""

    def __init__(
        self, train: NDArray[np.uint8], labels: Labels, progress: Callable[[float], None] = lambda share: None
    ) -> None:
        chosen = seeded_subset(len(train), min(MAX_IMAGES, MAX_BYTES // train[0].nbytes))
        images = np.ascontiguousarray(train[chosen])
        self._labels, targets = np.unique(labels[chosen], return_inverse=True)
        digest = hashlib.sha256(repr(images.shape).encode() + targets.tobytes())
        digest.update(images.data)
        path = cache_folder("classifiers") / f"v{METHOD_VERSION}-{digest.hexdigest()[:32]}.safetensors"
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            self._network = _network(train.shape[1], len(self._labels))
            try:
                self._network.load_state_dict(safetensors.torch.load(path.read_bytes()))
            except (OSError, SafetensorError):  # not made yet, or damaged
                resized = [_resized(batch / 127.5 - 1) for batch in torch.from_numpy(images).split(BATCH)]
                with torch.enable_grad():
                    self._fit(torch.cat(resized), torch.from_numpy(targets), progress)
                weights = {name: tensor.contiguous() for name, tensor in self._network.state_dict().items()}
                with contextlib.suppress(OSError):  # a full disk only costs the next run its head start
                    write_atomically(path, safetensors.torch.save(weights))

    @torch.no_grad()
    def predict(self, samples: NDArray[np.float32]) -> Labels:
        """The label of each image in [−1, 1]."""
        batches = torch.tensor(samples).nan_to_num().split(4 * BATCH)
        return np.asarray(self._labels[torch.cat([self._network(_resized(one)).argmax(1) for one in batches]).numpy()])

    def _fit(self, images: Tensor, targets: Tensor, progress: Callable[[float], None]) -> None:
        steps = min(STEPS, max(STEPS // 10, MAX_EPOCHS * len(images) // BATCH))

        def draw_loss() -> Tensor:
            batch = torch.randint(len(images), (BATCH,))
            return functional.cross_entropy(self._network(images[batch]), targets[batch], label_smoothing=0.05)

        fit_in_one_cycle(self._network, draw_loss, steps, LEARNING_RATE, 0.3, progress)


def _network(colours: int, classes: int) -> nn.Module:
    layers = nn.Sequential()
    for shallow, deep in ((colours, 16), (16, 32)):
        layers.extend([nn.Conv2d(shallow, deep, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()])
    layers.extend([nn.Flatten(), nn.Linear(32 * (SIDE // 4) ** 2, 96), nn.ReLU(), nn.Linear(96, classes)])
    layers.to(memory_format=torch.channels_last)
    return layers


def _resized(images: Tensor) -> Tensor:
    return functional.interpolate(images, (SIDE, SIDE), mode="bilinear", antialias=True)
