import bz2

import numpy as np
import pytest
from torchvision.datasets import USPS

from diagrams import block
from loopwright.data import libsvm
from loopwright.errors import LoopwrightError

VALUES = np.random.default_rng(0).uniform(-1, 1, (12, 256)).round(3)
VALUES[:, ::7] = 0
LINES = [
    " ".join([str(number % 10 + 1), *(f"{place}:{value:g}" for place, value in enumerate(row, 1))])
    for number, row in enumerate(VALUES)
]
TEXT = "\n".join(LINES) + "\n"


def read(folder, text, name="usps"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return libsvm.read_usps(folder / name)


def assert_equals_torchvision(folder):
    data = block("usps", folder=str(folder)).load()
    for train, images, labels in ((True, data.train, data.labels), (False, data.held_out, data.held_out_labels)):
        theirs = USPS(folder, train=train)
        assert np.array_equal(images[:, 0], theirs.data)
        assert labels.tolist() == theirs.targets


def test_agrees_with_torchvision(tmp_path):
    (tmp_path / "usps.bz2").write_bytes(bz2.compress(TEXT.encode()))
    (tmp_path / "usps.t.bz2").write_bytes(bz2.compress("\n".join(LINES[3:6]).encode()))
    assert_equals_torchvision(tmp_path)


def test_agrees_with_torchvision_on_the_public_files(public_data):
    assert_equals_torchvision(public_data / "usps")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", " \r\n\r\n"),
        TEXT.replace(" ", "\t"),
        "# digits\n" + TEXT,
        "\n".join(" ".join(field for field in line.split() if not field.endswith(":0")) for line in LINES),
    ],
    ids=["windows", "tabs", "comment", "zeros left out"],
)
def test_other_spellings_give_the_same_digits(tmp_path, text):
    for ours, clean in zip(read(tmp_path, text), read(tmp_path, TEXT), strict=True):
        assert np.array_equal(ours, clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no digits"),
        (TEXT + "0 256:1", "line 13: the label '0'"),
        (TEXT + "1 256:x", "line 13: '256:x'"),
        (TEXT + "1 257:0", "line 13: '257:0'"),
        (TEXT + "1 256:255", "line 13: '256:255'"),
        (TEXT + "1 256:nan", "line 13: '256:nan'"),
        (TEXT + "1 1:0 2:0", "line 13: it stops at pixel 2"),
        (TEXT.encode("utf-16"), "not UTF-8 text"),
    ],
    ids=range(8),
)
def test_damage_is_named(tmp_path, text, message):
    with pytest.raises(LoopwrightError, match=message):
        read(tmp_path, text)


def test_a_cut_archive_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(LoopwrightError, match="has no usps"):
        block("usps", folder=str(tmp_path)).load()
    with pytest.raises(LoopwrightError, match="not a whole bzip2 file"):
        read(tmp_path, bz2.compress(TEXT.encode())[:-30], "usps.bz2")


def test_the_cache_is_used_and_survives_damage(tmp_path, home, monkeypatch):
    first, _ = read(tmp_path, TEXT)
    (cached,) = (home / "usps").iterdir()
    cached.write_bytes(cached.read_bytes()[:100])
    assert np.array_equal(read(tmp_path, TEXT)[0], first)
    monkeypatch.setattr(libsvm, "_pixels", None)
    assert np.array_equal(read(tmp_path, TEXT)[0], first)
