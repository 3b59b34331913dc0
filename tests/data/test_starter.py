import subprocess
import sys

import numpy as np

import loopwright_resources
from diagrams import block
from loopwright.data import starter
from loopwright.data.dataset import FEWEST_TO_TRAIN
from loopwright.data.idx import read_idx
from loopwright.metrics.reference import MIN_ITEMS


def distinct(*arrays):
    return {image.tobytes() for array in arrays for image in array}


def test_starter_digits_equal_the_public_test_split(public_data):
    with np.load(loopwright_resources.STARTER_DIGITS) as digits:
        assert np.array_equal(digits["images"], read_idx(public_data / "mnist/t10k-images-idx3-ubyte.gz", 3))
        assert np.array_equal(digits["labels"], read_idx(public_data / "mnist/t10k-labels-idx1-ubyte.gz", 1))


def test_starter_digits_are_split_without_overlap():
    data = block("mnist").load()
    assert data.description == "MNIST starter digits: 9,000 to train on, 1,000 held out"
    assert len(distinct(data.train, data.held_out)) == 10_000


def test_the_stand_in_shares_no_digit_with_the_half():
    half, stand_in = block("mnist", starter_part="half").load(), block("usps").load()
    restyled = [starter._restyle(digit) for digit in half.held_out[:, 0]]
    assert not distinct(restyled) & distinct(stand_in.train, stand_in.held_out)
    assert len(distinct(stand_in.train, stand_in.held_out)) == len(distinct(half.train, half.held_out)) == 5000


def test_the_stand_in_has_its_own_style_and_says_what_it_is():
    half, stand_in = block("mnist", starter_part="half").load(), block("usps").load()
    assert stand_in.description.startswith("Stand-in for USPS")
    assert stand_in.shape == (1, 16, 16)
    assert stand_in.train.mean() > 2 * half.train.mean()
    ink = [stand_in.train[stand_in.labels == digit].mean() for digit in range(10)]
    assert np.argmin(ink) == 1  # so the labels still go with their images


def test_splits_leave_enough_for_a_judge():
    assert FEWEST_TO_TRAIN == MIN_ITEMS


def test_no_data_block_needs_torch(tmp_path):
    script = """
import sys, pathlib, PIL.Image
from loopwright.diagram.block import catalogue
folder = pathlib.Path(sys.argv[1])
for number in range(21):
    PIL.Image.new("L", (8, 8)).save(folder / f"{number}.png")
(folder / "points.csv").write_text("1,2\\n" * 21)
(folder / "usps").write_text("1 256:0\\n")
blocks = catalogue()
for kind, values in [("mnist", {}), ("usps", {"folder": str(folder)}), ("image-folder", {"folder": str(folder)}),
                     ("csv-points", {"file": str(folder / "points.csv")})]:
    blocks[kind](**values).load()
assert not {"torch", "torchvision"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, str(tmp_path)], check=True)
