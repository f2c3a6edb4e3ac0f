import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, TiffImagePlugin

from didascalia.images.finding import scan_images
from didascalia.images.opening import BadImageError, open_image, read_metadata, to_rgb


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


def primaries_swapped():
    """sRGB's profile with red and green exchanged, so that a stored red is seen as green."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"tmp!").replace(b"gXYZ", b"rXYZ").replace(b"tmp!", b"gXYZ")


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "RGB"), ("a.png", "RGBA"), ("a.png", "P"), ("a.tif", "RGB"), ("a.webp", "RGB")],
)
def test_a_colour_profile_is_applied_once(name, mode):
    Image.new("RGB", (16, 16), "red").convert(mode).save(name, icc_profile=primaries_swapped())
    picture = open_image(Path(name))
    assert picture.getpixel((8, 8)) == pytest.approx((0, 255, 0), abs=16)
    assert to_rgb(picture).tobytes() == to_rgb(Image.open(name)).tobytes() == picture.tobytes()


@pytest.mark.parametrize("name", ["cmyk.jpg", "wide-gamut.jpg"])
def test_real_profiles_are_applied_as_little_cms_applies_them(name, real_data):
    if not (path := real_data.parent / "inputs/icc-profile-ignored" / name).exists():
        pytest.skip("needs photographs with real profiles")
    with Image.open(path) as stored:
        profiles = io.BytesIO(stored.info["icc_profile"]), ImageCms.createProfile("sRGB")
        expected = ImageCms.profileToProfile(stored, *profiles, outputMode="RGB")
        assert open_image(path).tobytes() == expected.tobytes() != stored.convert("RGB").tobytes()


def test_a_broken_profile_or_srgbs_own_changes_no_pixel():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8))
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (srgb, srgb[:100], b"none"):
        picture.save("a.png", icc_profile=profile)
        assert open_image(Path("a.png")).tobytes() == picture.tobytes()


def test_of_several_pages_the_first_with_a_picture_is_taken_and_named_once(tmp_path, caplog):
    blank = Image.new("RGB", (640, 320), "white")
    blank.putpixel((5, 5), (0, 0, 0))  # a speck of dust
    blank.save(path := tmp_path / "scan.tif", save_all=True, append_images=[half_dark(), blank])
    assert open_image(path).tobytes() == open_image(path).tobytes() == half_dark().tobytes()
    (note,) = caplog.messages
    assert "scan.tif" in note and "page 2" in note


def test_a_preview_is_never_taken_for_the_picture(caplog):
    preview, mark = half_dark().resize((16, 8)), {ExifTags.Base.NewSubfileType: 1}
    preview.save("shot.dng", "TIFF", tiffinfo=mark)
    with pytest.raises(BadImageError, match=r"shot\.dng: a RAW file"):
        open_image(Path("shot.dng"))

    with TiffImagePlugin.AppendingTiffWriter("both.tif", new=True) as file:
        preview.save(file, "TIFF", tiffinfo=mark)
        file.newFrame()
        half_dark().save(file, "TIFF")
    assert open_image(Path("both.tif")).tobytes() == half_dark().tobytes()
    assert not caplog.messages


def test_a_phones_200_megapixels_are_decoded_small_and_keep_their_caption():
    (exif := Image.Exif())[ExifTags.Base.ImageDescription] = "A grey wall."
    Image.new("L", (16320, 12240), 90).save("phone.jpg", exif=exif)
    picture = open_image(Path("phone.jpg"), at_least=600)
    assert (picture.size, picture.getpixel((5, 5))) == ((2040, 1530), (90, 90, 90))
    assert read_metadata(Path("phone.jpg"))["ImageDescription"] == b"A grey wall."

    content = Path("phone.jpg").read_bytes()
    larger = content.replace(struct.pack(">HH", 12240, 16320), struct.pack(">HH", 16320, 16320), 1)
    Path("larger.jpg").write_bytes(larger)
    with pytest.raises(BadImageError, match="250,000,000"):
        open_image(Path("larger.jpg"), at_least=600)
