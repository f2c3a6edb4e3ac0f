import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from didascalia.utils.images import BadImageError, open_image


def half_dark():
    image = Image.new("RGB", (64, 32), "white")
    image.paste((64, 64, 64), (0, 0, 32, 32))
    return image


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    half_dark().rotate(90, expand=True).save(path, "JPEG", exif=exif)


def see_through(path):
    image = Image.new("RGBA", (64, 32), (0, 0, 0, 0))
    image.paste((64, 64, 64, 255), (0, 0, 32, 32))
    image.save(path, "PNG")


@pytest.mark.parametrize(
    "save",
    [
        lambda path: half_dark().convert("L").save(path, "JPEG"),
        lambda path: half_dark().convert("CMYK").save(path, "JPEG"),
        lambda path: half_dark().save(path, "WEBP"),
        lambda path: Image.fromarray(np.array(half_dark().convert("L"), np.uint16) * 257).save(
            path, "PNG"
        ),
        see_through,
        turned,
    ],
)
def test_an_image_looks_the_same_however_it_was_saved(tmp_path, save):
    save(tmp_path / "any.jpg")
    assert np.abs(np.array(open_image(tmp_path / "any.jpg"), float) - half_dark()).mean() < 3


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    half_dark().save(path := tmp_path / "huge.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 13_000, 13_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(BadImageError, match="limit of 150,000,000 pixels"):
        open_image(path)
