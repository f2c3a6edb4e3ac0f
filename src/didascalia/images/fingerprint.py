"""What a photograph is known by: a digest of its picture, which no name or keyword changes.

A lossy format gives its compressed data, since two versions of a decoder may round differently.
"""

import hashlib
import io
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image, ImageSequence

from didascalia.cache.store import remembered_digests


def fingerprints(paths: Iterable[Path]) -> list[str]:
    """Each photograph's, or "" if there is no such file. An untouched file is read only once."""
    return remembered_digests(paths, _fingerprint, "fingerprints")


def renewed_fingerprints(paths: Iterable[Path]) -> dict[str, str]:
    """Map version 0.3's fingerprints to today's. It digested whole files, except JPEG and PNG."""
    others = [p for p in paths if p.suffix.lower() not in (".jpg", ".jpeg", ".png") and p.is_file()]
    return dict(zip(map(_short, remembered_digests(others)), fingerprints(others), strict=True))


def _fingerprint(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError:
        return ""  # opening it as an image says why
    digest = hashlib.sha256()
    try:
        for part in _picture(memoryview(content)):
            digest.update(part)
    except Exception:  # a damaged file, for which Pillow lets every kind of error through
        digest = hashlib.sha256(content)
    return _short(digest.hexdigest())


def _short(digest: str) -> str:
    return f"p{digest[:15]}"  # the letter keeps a spreadsheet from taking it for a number


def _picture(file: memoryview) -> Iterator[bytes | memoryview]:
    """The parts of a file that make its picture."""
    start = bytes(file[:12])
    if start.startswith(b"\xff\xd8"):
        at = 2
        while b"\xff\xe0" <= bytes(file[at : at + 2]) <= b"\xff\xfe":  # APPn, or a comment
            at += 2 + int.from_bytes(file[at + 2 : at + 4])
        yield file[at:]
    elif start.startswith(b"\x89PNG"):
        at = 8
        while at < len(file):
            end = at + 12 + int.from_bytes(file[at : at + 4])
            if file[at + 4 : at + 8] in (b"IHDR", b"PLTE", b"IDAT"):
                yield file[at:end]
            at = end
    elif start.endswith(b"WEBP"):
        at = 12
        while at < len(file):
            end = at + 8 + (size := int.from_bytes(file[at + 4 : at + 8], "little"))
            if file[at : at + 4] in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF"):
                yield file[at:end]
            at = end + size % 2
    elif start[4:8] == b"ftyp":
        yield from _coded_items(file)
    else:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(file), formats=("TIFF", "GIF", "BMP"))
            for page in ImageSequence.Iterator(image):
                yield from (str(page.size).encode(), page.tobytes(), bytes(page.getpalette() or ()))


def _coded_items(file: memoryview) -> list[memoryview]:
    """A HEIF or AVIF file's pictures. Its EXIF and XMP are items among them (ISO 14496-12)."""
    meta = dict(_boxes(dict(_boxes(file))[b"meta"][4:]))
    entries = (entry for _, entry in _boxes(meta[b"iinf"][8 if meta[b"iinf"][0] else 6 :]))
    kinds = {}
    for entry in entries:
        end = 8 if entry[0] > 2 else 6
        kinds[int.from_bytes(entry[4:end])] = bytes(entry[end + 2 : end + 6])
    places = io.BytesIO(meta[b"iloc"])

    def number(size: int) -> int:
        return int.from_bytes(places.read(size))

    version = number(4) >> 24
    offsets, lengths, bases, indices = (*divmod(number(1), 16), *divmod(number(1), 16))
    wide, parts = 4 if version == 2 else 2, []
    for _ in range(min(number(wide), len(kinds))):
        kind, _, base = kinds[number(wide)], number(4 if version else 2), number(bases)
        for _ in range(number(2)):
            _, at, size = number(indices if version else 0), base + number(offsets), number(lengths)
            parts += [file[at : at + size]] if kind in (b"hvc1", b"av01") else []
    return parts if any(parts) else [file]


def _boxes(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while content:
        size, header = int.from_bytes(content[:4]) or len(content), 8
        if size == 1:
            size, header = int.from_bytes(content[8:16]), 16
        yield bytes(content[4:8]), content[header:size]
        content = content[max(size, header) :]
