import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from didascalia.utils.images import BadImageError, open_image, scan_images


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
        lambda path: pillow_heif.from_pillow(half_dark()).save(path, quality=95),
        see_through,
        turned,
    ],
)
def test_an_image_looks_the_same_however_it_was_saved(tmp_path, save):
    save(tmp_path / "any.jpg")
    assert np.abs(np.array(open_image(tmp_path / "any.jpg"), float) - half_dark()).mean() < 3


def test_a_cut_heic_is_damaged(tmp_path):
    pillow_heif.from_pillow(half_dark()).save(path := tmp_path / "a.heic")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(BadImageError, match=r"a\.heic: (damaged|not an image)"):
        open_image(path)


def test_the_finder_follows_links_once_and_says_what_it_passed_over():
    kept = ["IMG_1.HEIC", "b.jfif", "z/c.jpe"]
    litter = [
        "@eaDir/b.jfif/SYNOPHOTO_THUMB_M.jpg",
        "@eaDir/b.jfif/SYNOPHOTO_THUMB_S.jpg",
        "._b.jpg",
    ]
    for name in [*kept, *litter, "raw.cr2", "b.txt", "../disk/d.png", "../beside.jpg"]:
        Path("p", name).parent.mkdir(parents=True, exist_ok=True)
        Path("p", name).touch()
    links = {"p/far": "../disk", "p/a": "z", "disk/back": "../p", "p/up": "..", "p/gone.jpg": "no"}
    for link, target in (links | {"p/self": "self"}).items():
        Path(link).symlink_to(target)
    images, notes = scan_images(Path("p"))
    assert images == ["IMG_1.HEIC", "b.jfif", "far/d.png", "z/c.jpe"]
    assert sorted(note.split(":")[0] for note in notes) == [
        "passed over 1 file in p (not a known kind of image)",
        "passed over 2 links in p (broken)",
        "passed over 3 files in p (hidden, or a system's thumbnails)",
        "passed over 3 linked folders in p (already read)",
    ]


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    half_dark().save(path := tmp_path / "huge.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 13_000, 13_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(BadImageError, match="limit of 150,000,000 pixels"):
        open_image(path)
