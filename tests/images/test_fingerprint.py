"""A picture is the same under any name and metadata, and no other picture is."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from didascalia.images.fingerprint import fingerprints

pillow_heif.register_heif_opener()
KINDS = ["jpg", "png", "webp", "tiff", "gif", "avif", "heic"]


def noise(name, seed, **options):
    pixels = np.random.default_rng(seed).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(pixels).save(name, **options)
    return Path(name)


@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
def test_a_fingerprint_survives_a_keyword_in_every_format():
    paths = [noise(f"{seed}.{kind}", seed) for kind in KINDS for seed in (1, 2)]
    before, contents = fingerprints(paths), [path.read_bytes() for path in paths]
    tags = "-XMP:Subject=sea", "-EXIF:Artist=Zoë", "-Comment=kite"
    subprocess.run(["exiftool", "-q", "-overwrite_original", *tags, *paths], check=True)
    assert not any(path.read_bytes() == old for path, old in zip(paths, contents, strict=True))
    assert fingerprints(path.rename(f"new {path}.JPG") for path in paths) == before
    assert len({*before}) == len(paths)


def test_scans_with_the_same_first_page_differ():
    blank = Image.new("RGB", (8, 8), "white")
    for colour in ("red", "blue"):
        blank.save(
            f"{colour}.tiff", save_all=True, append_images=[Image.new("RGB", (8, 8), colour)]
        )
    assert len({*fingerprints(Path().glob("*.tiff"))}) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_still_has_one_and_a_missing_file_has_none(kind):
    content = noise(f"whole.{kind}", 1).read_bytes()
    for size in (0, 13, 40, 300):
        Path(f"cut{size}").write_bytes(content[:size])
    assert all(fingerprints(Path().glob("cut*")))
    assert fingerprints([Path("missing"), Path()]) == ["", ""]
