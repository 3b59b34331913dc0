import errno
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image

from diagrams import block
from loopwright.data import image_cache
from loopwright.errors import LoopwrightError
from loopwright.progress import Cancelled
from loopwright.project.project_file import open_project
from loopwright.training.trainer import Trainer


def fill(folder, names):
    """Each image is one shade of grey: its place among the names."""
    for shade, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8 + shade, 12), shade).save(folder / name)
    return block("image-folder", folder=str(folder), size=8)


def flat(folder, count=30):
    return fill(folder, [f"{number}.png" for number in range(count)])


def shades(data):
    return np.concatenate([data.train, data.held_out])[:, 0, 0, 0].tolist()


def caches(home):
    return sorted(path.name for path in home.glob("images/*/*"))


def test_mixed_sizes_and_suffixes_load_and_strays_are_counted(tmp_path):
    images = fill(tmp_path, [f"é {number}.{('PNG', 'Bmp', 'tiff')[number % 3]}" for number in range(30)])
    for name in ("notes.txt", "more.TXT", "Thumbs.db", "._0.png"):
        (tmp_path / name).write_text("no image")
    data = images.load()
    assert (data.shape, data.labels, sorted(shades(data))) == ((3, 8, 8), None, list(range(30)))
    assert data.description.endswith("27 to train on, 3 held out, 4 other files skipped (.txt, .db, hidden)")
    assert images.changed(size=12, colour="grey").load().shape == (1, 12, 12)


@pytest.mark.parametrize("layout", ["{kind}/{n}", "all/{kind}/{n}", "{split}/{kind}/{n}", "{kind}/{n}/image"])
def test_subfolders_are_labels(tmp_path, layout):
    kinds, splits = ("cat", "dog", "eel"), ("train", "Test")
    data = fill(
        tmp_path, [layout.format(kind=kinds[n % 3], split=splits[n % 2], n=n) + ".png" for n in range(30)]
    ).load()
    assert data.classes == kinds
    assert [*data.labels, *data.held_out_labels] == [shade % 3 for shade in shades(data)]


def test_a_loose_image_among_classes_is_reported(tmp_path):
    data = fill(tmp_path, ["loose.png", *(f"{number % 2}/{number}.png" for number in range(30))]).load()
    assert data.labels is None
    assert "no labels" in data.description


@pytest.mark.skipif(os.name == "nt", reason="links need special rights")
def test_links_are_followed_but_not_in_circles(tmp_path):
    flat(tmp_path / "elsewhere")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/again").symlink_to(tmp_path / "set")
    assert len(shades(block("image-folder", folder=str(tmp_path / "set")).load())) == 30


@pytest.mark.parametrize("kept_bytes", [0, 10, 50])
def test_a_broken_image_is_named(tmp_path, home, kept_bytes):
    images = fill(tmp_path, [f"{number % 2}/{number}.png" for number in range(30)])
    broken = tmp_path / "1/7.png"
    broken.write_bytes(broken.read_bytes()[:kept_bytes])
    with pytest.raises(LoopwrightError, match=r"7\.png: .* set 'broken' to skip"):
        images.load()
    assert not caches(home)

    for _ in ("decoded", "cached"):
        data = images.changed(broken="skip").load()
        assert "1 broken image skipped (1/7.png)" in data.description
        assert sorted(shades(data)) == [shade for shade in range(30) if shade != 7]
        assert [*data.labels, *data.held_out_labels] == [shade % 2 for shade in shades(data)]
    with pytest.raises(LoopwrightError, match=r"7\.png"):
        images.load()


def test_too_few_images_get_a_clear_message(tmp_path):
    with pytest.raises(LoopwrightError, match="Choose a folder"):
        block("image-folder").load()
    (tmp_path / "photo.HEIC").touch()
    for count in (0, 20):
        with pytest.raises(LoopwrightError, match=rf"too few images: {count}, 1 other file skipped \(.heic\).* 21"):
            flat(tmp_path, count).load()
    assert "20 to train on, 1 held out" in flat(tmp_path, 21).load().description


def test_the_second_load_decodes_nothing(tmp_path, monkeypatch):
    images = flat(tmp_path)
    first = shades(images.load())
    monkeypatch.setattr(image_cache, "read_picture", None)
    assert shades(images.load()) == first


def test_changes_are_seen_and_old_caches_removed(tmp_path, home):
    images = flat(tmp_path)
    images.load()
    Image.new("L", (99, 99), 200).save(tmp_path / "3.png")
    assert 200 in shades(images.load())
    assert len(caches(home)) == 1
    for size in range(9, 14):
        images.changed(size=size).load()
    assert len(caches(home)) == image_cache.KEPT_FORMS


@pytest.mark.parametrize("kept_bytes", [0, 10, -1])
def test_a_damaged_cache_is_made_again(tmp_path, home, kept_bytes):
    images = flat(tmp_path)
    first = shades(images.load())
    (cache,) = home.glob("images/*/*")
    cache.write_bytes(cache.read_bytes()[:kept_bytes])
    assert shades(images.load()) == first


def test_a_full_disk_is_named_and_leaves_nothing(tmp_path, home, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(LoopwrightError, match=r"No space left on device\. Make room"):
        flat(tmp_path).load()
    assert not caches(home)


def test_two_readers_at_once_agree(tmp_path, home):
    images = flat(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: shades(images.load()), range(2))
    assert first == second
    assert len(caches(home)) == 1


def test_a_folder_is_never_held_in_memory(tmp_path):
    images = flat(tmp_path, 200).changed(size=128)
    tracemalloc.start()
    data = images.load()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data.train.nbytes / 3


def test_a_run_reports_on_reading_and_can_be_cancelled(tmp_path, home):
    def cancel(task, share):
        if task.startswith("Reading") and share > 0:
            raise Cancelled

    project = open_project("example:gan-mnist")
    project = project.changed(diagram=project.diagram.replace("data", flat(tmp_path)))
    with pytest.raises(Cancelled):
        Trainer(project, torch.device("cpu"), cancel)
    assert not caches(home)
    trainer = Trainer(project, torch.device("cpu"))
    assert isinstance(trainer.data[0].train, np.memmap)
    assert trainer.advance()["gradient/generator"] > 0
