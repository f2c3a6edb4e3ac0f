"""Unpack zip and gzip files without trusting them."""

import gzip
import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from didascalia.utils.cache import remembered_digests
from didascalia.utils.download.fetch import fetch
from didascalia.utils.download.resources import Resource
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import atomic, digest
from didascalia.utils.machine import machine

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


def unpack(resource: Resource, names: Sequence[str]) -> list[Path]:
    """Where the archive's files called `names` now are; those that it lacks do not exist there.

    Entries are picked by their last name alone and written under ours, so no path in an
    archive can lead anywhere.
    """
    identity = digest(resource.checksum or remembered_digests([fetch(resource)]))
    folder = machine().cache / "unpacked" / identity[:16]
    targets = [folder / plain_name(name) for name in names]
    if missing := [target for target in targets if not target.exists()]:
        with open_zip(fetch(resource)) as archive:
            entries = {
                PurePosixPath(entry.filename).name: entry
                for entry in archive.infolist()
                if not entry.is_dir() and "__MACOSX" not in entry.filename
            }
            for target in missing:
                if entry := entries.get(target.name):
                    with (
                        atomic(target) as part,
                        archive.open(entry) as source,
                        part.open("wb") as to,
                    ):
                        shutil.copyfileobj(source, to)
    return targets


def plain_name(name: str) -> str:
    """`name`, which came from a downloaded file and is about to be joined to a folder."""
    if name in ("", ".", "..") or any(character in name for character in "/\\\0"):
        raise DidascaliaError(
            f"The data set names a file {name!r}, which is not a plain file name. "
            "Get the data set again from its publisher."
        )
    return name
