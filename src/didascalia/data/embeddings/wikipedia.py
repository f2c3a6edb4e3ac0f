"""Article text from a MediaWiki dump, read as a stream."""

import bz2
import datetime
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from didascalia.utils.download.http import NotFoundError, stream
from didascalia.utils.download.resources import Resource, local_mirror
from didascalia.utils.errors import DidascaliaError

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


def remote_paragraphs(wiki: str, dump: str | datetime.date) -> Iterator[str]:
    """Paragraphs from Wikimedia's servers, fetched only as far as they are read."""
    if dump == "latest":
        with suppress(NotFoundError):  # Wikimedia is retiring this address for the exports below
            yield from _streamed(f"{wiki}/latest/{wiki}-latest-pages-articles.xml.bz2")
            return
    exports = f"other/mediawiki_content_current/{wiki}"
    listing = _page(f"{exports}/") if dump == "latest" else str(dump)
    for date in sorted(set(re.findall(r"\d{4}-\d\d-\d\d", listing)), reverse=True):
        folder = f"{exports}/{date}/xml/bzip2"
        # An export that is still being written has no list of checksums yet.
        if parts := re.findall(r"([\w.-]+\.bz2)$", _page(f"{folder}/SHA256SUMS"), re.MULTILINE):
            for part in sorted(parts, key=lambda name: [*map(int, re.findall(r"\d+", name))]):
                yield from _streamed(f"{folder}/{part}")
            return
    raise DidascaliaError(
        f"Wikimedia has no {dump} dump of {wiki}. Check this language's `text.name` and "
        "`text.dump` in params.yaml, or give it a text file."
    )


def _page(path: str) -> str:
    try:
        return b"".join(stream(Resource("wikipedia", path).address, page=True)).decode("latin-1")
    except NotFoundError:
        return ""


def _streamed(path: str) -> Iterator[str]:
    yield from article_paragraphs(bz2.open(_Reader(stream(Resource("wikipedia", path).address))))  # noqa: SIM115


class _Reader(io.RawIOBase):
    """Chunks of bytes as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.rest = chunks, b""

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or next(self.chunks, b"")
        given, self.rest = self.rest[: len(buffer)], self.rest[len(buffer) :]
        buffer[: len(given)] = given
        return len(given)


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
