"""Reads exported files with other code than wrote them."""

import csv
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageColor


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name):
    return np.array([float(row[name]) for row in rows(path) if row[name]])


def texts(path):
    return ["".join(text.itertext()) for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def places_of(path, colour):
    """The rows and the columns of a picture's pixels of this colour."""
    with Image.open(path) as picture:
        return np.nonzero((np.asarray(picture.convert("RGB")) == ImageColor.getrgb(colour)).all(axis=-1))


def is_on_white(path):
    with Image.open(path) as picture:
        return (np.asarray(picture.convert("RGBA")) == 255).all(axis=-1).mean() > 0.4
