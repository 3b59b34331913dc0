"""Writes samples as files that other programs open."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from loopwright.files import check_suffix, write_atomically
from loopwright.project.run import Arrays
from loopwright.project.sheets import Sheet, as_rgb, sample_sheet

GAP = 2
SCATTER_SIDE = 600


def check_sample_file(path: Path, arrays: Arrays) -> None:
    check_suffix(path, (".png", ".npy", ".csv") if "points" in arrays else (".png", ".npy"), "these samples go")


def write_samples(arrays: Arrays, path: Path) -> None:
    check_sample_file(path, arrays)
    samples = next(arrays[name] for name in ("points", "images", "translations") if name in arrays)
    content = io.BytesIO()
    match path.suffix.lower():
        case ".npy":
            np.save(content, samples)
        case ".csv":
            np.savetxt(content, samples, "%.7g", ",", header="x,y", comments="")
        case _:
            (_scatter(samples) if "points" in arrays else sheet_picture(sample_sheet(arrays))).save(content, "PNG")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content.getvalue())


def sheet_picture(sheet: Sheet) -> Image.Image:
    height, width = (side + GAP for side in sheet.images.shape[2:])
    picture = Image.new("RGB", (sheet.columns * width + GAP, sheet.rows * height + GAP), "gray")
    for cell, image in enumerate(sheet.images):
        row, column = divmod(cell, sheet.columns)
        picture.paste(Image.fromarray(as_rgb(image)), (GAP + column * width, GAP + row * height))
    return picture


def _scatter(points: NDArray[Any]) -> Image.Image:
    points = points[np.isfinite(points).all(axis=1)].astype(float)
    picture = Image.new("RGB", (SCATTER_SIDE, SCATTER_SIDE), "white")
    if len(points):
        centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
        pen = ImageDraw.Draw(picture)
        for place in SCATTER_SIDE * (0.5 + centred * [0.45, -0.45] / (np.abs(centred).max() or 1)):
            pen.circle(tuple(place), 2, fill="#0072b2")
    return picture
