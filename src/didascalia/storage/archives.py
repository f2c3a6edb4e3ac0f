"""Unpack zip, tar and gzip files without trusting them."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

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


def entries(path: Path, names: Container[str]) -> Iterator[tuple[str, bytes]]:
    """The plain files of a zip or a .tgz whose last names are among these, with their bytes."""
    if path.suffix == ".tgz":
        yield from _tar_entries(path, names)
        return
    with open_zip(path) as archive:
        for entry in archive.infolist():
            name = PurePosixPath(entry.filename).name
            if name in names and not entry.is_dir() and "__MACOSX" not in entry.filename:
                yield name, archive.read(entry)


def _tar_entries(path: Path, names: Container[str]) -> Iterator[tuple[str, bytes]]:
    room = max(ALWAYS_FINE, MAX_EXPANSION * path.stat().st_size)
    try:
        with tarfile.open(path, "r|gz") as archive:
            for entry in archive:
                if (room := room - entry.size) < 0:
                    raise tarfile.TarError(f"it expands to over {MAX_EXPANSION} times its size")
                name = PurePosixPath(entry.name).name
                if name in names and entry.isfile() and (file := archive.extractfile(entry)):
                    yield name, file.read()
    except (tarfile.TarError, zlib.error, EOFError) as error:
        raise DidascaliaError(f"{path} is not a valid archive ({error}). Get it again.") from None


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
