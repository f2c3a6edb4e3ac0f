"""Article text from a MediaWiki dump, read as a stream."""

import bz2
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from didascalia.errors import DidascaliaError
from didascalia.net.http import NotFoundError, stream, without_secrets
from didascalia.net.resources import Resource, local_mirror
from didascalia.settings.machine import machine
from didascalia.storage.files import digest

EXPORTS = "other/mediawiki_content_current"
UNDATED = "{0}/latest/{0}-latest-pages-articles.xml.bz2"  # Wikimedia is retiring it for the exports
MIN_WORDS = 5  # shorter lines are headings, list items and table cells


def local_dump(wiki: str) -> Path | None:
    """The largest dump or extracted text of `wiki` in the folder that stands in for Wikimedia."""
    if (folder := local_mirror("wikipedia")) is None:
        return None
    places = (f"{above}{wiki}-*" for above in ("", f"{wiki}/*/"))
    files = [path for place in places for path in sorted(folder.glob(place))]
    dumps = [p for p in files if re.search(r"\.(xml|txt)", p.name) and "index" not in p.name]
    if not dumps:
        raise DidascaliaError(
            f"{folder} stands in for wikipedia but has no {wiki}-*.xml.bz2 or {wiki}-*.txt. "
            "Put one there, or remove the mirror to stream the dump."
        )
    return max(dumps, key=lambda path: path.stat().st_size)


def newest_dump(wiki: str) -> str:
    """The date of the newest finished export, or else a digest of the dump called `latest`."""
    for date in sorted(set(re.findall(r"\d{4}-\d\d-\d\d", _page(f"{EXPORTS}/{wiki}/"))))[::-1]:
        if _export_parts(wiki, date):
            return date
    if undated := _undated_dump(wiki):
        return undated
    raise DidascaliaError(
        f"Wikimedia has no dump of {wiki}. Check this language's `text.name` in params.yaml, or "
        "give it a text file."
    )


def remote_paragraphs(wiki: str, dump: str) -> Iterator[str]:
    """Paragraphs of a dump that `newest_dump` may name, fetched only as far as they are read."""
    if dump.startswith("latest"):
        parts = [UNDATED.format(wiki)] if dump == _undated_dump(wiki) else []
    else:
        parts = _export_parts(wiki, dump)
    if not parts:
        raise DidascaliaError(
            f"Wikimedia has no dump {dump} of {wiki}; it keeps each for some months. Get the "
            f"outputs with `dvc pull`, or take the newest with `didascalia lock --update {wiki}`, "
            "or change this language's `text.dump` in params.yaml."
        )
    for part in parts:
        with bz2.open(_Reader(stream(Resource("wikipedia", part).address))) as file:
            yield from article_paragraphs(file)


def text_cache(wiki: str, dump: str, words: int) -> Path:
    """Where the cache keeps the first `words` words of a dump."""
    address = without_secrets(Resource("wikipedia", wiki).address)
    return machine().cache / "wikipedia" / digest([address, dump, words])[:16]


def _export_parts(wiki: str, date: str) -> list[str]:
    folder = f"{EXPORTS}/{wiki}/{date}/xml/bzip2"
    # An export that is still being written has no list of checksums yet.
    names = re.findall(r"([\w.-]+\.bz2)$", _page(f"{folder}/SHA256SUMS"), re.MULTILINE)
    names.sort(key=lambda name: [*map(int, re.findall(r"\d+", name))])
    return [f"{folder}/{name}" for name in names]


def _undated_dump(wiki: str) -> str | None:
    """Name a dump that has no date by the revisions of its first pages."""
    chunks = stream(Resource("wikipedia", UNDATED.format(wiki)).address)
    with suppress(NotFoundError):
        start = io.BufferedReader(_Reader(chunks)).read(1 << 20)
        return f"latest {hashlib.sha256(start).hexdigest()[:16]}"
    return None


def _page(path: str) -> str:
    try:
        return b"".join(stream(Resource("wikipedia", path).address, page=True)).decode("latin-1")
    except NotFoundError:
        return ""


class _Reader(io.RawIOBase):
    """Chunks of bytes as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.rest = chunks, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or next(self.chunks, b"")
        chunk, self.rest = self.rest[: len(buffer)], self.rest[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)


def article_paragraphs(dump: IO[bytes] | io.BufferedIOBase) -> Iterator[str]:
    """The prose of a dump's articles, without markup, headings or tables."""
    from gensim.corpora.wikicorpus import filter_wiki

    events = ElementTree.iterparse(dump, events=("start", "end"))
    _, root = next(events)
    for event, element in events:
        if event != "end" or not element.tag.endswith("page"):
            continue
        if element.findtext("{*}ns", "0") == "0" and element.find("{*}redirect") is None:
            for line in filter_wiki(element.findtext("{*}revision/{*}text", "")).splitlines():
                # Bold and italic marks, of which a fourth quote is an apostrophe: l''''armonium'''.
                line = " ".join(re.sub(r"'{5}|'{2,3}(?!')", "", line).strip("*#:; ").split())
                if not line.startswith(("=", "|", "{", "!")) and (
                    line.count(" ") >= MIN_WORDS - 1 or len(line.encode()) > 2 * len(line) > 20
                ):
                    yield line
        root.clear()  # or the tree would grow with the dump
