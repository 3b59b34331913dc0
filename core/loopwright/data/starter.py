"""The bundled digits, and a second style made from half of them."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import loopwright_resources
from loopwright.data.dataset import Dataset, Labels, hold_out

STAND_IN_SIDE = 16
STAND_IN_INK = 1.5
HALF_HOLDS_ONE_IN = 5  # leaves 1,000 digits of each half to measure translations on


def starter_digits() -> Dataset:
    return hold_out("MNIST starter digits", *_read())


def first_half() -> Dataset:
    images, labels = _read()
    return hold_out("Half of the MNIST starter digits", images[::2], labels[::2], HALF_HOLDS_ONE_IN)


@functools.cache
def usps_stand_in() -> Dataset:
    """The other half, restyled. The halves alternate, since the file's later digits are by neater writers."""
    images, labels = _read()
    restyled = np.stack([_restyle(digit) for digit in images[1::2, 0]])[:, None]
    return hold_out("Stand-in for USPS, from restyled starter digits", restyled, labels[1::2], HALF_HOLDS_ONE_IN)


def _read() -> tuple[NDArray[np.uint8], Labels]:
    with np.load(loopwright_resources.STARTER_DIGITS) as digits:
        return digits["images"][:, None], digits["labels"].astype(np.int64)


def _restyle(digit: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Like a USPS digit: small, soft and bold, and filling its frame."""
    image = Image.fromarray(digit)
    left, top, right, bottom = image.getbbox() or (0, 0, *image.size)
    side = max(right - left, bottom - top)
    left, top = (left + right - side) // 2, (top + bottom - side) // 2
    square = image.crop((left, top, left + side, top + side))
    small = np.asarray(square.resize((STAND_IN_SIDE, STAND_IN_SIDE), Image.Resampling.BILINEAR))
    return np.asarray((small * STAND_IN_INK).clip(max=255), np.uint8)
