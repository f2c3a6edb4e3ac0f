"""Open a photograph, however it was saved, as the upright RGB picture that a person sees."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from didascalia.utils.errors import DidascaliaError

MAX_PIXELS = 150_000_000
SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"})
# Whatever its name says. Pillow knows more formats, some of which start other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")


class BadImageError(DidascaliaError):
    """A missing, damaged or oversized image."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}. Replace the file or leave it out.")
        self.reason = reason


def open_image(path: Path, at_least: int | None = None) -> Image.Image:
    """Decode `path`. A JPEG may come out smaller, and much sooner, with sides `at_least` long."""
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
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        reason = f"damaged ({error})"
    raise BadImageError(path, reason)


def to_rgb(image: Image.Image) -> Image.Image:
    """The picture upright, in 8 bits, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) // 257).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def find_images(folder: Path) -> list[Path]:
    """The images in and below `folder`, leaving out hidden files and macOS's litter."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )
