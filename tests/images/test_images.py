import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from didascalia.images.finding import scan_images
from didascalia.images.opening import BadImageError, open_image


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


@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        ("f4", 0, 1),
        ("f4", 0, 300.5),
        ("i4", 0, 255),
        ("i4", -500, 523),
        ("i4", 0, 2**31 - 1),
        ("u2", 0, 4095),
        (">u2", 0, 65535),
    ],
)
def test_deep_grey_pixels_keep_their_tones(kind, black, white):
    tones = np.array([[0, 64, 128, 255]])
    Image.fromarray((black + tones / 255 * (white - black)).astype(kind)).save("a.tif")
    assert np.abs(np.array(open_image(Path("a.tif")))[..., 1] - tones).max() <= 1


def test_a_lab_tiff_is_not_read_as_rgb():
    Image.new("RGB", (4, 4), (200, 40, 40)).convert("LAB").save("a.tif")
    assert open_image(Path("a.tif")).getpixel((0, 0)) == pytest.approx((200, 40, 40), abs=4)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_every_orientation_is_turned_as_pillow_turns_it(name):
    picture = Image.fromarray(np.arange(72, dtype=np.uint8).reshape(4, 6, 3))
    for orientation in range(1, 9):
        (exif := Image.Exif())[0x0112] = orientation
        picture.save(name, exif=exif)
        with Image.open(name) as stored:
            assert open_image(Path(name)).tobytes() == ImageOps.exif_transpose(stored).tobytes()


def test_a_tag_of_the_wrong_type_does_not_stop_a_photograph_from_being_turned():
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 4, b"abc\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    half_dark().rotate(90, expand=True).save("a.jpg", exif=exif, dpi=(72, 72))
    assert np.abs(np.array(open_image(Path("a.jpg")), float) - half_dark()).mean() < 3


def test_only_the_originals_of_a_photo_library_are_found():
    kept = "My.photoslibrary/originals/F/1.jpeg"
    for name in (kept, "My.photoslibrary/resources/F/1_c.jpeg", "A Previews.lrdata/0/1.jpg"):
        Path("p", name).parent.mkdir(parents=True)
        Path("p", name).touch()
    images, (note,) = scan_images(Path("p"))
    assert images == [kept]
    assert "previews" in note
