"""Unpack zip and gzip files without trusting them."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from didascalia.errors import DidascaliaError

MAX_EXPANSION = 200  # captions expand about 5 times and photographs not at all
ALWAYS_FINE = 10_000_000


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip file, unless it is damaged or would expand too far."""
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile stops each entry at its declared size, so the declared sizes can be trusted.
            size = sum(entry.file_size for entry in archive.infolist())
            if size > max(ALWAYS_FINE, MAX_EXPANSION * path.stat().st_size):
                raise DidascaliaError(
                    f"{path} would expand to {size:,} bytes, past the limit of {MAX_EXPANSION} "
                    "times its size. Get it again from its publisher."
                )
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DidascaliaError(f"{path} is not a valid zip file ({error}). Get it again.") from None


def read_gzipped(path: Path) -> bytes:
    """A file's bytes, expanded if they are gzipped."""
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    limit, expanded = max(ALWAYS_FINE, MAX_EXPANSION * len(content)), bytearray()
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while len(expanded) <= limit and (block := file.read(1 << 24)):
                expanded += block
    except (OSError, EOFError, zlib.error) as error:
        raise DidascaliaError(f"{path} is a damaged gzip file ({error}). Get it again.") from None
    if len(expanded) > limit:
        raise DidascaliaError(
            f"{path} expands past the limit of {MAX_EXPANSION} times its size. Unzip it yourself."
        )
    return bytes(expanded)
