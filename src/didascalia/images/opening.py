"""Open a photograph as the upright RGB picture that a person sees."""

import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, IptcImagePlugin, UnidentifiedImageError

from didascalia.errors import DidascaliaError

MAX_PIXELS = 150_000_000
# Whatever its name says. Pillow knows more formats, some of which start other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF")
# What makes a picture upright, by its EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
WHITES = (1, 255, 1023, 4095, 65535)  # of floats, and of 8, 10, 12 and 16 bits


class BadImageError(DidascaliaError):
    """A missing, damaged or oversized image."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}. Replace the file or leave it out.")
        self.reason = reason


def open_image(path: Path, at_least: int | None = None) -> Image.Image:
    """Decode `path`. A JPEG may come out smaller, and much sooner, with sides `at_least` long."""
    _register_heif()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # odd EXIF; and the pixel limit is ours to state
            with Image.open(path, formats=FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                if at_least:
                    image.draft(None, (at_least, at_least))
                return to_rgb(image)
    except FileNotFoundError:
        reason = "missing"
    except UnidentifiedImageError:
        reason = f"not an image in a known format ({', '.join(FORMATS)})"
    except Image.DecompressionBombError:
        reason = f"larger than the limit of {MAX_PIXELS:,} pixels"
    except Exception as error:  # Pillow lets every kind of parsing error through
        reason = f"damaged ({str(error).strip()})"
    raise BadImageError(path, reason)


def read_metadata(path: Path) -> dict[Any, Any]:
    """As much as can be read: EXIF tags by name, IPTC datasets by number, and the `xmp` packet."""
    _register_heif()
    fields: dict[Any, Any] = {}
    with (
        suppress(Exception),  # `open_image` says what is wrong with the file
        warnings.catch_warnings(action="ignore"),
        Image.open(path, formats=FORMATS) as image,
    ):
        with suppress(Exception):
            exif = image.getexif()
            for directory in (exif, exif.get_ifd(ExifTags.IFD.Exif)):
                for tag, value in directory.items():
                    # Pillow takes EXIF's bytes for Latin-1, and most programs write UTF-8.
                    raw = value.encode("latin-1") if isinstance(value, str) else value
                    fields[ExifTags.TAGS.get(tag)] = raw
        fields["Description"] = image.info.get("Description", "")  # of a PNG
        fields["xmp"] = bytes(image.info.get("xmp") or b"").rstrip(b"\0")
        fields |= IptcImagePlugin.getiptcinfo(image) or {}
    return fields


@cache
def _register_heif() -> None:
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False)


def damage(path: Path) -> str | None:
    """Why the image cannot be used, or None if it can."""
    try:
        open_image(path, at_least=1)
    except BadImageError as error:
        return str(error)
    return None


def to_rgb(image: Image.Image) -> Image.Image:
    """The picture upright, in 8 bits, and on white where it is transparent."""
    image.load()  # which turns a TIFF already
    turn = None
    # Not `ImageOps.exif_transpose`, which writes the EXIF back and fails on any odd tag.
    with suppress(Exception):
        turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    if image.mode.startswith(("I", "F")):  # which `convert` would clip to white or black
        image = _to_8_bits(image)
    if turn is not None:
        image = image.transpose(turn)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def shrunk(image: Image.Image, long_side: int = 1024) -> Image.Image:
    """The picture, no larger than a vision-language model needs."""
    return ImageOps.contain(image, (long_side,) * 2) if max(image.size) > long_side else image


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Files seldom say how many of their bits they use, so the brightest pixel tells."""
    stored = np.asarray(image)
    pixels = np.nan_to_num(stored.astype(np.float32), posinf=0, neginf=0)
    pixels -= min(pixels.min(), 0)
    top = float(pixels.max())
    white = next((white for white in WHITES if top <= white), top)
    if image.mode == "F" and top > 1:  # a measurement, or light beyond white
        white = top
    grey = (pixels // (white / 255)).clip(0, 255).astype(np.uint8)
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0:
        grey = 255 - grey  # a scanner's TIFF, in which zero is white
    if "transparency" in image.info:
        grey[stored == image.info["transparency"]] = 255
    return Image.fromarray(grey)
