import gzip

import numpy as np
import pytest

from diagrams import block
from loopwright.errors import LoopwrightError

IMAGES = np.random.default_rng(0).integers(256, size=(50, 5, 4), dtype=np.uint8)
LABELS = np.arange(50, dtype=np.uint8)


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


FILES = {
    "train-images-idx3-ubyte": idx(IMAGES[:40]),
    "train-labels-idx1-ubyte": idx(LABELS[:40]),
    "t10k-images-idx3-ubyte": idx(IMAGES[40:]),
    "t10k-labels-idx1-ubyte": idx(LABELS[40:]),
}


def load(folder, files, kind="mnist"):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return block(kind, folder=str(folder)).load()


@pytest.mark.parametrize(
    ("rename", "pack"),
    [
        (str, bytes),
        ("{}.gz".format, gzip.compress),
        (lambda name: f"{name}.gz".upper(), gzip.compress),
        (lambda name: name.replace("-idx", ".idx"), bytes),
        ("MNIST/raw/{}".format, bytes),
        ("{0}/{0}".format, bytes),
    ],
)
def test_every_usual_layout_gives_the_same_data(tmp_path, rename, pack):
    data = load(tmp_path, {rename(name): pack(content) for name, content in FILES.items()})
    assert np.array_equal(np.concatenate([data.train, data.held_out])[:, 0], IMAGES)
    assert (data.labels.tolist(), data.held_out_labels.tolist()) == (list(range(40)), list(range(40, 50)))
    assert "40 to train on, 10 held out" in data.description


def test_one_split_is_divided_with_its_labels(tmp_path):
    data = load(tmp_path, {name: content for name, content in FILES.items() if "train" in name})
    assert sorted([*data.labels, *data.held_out_labels]) == list(range(40))
    assert np.array_equal(data.train[:, 0], IMAGES[data.labels])
    assert np.array_equal(data.held_out[:, 0], IMAGES[data.held_out_labels])


def test_labels_are_optional(tmp_path):
    assert load(tmp_path, {name: content for name, content in FILES.items() if "images" in name}).labels is None


def test_clothes_have_names(tmp_path):
    assert load(tmp_path, FILES, "fashion-mnist").classes[1] == "Trouser"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no train-images"),
        (FILES | {"train-images-idx3-ubyte": idx(IMAGES[:40])[:-1]}, "should hold 800 values, but has 799"),
        (FILES | {"train-images-idx3-ubyte": b"<html>Not found</html>"}, "not an IDX file"),
        (FILES | {"train-images-idx3-ubyte": b""}, "not an IDX file"),
        (FILES | {"train-labels-idx1-ubyte": idx(LABELS[:39])}, "39 labels for 40 images"),
        (FILES | {"t10k-images-idx3-ubyte": idx(IMAGES[40:, :3])}, "differ in size"),
        ({"train-images-idx3-ubyte.gz": gzip.compress(idx(IMAGES))[:-20]}, "not a whole gzip file"),
        ({f"{home}/{name}": content for name, content in FILES.items() for home in "ab"}, "Choose one of the two"),
    ],
)
def test_damage_is_named(tmp_path, files, message):
    with pytest.raises(LoopwrightError, match=message):
        load(tmp_path, files)


def test_a_wrong_path_is_named(tmp_path):
    (tmp_path / "file").touch()
    for name, message in (("nowhere", "nowhere does not exist"), ("file", "is a file")):
        with pytest.raises(LoopwrightError, match=message):
            block("mnist", folder=str(tmp_path / name)).load()
