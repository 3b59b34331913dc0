"""Decodes one image file as a viewer would show it."""

import contextlib
import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError

from loopwright.errors import LoopwrightError

IMAGE_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".gif",
        ".jfif",
        ".jpe",
        ".jpeg",
        ".jpg",
        ".pbm",
        ".pgm",
        ".png",
        ".pnm",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
)


def read_picture(path: Path, side: int, grey: bool, background: str) -> NDArray[np.uint8]:
    """The central square, as (channels, side, side)."""
    try:
        with Image.open(path) as opened:
            opened.draft(None, (2 * side, 2 * side))  # a JPEG can skip the detail that would be thrown away
            image = _as_shown(opened, background)
    except Exception as error:  # Pillow's decoders raise many kinds
        known = "it is not an image" if isinstance(error, UnidentifiedImageError) else None
        raise LoopwrightError(f"Cannot read {path}: {known or getattr(error, 'strerror', None) or error}.") from None
    square = ImageOps.fit(image.convert("L" if grey else "RGB"), (side, side), Image.Resampling.BICUBIC)
    return np.atleast_3d(np.asarray(square)).transpose(2, 0, 1)


def _as_shown(opened: ImageFile.ImageFile, background: str) -> Image.Image:
    _scale_colour_key(opened)
    image = _eight_bits(ImageOps.exif_transpose(opened))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image.info.pop("transparency", None)
    shown = _in_srgb(image, opened.info.get("icc_profile"))
    return Image.composite(shown, Image.new("RGB", shown.size, background), alpha) if alpha else shown


def _scale_colour_key(image: ImageFile.ImageFile) -> None:
    """Pillow brings a PNG's pixels to 8 bits, but leaves its transparent colour at the file's depth."""
    if image.format == "PNG" and (key := image.info.get("transparency")) is not None:
        match image.tile[0].args:
            case "L;2":
                image.info["transparency"] = key % 4 * 85
            case "L;4":
                image.info["transparency"] = key % 16 * 17
            case "RGB;16B":
                image.info["transparency"] = tuple(value >> 8 for value in key)


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys at 255, which turns them white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image)
    scaled = np.nan_to_num(values * 255.0 if image.mode == "F" else values / 257)
    grey = Image.fromarray(scaled.clip(0, 255).round().astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        colours = image if image.mode in ("L", "CMYK") else image.convert("RGB")
        with contextlib.suppress(ImageCms.PyCMSError):  # viewers ignore a profile that is damaged or does not fit
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(colours, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
