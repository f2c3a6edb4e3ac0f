"""Bytes to text."""

import re
from pathlib import Path

from didascalia.data.readers.model import Reading, setting
from didascalia.utils.download.archives import read_gzipped
from didascalia.utils.errors import DidascaliaError, some

HINT = f"save it as UTF-8, or give {setting('encoding')}."
_CERTAIN = re.compile("(?i)utf|ascii")


def detect_encoding(content: bytes) -> str:
    """The likeliest of the encodings that programs write today."""
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    best, *rest = chardet.detect_all(
        content, ignore_threshold=True, encoding_era=era, max_bytes=len(content) + 1
    )
    # A near tie, as on a few Italian words, goes to the commonest code page.
    near = [guess["encoding"] for guess in rest if guess["confidence"] > 0.85 * best["confidence"]]
    return "Windows-1252" if "Windows-1252" in near else best["encoding"] or "utf-8"


def read_text(
    path: Path, encoding: str | None = None, notes: list[str] | None = None
) -> tuple[str, str]:
    """The text of `path`, gzipped or not, and its encoding. A guess is added to `notes`."""
    content = read_gzipped(path)
    taken = encoding or detect_encoding(content)
    try:
        text = content.decode(taken).replace("\ufeff", "").rstrip("\x1a\0")
    except LookupError:
        raise DidascaliaError(f"Unknown encoding {taken!r}. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DidascaliaError(f"{path}, line {line}: the text is not {taken}; {HINT}") from None
    if notes is not None and not encoding and not _CERTAIN.match(taken):
        notes.append(_guess_note(path, taken, text))
    return re.sub(r"\r+\n?", "\n", text), taken


def read_together(paths: list[Path], reading: Reading) -> dict[Path, str]:
    """Short files' texts. One sentence says little of its encoding, so they share one guess."""
    joined = b"".join(read_gzipped(path) + b"\n" for path in paths)  # far faster than one by one
    is_utf8 = b"\0" not in joined and detect_encoding(joined) in ("ascii", "utf-8")
    encoding = reading.layout.encoding or ("utf-8" if is_utf8 else None)
    read = {path: read_text(path, encoding) for path in paths}
    guessed = [path for path, (_, taken) in read.items() if not _CERTAIN.match(taken)]
    if guessed and not encoding:
        taken = detect_encoding(b"\n".join(map(read_gzipped, guessed)))
        read |= {path: read_text(path, taken) for path in guessed}
        reading.notes.append(_guess_note(some(guessed, 1), taken, read[guessed[0]][0]))
    return {path: text for path, (text, _) in read.items()}


def _guess_note(name: object, encoding: str, text: str) -> str:
    shown = next((line for line in text.splitlines() if not line.isascii()), "")[:200]
    return f"{name}: read as {encoding}, a guess. If {shown!r} looks wrong, {HINT}"
