"""Data sets, and batches of samples whose right verdict is known."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from sklearn.datasets import load_sample_image

import loopwright_resources


def split(images, held_out):
    shuffled = images[np.random.default_rng(0).permutation(len(images))]
    return shuffled[:-held_out], shuffled[-held_out:]


def digits():
    return split(np.load(loopwright_resources.STARTER_DIGITS)["images"][:, None], 1000)


def digit_labels():
    return split(np.load(loopwright_resources.STARTER_DIGITS)["labels"], 1000)


def colour_shapes(count=3000, side=20):
    """A bright disc, square or diamond on a dark ground, in any colour, size and place."""
    random = np.random.default_rng(1)
    rows, columns = np.mgrid[:side, :side]
    centres = random.uniform(0.35, 0.65, (2, count, 1, 1)) * side
    power = random.choice([1, 2, 8], (count, 1, 1))
    distance = (abs(rows - centres[0]) ** power + abs(columns - centres[1]) ** power) ** (1 / power)
    mask = np.clip(random.uniform(0.18, 0.32, (count, 1, 1)) * side - distance, 0, 1)[:, None]
    ink, ground = random.uniform(140, 255, (count, 3, 1, 1)), random.uniform(10, 90, (count, 3, 1, 1))
    return split((mask * ink + (1 - mask) * ground).astype(np.uint8), count // 6)


def as_samples(images):
    return images.astype(np.float32) / 127.5 - 1


def harmless(real):
    """Changes that nobody would see."""
    noise = np.random.default_rng(2).normal(0, 0.02, real.shape).astype(np.float32)
    return {"tanh short of ±1": 0.99 * real, "faint noise": real + noise}


def spoilt(real):
    """Faults of the kinds that the encoder trains on, made independently of its own code."""
    return {
        "blend of two": (real + np.roll(real, 1, axis=0)) / 2,
        "blur": ndimage.gaussian_filter(real, (0, 0, 1.5, 1.5)),
        "black": np.full_like(real, -1),
        "noise": np.random.default_rng(3).uniform(-1, 1, real.shape).astype(np.float32),
    }


def unseen(real):
    """Faults of kinds that the encoder never trains on."""
    random = np.random.default_rng(4)
    height, width = real.shape[2:]
    stripes = real.copy()
    stripes[:, :, ::4] = 1
    sheared = real.copy()
    sheared[:, :, ::2] = np.roll(real[:, :, ::2], width // 6, axis=3)
    checks = np.indices((height, width)).sum(axis=0) % 2 * 2 - 1
    coarse = ndimage.uniform_filter(real, (1, 1, 4, 4))[:, :, 2::4, 2::4]
    return {
        "inverted": -real,
        "quadrants swapped": np.roll(real, (height // 2, width // 2), axis=(2, 3)),
        "stripes": stripes,
        "interlaced": sheared,
        "checkerboard": np.clip(real + 0.4 * checks, -1, 1).astype(np.float32),
        "pixelated": coarse.repeat(4, axis=2).repeat(4, axis=3),
        "salt": np.where(random.random((len(real), 1, height, width)) < 0.08, 1, real),
        "two overlaid": np.maximum(real, np.roll(real, 1, axis=0).swapaxes(2, 3)),
    }


def photo_patches(count=3000, side=16):
    """Patches of the temple photograph that scikit-learn ships."""
    photo = load_sample_image("china.jpg").transpose(2, 0, 1)
    patches = sliding_window_view(photo, (side, side), axis=(1, 2))[:, ::8, ::8]
    patches = patches.reshape(3, -1, side, side).swapaxes(0, 1)
    train, held_out = split(patches, count // 6)
    return train[: count - len(held_out)], held_out
