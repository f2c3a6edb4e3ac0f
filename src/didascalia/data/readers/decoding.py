"""Bytes to text, guessing the encoding only where the guess is safe."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path

from didascalia.data.readers.model import setting
from didascalia.utils.download.archives import ALWAYS_FINE, MAX_EXPANSION
from didascalia.utils.errors import DidascaliaError

MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
    (codecs.BOM_UTF8, "UTF-8"),
)
# Bytes that read as Western text in Windows-1252, but as no word that a person would write:
# a run of accented letters, a symbol or curly quote inside a word, a capital after a small letter.
_NOT_WESTERN = re.compile(
    rb"[\xc0-\xff]{4}|[A-Za-z][\x82-\x84\x86-\x89\x8b\xa1-\xac\xaf-\xb3\xb9\xbc-\xbf][a-z]"
    rb"|[a-z][\x88\x8a\x8e\x98]|[\x81\x8d\x8f\x90\x9d]"
)
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """The text of `path`, gzipped or not, with `\\n` line ends; and the encoding it was in."""
    content = _unzipped(path)
    encoding = encoding or _detect(path, content)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise DidascaliaError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        raise _unreadable(path, content, error.start, f"is not {encoding}") from None
    return re.sub(r"\r+\n?", "\n", text.replace("\ufeff", "").rstrip("\x1a\0")), encoding


def _unzipped(path: Path) -> bytes:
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


def _detect(path: Path, content: bytes) -> str:
    for mark, encoding in MARKS:
        if content.startswith(mark):
            return encoding
    even, odd = content[0:2000:2].count(0), content[1:2000:2].count(0)
    if max(even, odd) > len(content[:2000]) / 20 and min(even, odd) < max(even, odd) / 4:
        return "UTF-16BE" if even > odd else "UTF-16LE"
    try:
        content.decode()
    except UnicodeDecodeError as error:
        if _UTF8_CHARACTER.search(content):
            raise _unreadable(path, content, error.start, "breaks off from UTF-8") from None
        if foreign := _NOT_WESTERN.search(content):
            problem = "is neither UTF-8, UTF-16 nor Windows-1252"
            raise _unreadable(path, content, foreign.start(), problem) from None
        return "Windows-1252"
    return "UTF-8"


def _unreadable(path: Path, content: bytes, offset: int, problem: str) -> DidascaliaError:
    line = content.count(b"\n", 0, offset) + 1
    return DidascaliaError(
        f"{path}, line {line}: the text {problem}. Save the file as UTF-8, or name its "
        f"encoding with {setting('encoding')}."
    )
