"""Find photographs, and open each as the upright RGB picture that a person sees."""

import os
import warnings
from collections import defaultdict, deque
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from didascalia.utils.errors import DidascaliaError, some

MAX_PIXELS = 150_000_000
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .bmp .gif .tif .tiff .avif .heic .heif .hif".split()
)
# Whatever its name says. Pillow knows more formats, some of which start other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF")
# Besides hidden ones: the thumbnails and bins of macOS, Synology, QNAP and Windows.
LITTER = (".", "__MACOSX", "@eaDir", "#recycle", "#snapshot", "@Recycle", "$RECYCLE.BIN")
CAPTION_SUFFIXES = frozenset(".txt .caption .xmp .csv .tsv .json .jsonl .parquet .xlsx .gz".split())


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
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        reason = f"damaged ({str(error).strip()})"
    raise BadImageError(path, reason)


def embedded_xmp(path: Path) -> bytes:
    """The XMP packet inside a photograph, if it has one and can be read."""
    _register_heif()
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            return bytes(image.info.get("xmp") or b"").rstrip(b"\0")
    except (OSError, ValueError, SyntaxError, TypeError, Image.DecompressionBombError):
        return b""  # `open_image` says what is wrong with it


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
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) // 257).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def find_images(folder: Path) -> list[Path]:
    """The images in and below `folder`."""
    return [folder / name for name in scan_images(folder)[0]]


def scan_images(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the images in and below `folder`, and notes on what was passed over."""
    images: list[str] = []
    passed: dict[tuple[str, str], list[str]] = defaultdict(list)  # by kind and reason
    waiting = deque([""] if folder.is_dir() else [])
    seen = set(folder.resolve().parents)  # a link upwards leads round in a circle
    while waiting:
        home = waiting.popleft()
        if (real := (folder / home).resolve()) in seen:
            passed["linked folder", "already read"].append(home)
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(real), key=lambda entry: entry.name)
        except PermissionError:
            passed["folder", "no permission to read"].append(home or str(folder))
            continue
        for entry in entries:
            name, suffix = home + entry.name, Path(entry.name).suffix.lower()
            if entry.name.startswith(LITTER):
                inside = [f"{name}/…" for _, _, files in os.walk(entry) for _ in files]
                passed["file", "hidden, or a system's thumbnails"] += inside or [name]
            elif entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                passed["link", "broken"].append(name)
            elif entry.is_dir():
                # Links wait until last, so that a folder is known by its real name.
                (waiting.append if entry.is_symlink() else waiting.appendleft)(f"{name}/")
            elif suffix in SUFFIXES and entry.is_file():
                images.append(name)
            elif suffix not in CAPTION_SUFFIXES:
                passed["file", "not a known kind of image"].append(name)
    notes = [
        f"passed over {len(names):,} {kind}{'s' * (len(names) > 1)} in {folder} ({reason}): "
        f"{some(dict.fromkeys(names))}"
        for (kind, reason), names in passed.items()
    ]
    return sorted(images, key=lambda name: name.split("/")), notes
