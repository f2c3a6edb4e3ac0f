"""Open a photograph as the upright RGB picture that a person sees."""

import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, ImageOps, IptcImagePlugin, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile

from didascalia.errors import DidascaliaError
from didascalia.images.colours import in_srgb
from didascalia.progress import log

# A JPEG is decoded at down to an eighth of its size, so a phone's 200 megapixels take little room.
MAX_PIXELS, MAX_JPEG_PIXELS = 150_000_000, 250_000_000
MOST_PAGES = 10  # of a TIFF, among which a picture is sought
LONG_SIDE = 1024  # pixels; a vision-language model needs no more
BLANK = 8  # a page whose greys span no more than this shows nothing
# Only these are opened, whatever a file's name. Some of Pillow's other formats start programs.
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


class BadImageError(DidascaliaError):
    """A missing, damaged or oversized image."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}. Replace the file or leave it out.")
        self.reason = reason


def open_image(path: Path, at_least: int | None = None) -> Image.Image:
    """Decode `path`. A JPEG may come out smaller, and much sooner, with sides `at_least` long."""
    try:
        # Odd EXIF is no concern, and the limit on pixels is ours to state.
        with warnings.catch_warnings(action="ignore"), _open(path) as image:
            if isinstance(image, TiffImageFile):
                return _first_picture(image, path)
            if at_least:
                image.draft(None, (at_least, at_least))
            return _decoded(image)
    except BadImageError:
        raise
    except FileNotFoundError:
        reason = "missing"
    except UnidentifiedImageError:
        reason = f"not an image in a known format ({', '.join(FORMATS)})"
    except Image.DecompressionBombError:
        reason = f"larger than the limit of {MAX_PIXELS:,} pixels ({MAX_JPEG_PIXELS:,} for a JPEG)"
    except Exception as error:  # Pillow lets every kind of parsing error through
        reason = f"damaged ({str(error).strip()})"
    raise BadImageError(path, reason)


def read_metadata(path: Path) -> dict[Any, Any]:
    """As much as can be read: EXIF tags by name, IPTC datasets by number, and the `xmp` packet."""
    fields: dict[Any, Any] = {}
    with (
        suppress(Exception),  # `open_image` says what is wrong with the file
        warnings.catch_warnings(action="ignore"),
        _open(path) as image,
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


def _open(path: Path) -> ImageFile:
    _register_heif()
    try:
        return Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError:  # Pillow's own limit is the calling program's to set
        with suppress(SyntaxError):  # it is no JPEG
            if (image := JpegImageFile(path)).width * image.height <= MAX_JPEG_PIXELS:
                return image
            image.close()
        raise


def _decoded(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return to_rgb(image)


def _first_picture(file: TiffImageFile, path: Path) -> Image.Image:
    """The first page that is not blank. A preview, as in a RAW file or a pyramid, is no page."""
    frames = []
    with suppress(Exception):  # the last page, or a damaged one after it
        for frame in range(MOST_PAGES):
            file.seek(frame)
            if not file.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 0b101:  # a preview or a mask
                frames.append(frame)
    if not frames:
        raise BadImageError(path, "a RAW file, of which only a preview can be read: export a JPEG")

    def page(index: int) -> Image.Image:
        file.seek(frames[index])
        return _decoded(file)

    if len(frames) == 1:
        return page(0)
    index = next((index for index in range(len(frames)) if not _is_blank(page(index))), 0)
    _warn_once(f"{path} has several pages, and only page {index + 1} is looked at.")
    return page(index)


def _is_blank(page: Image.Image) -> bool:
    """Averaging hides a scanner's specks."""
    greys = page.convert("L").resize((32, 32), Image.Resampling.BOX).tobytes()
    return max(greys) - min(greys) <= BLANK


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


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
    """The picture upright, and in sRGB."""
    image.load()  # which turns a TIFF already
    turn = None
    # Not `ImageOps.exif_transpose`, which writes the EXIF back and fails on any odd tag.
    with suppress(Exception):
        turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = in_srgb(image)
    return image if turn is None else image.transpose(turn)


def shrunk(image: Image.Image) -> Image.Image:
    """The picture, no larger than a vision-language model needs."""
    return ImageOps.contain(image, (LONG_SIDE,) * 2) if max(image.size) > LONG_SIDE else image
