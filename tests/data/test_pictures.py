import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from loopwright.data.pictures import IMAGE_SUFFIXES, read_picture

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


def shown(path, side=8, background="white"):
    return read_picture(path, side, False, background).transpose(1, 2, 0).astype(int)


def halves(mode, left, right):
    image = Image.new(mode, (8, 8), right)
    image.paste(Image.new(mode, (4, 8), left))
    return image


def paletted():
    image = halves("P", 0, 1)
    image.putpalette([*RED, *BLUE])
    return image


@pytest.mark.parametrize(
    ("name", "image", "options", "left", "right"),
    [
        ("deep.png", halves("I;16", 257 * 50, 257 * 200), {}, 50, 200),
        ("deep.tif", halves("I;16B", 257 * 50, 257 * 200), {}, 50, 200),
        ("deep.pgm", halves("I;16", 257 * 50, 257 * 200), {}, 50, 200),
        ("deep-key.png", halves("I;16", 257 * 50, 257 * 50 + 1), {"transparency": 257 * 50}, 255, 50),
        ("float.tif", halves("F", 0.2, 7.0), {}, 51, 255),
        ("bits.png", halves("1", 0, 1), {}, 0, 255),
        ("palette.gif", paletted(), {}, RED, BLUE),
        ("palette-key.gif", paletted(), {"transparency": 1}, RED, WHITE),
        ("palette-alpha.png", paletted(), {"transparency": b"\x80\xff"}, (255, 127, 127), BLUE),
        ("alpha.png", halves("RGBA", (*RED, 0), (*BLUE, 128)), {}, WHITE, (127, 127, 255)),
        ("grey-alpha.png", halves("LA", (0, 0), (40, 255)), {}, 255, 40),
        ("key.png", halves("RGB", RED, BLUE), {"transparency": RED}, WHITE, BLUE),
        ("ink.jpg", halves("CMYK", (0, 255, 255, 0), (0, 0, 0, 0)), {"quality": 100}, RED, WHITE),
        ("frames.gif", paletted(), {"save_all": True, "append_images": [Image.new("P", (8, 8))]}, RED, BLUE),
        ("bad-profile.png", halves("RGB", RED, BLUE), {"icc_profile": b"junk"}, RED, BLUE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_colours_are_what_a_viewer_shows(tmp_path, name, image, options, left, right):
    image.save(tmp_path / name, **options)
    pixels = shown(tmp_path / name)
    assert abs(pixels[:, :4] - left).max() <= 2
    assert abs(pixels[:, 4:] - right).max() <= 2


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key", "right"),
    [
        (2, 0, b"\x55\xaa", [1], 170),
        (4, 0, b"\x33\x33\x66\x66", [3], 102),
        (16, 2, struct.pack(">24H", *[0x1234] * 12, *[0x3434] * 12), [0x1234] * 3, 0x34),
    ],
    ids=["2-bit grey", "4-bit grey", "16-bit colour"],
)
def test_colour_keys_at_depths_that_pillow_cannot_write(tmp_path, depth, colour_type, row, key, right):
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 8, 8, depth, colour_type, 0, 0, 0),
        b"tRNS": np.array(key, ">u2").tobytes(),
        b"IDAT": zlib.compress((b"\0" + row) * 8),
        b"IEND": b"",
    }
    framed = (
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4) for kind, data in chunks.items()
    )
    (tmp_path / "key.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    assert shown(tmp_path / "key.png")[0, :, 0].tolist() == [255] * 4 + [right] * 4


def test_a_colour_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    halves("RGB", RED, BLUE).save(tmp_path / "swapped.png", icc_profile=swapped)
    assert abs(shown(tmp_path / "swapped.png")[0, 0] - BLUE).max() <= 2


def test_the_background_can_be_black(tmp_path):
    Image.new("RGBA", (8, 8), (*RED, 0)).save(tmp_path / "clear.png")
    assert not shown(tmp_path / "clear.png", background="black").any()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation_is_applied_once(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise, which brings the left half to the top
    halves("L", 0, 255).save(tmp_path / f"turned.{suffix}", exif=exif)
    pixels = shown(tmp_path / f"turned.{suffix}")
    assert pixels[:3].max() < 30 < 225 < pixels[5:].min()


def test_the_central_square_is_kept_unstretched(tmp_path):
    wide = Image.new("RGB", (96, 32), RED)
    wide.paste(BLUE, (24, 0, 72, 32))
    wide.save(tmp_path / "wide.png")
    assert (shown(tmp_path / "wide.png") == BLUE).all()


def test_every_public_image_loads(public_data):
    paths = [path for path in (public_data / "images").rglob("*") if path.suffix in IMAGE_SUFFIXES]
    assert len(paths) > 60
    for path in paths:
        assert shown(path).shape == (8, 8, 3)


@pytest.mark.parametrize(
    ("pattern", "reference", "tolerance"),
    [
        ("exif/*.jpg", "exif/Landscape_1.jpg", 3),
        ("pillow/hopper.*", "pillow/hopper.bmp", 5),
        ("pillow/*cmyk.jpg", "pillow/pil_sample_rgb.jpg", 12),
        ("pngsuite/basi0g16.png", "pngsuite/basn0g16.png", 0),
        ("pngsuite/t[bp][b-z1]*[23][cp]*.png", "pngsuite/tbwn3p08.png", 1),
        ("pngsuite/tb*0g*.png", "pngsuite/tbwn0g16.png", 6),
    ],
)
def test_public_images_of_one_picture_agree(public_data, pattern, reference, tolerance):
    paths = list((public_data / "images").glob(pattern))
    assert paths
    for path in paths:
        assert abs(shown(path, 32) - shown(public_data / "images" / reference, 32)).mean() <= tolerance, path.name


def test_public_colour_keys_show_the_background(public_data):
    for path in (public_data / "images/pngsuite").glob("tb*.png"):
        assert (shown(path, 32)[0, 0] == 255).all(), path.name
        assert (shown(path, 32, "black")[0, 0] == 0).all(), path.name
