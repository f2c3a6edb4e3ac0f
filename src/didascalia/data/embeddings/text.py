"""Gather a language's unpaired text, up to a budget of words."""

import gzip
import io
import shutil
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import smart_open

from didascalia.data.embeddings.settings import AnyText, TextFile, Wikipedia
from didascalia.data.embeddings.wikipedia import (
    article_paragraphs,
    local_dump,
    newest_dump,
    remote_paragraphs,
    text_cache,
)
from didascalia.data.sources.scenes import Scene
from didascalia.data.text.letters import base_language, has_sign_letters
from didascalia.data.text.tokens import split
from didascalia.errors import DidascaliaError
from didascalia.progress import Progress, log
from didascalia.storage.files import atomic

FILE = "text.txt.gz"
MAX_LINE = 100_000  # characters; text8-style files are one endless line


def gather_text(output: Path, text: AnyText, language: str, words: int) -> None:
    """Store the text's first `words` words, a paragraph to a line."""
    if isinstance(text, TextFile):
        _write(output / FILE, file_paragraphs(text.file), language, words, str(text.file))
    elif not isinstance(text, Wikipedia):
        scenes = (Scene.named(f"text-{n}").caption(base_language(language), 0) for n in count())
        _write(output / FILE, scenes, language, words, "the shapes")
    elif dump := local_dump(str(text.name)):
        _write(output / FILE, file_paragraphs(dump), language, words, str(dump))
    else:
        wiki = str(text.name)
        version = newest_dump(wiki) if text.dump == "latest" else str(text.dump)
        if not (cached := text_cache(wiki, version, words)).exists():
            _write(cached, remote_paragraphs(wiki, version), language, words, f"{wiki} {version}")
        shutil.copyfile(cached, output / FILE)


def file_paragraphs(path: Path) -> Iterator[str]:
    """The paragraphs of a MediaWiki dump or of plain text, compressed or not."""
    with smart_open.open(path, "rb") as file:
        start = file.peek(1024)[:1024]
        if b"<mediawiki" in start:
            yield from article_paragraphs(file)
        else:
            encoding = "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            lines = io.TextIOWrapper(file, encoding)
            while line := lines.readline(MAX_LINE):
                yield line


def _write(path: Path, paragraphs: Any, language: str, words: int, origin: str) -> None:
    progress, done = Progress("words read", words), 0
    # Signs count as words, so that where a stored text ends depends on no list of letters.
    counted_as = "" if has_sign_letters(language) else language
    with (
        atomic(path) as temporary,
        temporary.open("wb") as raw,
        gzip.GzipFile("", "wb", 3, raw, mtime=0) as file,
        closing(paragraphs),  # hangs up on the rest of a download
    ):
        try:
            for paragraph in paragraphs:
                if tokens := split(paragraph, counted_as):
                    file.write(" ".join(paragraph.split()).encode() + b"\n")
                    progress.update(len(tokens))
                    done += len(tokens)
                if done >= words:
                    break
        except (ParseError, EOFError, UnicodeError, zlib.error, OSError) as error:
            if getattr(error, "errno", None):  # the disk's fault, not the text's
                raise
            raise DidascaliaError(
                f"{origin} cannot be read beyond word {done:,} ({error}). "
                "It must be a whole MediaWiki dump or UTF-8 text, named .gz or .bz2 if compressed."
            ) from None
        if not done:
            raise DidascaliaError(f"{origin} holds no text. Check `languages.{language}.text`.")
    log.info(f"{done:,} words from {origin}")
