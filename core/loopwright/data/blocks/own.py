"""The user's own images and points."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Literal

import numpy as np

from loopwright.data.dataset import FEWEST_TO_TRAIN, DataBlock, Dataset, held_out_count, hold_out, shuffled, split_at
from loopwright.data.image_cache import Form, decoded
from loopwright.data.image_listing import label_by_subfolder, list_images
from loopwright.data.point_table import read_points
from loopwright.diagram.parameters import parameter
from loopwright.errors import LoopwrightError
from loopwright.progress import Progress, silent

NAMED = 3


class ImageFolder(DataBlock):
    """Your own images. Subfolders, if there are any, are the classes."""

    kind = "image-folder"
    title = "Image folder"

    folder: str = parameter("", "A folder of PNG, JPEG, WebP, TIFF, GIF, BMP, AVIF or PNM files.", path="folder")
    size: int = parameter(
        32, "The central square of each image is scaled to this.", ge=8, le=1024, slider=(8, 128), unit="pixels"
    )
    colour: Literal["rgb", "grey"] = parameter("rgb", "Three channels, or one.")
    background: Literal["white", "black"] = parameter("white", "What shows through transparent images.")
    broken: Literal["stop", "skip"] = parameter("stop", "What to do at an image that cannot be read.")

    def load(self, progress: Progress = silent) -> Dataset:
        if not self.folder:
            raise LoopwrightError("Choose a folder of images.")
        listing = list_images(Path(self.folder), progress)
        notes = [_describe_strays(listing.strays)] if listing.strays else []
        _check_enough(len(listing.images), "images", self.folder, notes)
        # Shuffled before decoding, so that both splits are slices of one memory map.
        names = [listing.images[index] for index in shuffled(len(listing.images))]
        form = Form(self.size, self.colour == "grey", self.background, self.broken == "skip")
        pixels, readable = decoded(listing, names, form, progress)
        if broken := sorted(names[index] for index in np.flatnonzero(~readable)):
            notes.append(f"{_counted(len(broken), 'broken image')} skipped ({_some(broken)})")
        _check_enough(len(pixels), "images", self.folder, notes)

        names = [names[index] for index in np.flatnonzero(readable)]
        labels, classes = label_by_subfolder(names) or (None, None)
        if classes:
            notes.insert(0, f"{len(classes):,} classes")
        elif len({name.rpartition("/")[0] for name in names}) > 1:
            notes.insert(0, "no labels, as not every image is in a subfolder for its class")
        data = split_at(held_out_count(len(pixels)), f"Images from {listing.folder.name}", pixels, labels)
        return dataclasses.replace(data, description=", ".join([data.description, *notes]), classes=classes)

    def summary(self) -> str:
        return f"{Path(self.folder).name}, {self.size} px" if self.folder else "no folder chosen"


class CsvPoints(DataBlock):
    """Your own points in the plane, from two columns of a table."""

    kind = "csv-points"
    title = "CSV points"

    file: str = parameter("", "A text table, separated by commas, semicolons, tabs, bars or spaces.", path="file")
    x: str = parameter("", "The column of x, by its name or its number from 1. Needed only where there is a choice.")
    y: str = parameter("", "The column of y, by its name or its number from 1.")
    header: Literal["auto", "yes", "no"] = parameter("auto", "Whether a row of names comes before the numbers.")
    decimal: Literal["auto", "point", "comma"] = parameter("auto", "Whether one and a half is written 1.5 or 1,5.")
    scale: Literal["keep", "standardise"] = parameter(
        "keep", "Keep the values, or give each axis mean 0 and spread 1. GAN and DDPM cope with any units."
    )

    def load(self, progress: Progress = silent) -> Dataset:
        if not self.file:
            raise LoopwrightError("Choose a table of points.")
        points, columns = read_points(Path(self.file), (self.x, self.y), self.header, self.decimal)
        _check_enough(len(points), "points", self.file, [])
        note, spread = "", points.std(axis=0)
        if self.scale == "standardise":
            points, note = (points - points.mean(axis=0)) / np.where(spread > 0, spread, 1), ", standardised"
        elif ((spread > 0) & (np.abs(points - points.astype(np.float32)).max(axis=0) > 0.01 * spread)).any():
            raise LoopwrightError(
                f"The points in {Path(self.file).name} lie so close together, for their size, that float32 would "
                "blur them. Set 'scale' to standardise."
            )
        data = hold_out(f"Points from {Path(self.file).name}, columns {columns}", points.astype(np.float32))
        return dataclasses.replace(data, description=data.description + note)

    def summary(self) -> str:
        return Path(self.file).name or "no file chosen"


def _check_enough(count: int, items: str, place: str, notes: list[str]) -> None:
    if count <= FEWEST_TO_TRAIN:
        raise LoopwrightError(
            f"{place} has too few {items}: {', '.join([str(count), *notes])}. It takes at least "
            f"{FEWEST_TO_TRAIN + 1}: {FEWEST_TO_TRAIN} to train on, and 1 to hold out."
        )


def _describe_strays(strays: Counter[str]) -> str:
    kinds = sorted(strays, key=lambda kind: (-strays[kind], kind))
    return f"{_counted(strays.total(), 'other file')} skipped ({_some(kinds)})"


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:NAMED] + ["…"] * (len(names) > NAMED))
