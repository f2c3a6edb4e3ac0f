"""Bytes to text."""

import re
from pathlib import Path
from typing import NoReturn

import regex

from didascalia.data.readers.model import Reading, setting
from didascalia.errors import DidascaliaError, some
from didascalia.storage.archives import read_gzipped

HINT = f"save it as UTF-8, or give {setting('encoding')}."
UNKNOWN = "Unknown encoding {!r}. Try utf-8 or cp1252."
NEAR_TIE, WESTERN = 0.85, "Windows-1252"
# What a wrong code page makes of a word, as of a Mac's café and of Polish mały: cafŽ, ma³y.
_GARBLED = regex.compile(r"\p{Ll}(?![A-Z])\p{Lu}|\p{L}[\p{No}¿¡£¥±]\p{Ll}")
_OTHER_SCRIPT = re.compile(r"\b[À-ÿ]{3}\b|[^\x00-\x7f\xa0«»]{4}")  # as of Russian кот: êîò
_CERTAIN = re.compile("(?i)utf|ascii")


def detect_encoding(content: bytes) -> str | None:
    """The one of the encodings that programs write today, or None if the detector is not sure."""
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    best, *rest = chardet.detect_all(
        content, ignore_threshold=True, encoding_era=era, max_bytes=len(content) + 1
    )
    if _CERTAIN.match(encoding := best["encoding"] or "utf-8"):
        return encoding
    near = (g["encoding"] for g in [best, *rest] if g["confidence"] > NEAR_TIE * best["confidence"])
    texts = {name: content.decode(name, "replace") for name in near if name}
    # A few Italian words always tie, and refusing them would refuse most such files.
    if WESTERN in texts and not _GARBLED.search(texts[WESTERN]):
        return WESTERN
    return (
        encoding if len({*texts.values()}) == 1 and not _GARBLED.search(texts[encoding]) else None
    )


def decode_field(content: bytes, encoding: str | None) -> str | None:
    """A field of a photograph's metadata, or None if it takes an `encoding` and none is given.

    A line is too short for a guess at its code page. As exiftool does, we take Windows-1252.
    """
    if _CERTAIN.match(found := detect_encoding(content) or ""):
        return content.decode(found, "replace")
    try:
        text = content.decode(encoding or WESTERN, "replace")
    except LookupError:
        raise DidascaliaError(UNKNOWN.format(encoding)) from None
    is_garbled = _GARBLED.search(text) or _OTHER_SCRIPT.search(text)
    return None if is_garbled and not encoding else text


def read_text(
    path: Path, encoding: str | None = None, notes: list[str] | None = None
) -> tuple[str, str]:
    """The text of `path`, gzipped or not, and its encoding. A guess is added to `notes`."""
    return decode(path, read_gzipped(path), encoding, notes)


def decode(
    path: Path, content: bytes, encoding: str | None = None, notes: list[str] | None = None
) -> tuple[str, str]:
    """`read_text`, for bytes that are read already."""
    taken = encoding or detect_encoding(content) or _refuse(path)
    try:
        text = content.decode(taken).replace("\ufeff", "").rstrip("\x1a\0")
    except LookupError:
        raise DidascaliaError(UNKNOWN.format(taken)) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DidascaliaError(f"{path}, line {line}: the text is not {taken}; {HINT}") from None
    if notes is not None and not encoding and not _CERTAIN.match(taken):
        notes.append(_guess_note(path, taken, text))
    return re.sub(r"\r+\n?", "\n", text), taken


def read_together(paths: list[Path], reading: Reading) -> dict[Path, str]:
    """Short files' texts. One sentence says little of its encoding, so they share one guess."""
    if given := reading.layout.encoding:
        return {path: read_text(path, given)[0] for path in paths}
    contents = {path: read_gzipped(path) for path in paths}
    # UTF-8 and UTF-16 speak for themselves.
    encodings = {path: None if b"\0" in content else "utf-8" for path, content in contents.items()}
    others = [
        p for p, c in contents.items() if encodings[p] and c.decode(errors="ignore").encode() != c
    ]
    if others:
        taken = detect_encoding(b"\n".join(map(contents.__getitem__, others))) or _refuse(others[0])
        encodings |= dict.fromkeys(others, taken)
        reading.notes.append(_guess_note(some(others, 1), taken, read_text(others[0], taken)[0]))
    return {path: read_text(path, encoding)[0] for path, encoding in encodings.items()}


def _refuse(path: Path) -> NoReturn:
    raise DidascaliaError(
        f"{path} is not Unicode, and its encoding cannot be told for sure. Either {HINT} "
        "Western Windows writes cp1252, and Excel for Mac mac-roman."
    )


def _guess_note(name: object, encoding: str, text: str) -> str:
    shown = next((line for line in text.splitlines() if not line.isascii()), "")[:200]
    return f"{name}: read as {encoding}, a guess. If {shown!r} looks wrong, {HINT}"
