"""Captions in files beside the photographs. What such a file says already is never replaced."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lxml import etree

from didascalia.collection.table import Entry
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.model import clean
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import write_bytes, write_text
from didascalia.utils.images import read_metadata

RDF_URI, DC_URI = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://purl.org/dc/elements/1.1/"
RDF, DC = f"{{{RDF_URI}}}", f"{{{DC_URI}}}"
LANG, DEFAULT = "{http://www.w3.org/XML/1998/namespace}lang", "x-default"
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF_URI}"/></x:xmpmeta>'


class TextSidecar:
    """`a.txt` beside `a.jpg`, as training tools read it. It holds one language."""

    def __init__(self, photograph: Path) -> None:
        self.path = photograph.with_suffix(".txt")
        self.text = clean(read_text(self.path)[0]) if self.path.exists() else ""

    def has(self, language: str) -> bool:
        """Whether it holds a caption, in whatever language."""
        return bool(self.text)

    def write(self, entries: Mapping[str, Entry]) -> None:
        """Put the first language's caption there, if it has none or the draft of that."""
        entry = next(iter(entries.values()))
        if entry.text != self.text and self.text in ("", entry.draft):
            write_text(self.path, f"{entry.text}\n")


class XmpSidecar:
    """`a.jpg.xmp`, as digiKam, darktable and Immich name it; or `a.xmp` where only that exists."""

    def __init__(self, photograph: Path) -> None:
        names = [Path(f"{photograph}{end}") for end in (".xmp", ".XMP")]
        names += [photograph.with_suffix(end) for end in (".xmp", ".XMP")]
        self.path = next(filter(Path.exists, names), names[0])
        content = self.path.read_bytes() if self.path.exists() else b""
        self.root = _parsed(content if content.strip() else EMPTY.encode(), self.path)
        self.texts = _descriptions(self.root)
        # A sidecar's description would hide one that is inside the photograph.
        if not self.texts and (inside := read_metadata(photograph).get("xmp")):
            with suppress(DidascaliaError):
                self.texts = _descriptions(_parsed(inside, photograph))

    def has(self, language: str) -> bool:
        """Whether it holds a description in `language`."""
        return language.lower() in self.texts

    def write(self, entries: Mapping[str, Entry]) -> None:
        """Add the languages that it lacks, and replace a model's draft with its correction."""
        texts = dict(self.texts)
        for tag, entry in [(DEFAULT, next(iter(entries.values()))), *entries.items()]:
            if texts.get(tag.lower()) in (None, entry.draft):
                texts[tag.lower()] = entry.text
        if texts == self.texts:
            return
        alternatives = self._alternatives()
        items = {item.get(LANG, DEFAULT).lower(): item for item in alternatives.iter(RDF + "li")}
        spelt = {language.lower(): language for language in entries}
        for tag, text in texts.items():
            if tag not in items:
                items[tag] = etree.Element(RDF + "li", {LANG: spelt.get(tag, tag)})
                # XMP wants the default to come first.
                alternatives.insert(0 if tag == DEFAULT else len(alternatives), items[tag])
            items[tag].text = text
        write_bytes(self.path, etree.tostring(self.root.getroottree(), encoding="utf-8") + b"\n")

    def _alternatives(self) -> etree._Element:
        """The list in `dc:description`, which takes the place of a plain text there."""
        rdf = next(self.root.iter(RDF + "RDF"))
        if (found := rdf.find(f"{RDF}Description/{DC}description/{RDF}Alt")) is not None:
            return found
        for node in rdf.findall(RDF + "Description"):
            node.attrib.pop(DC + "description", None)
            for plain in node.findall(DC + "description"):
                node.remove(plain)
        about = next((node.get(RDF + "about", "") for node in rdf.iter(RDF + "Description")), "")
        node = etree.SubElement(rdf, RDF + "Description", {RDF + "about": about}, {"dc": DC_URI})
        return etree.SubElement(etree.SubElement(node, DC + "description"), RDF + "Alt")


KINDS: dict[str, type[TextSidecar | XmpSidecar]] = {"txt": TextSidecar, "xmp": XmpSidecar}


def _parsed(content: bytes, origin: Path) -> etree._Element:
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise DidascaliaError(f"{origin} is not XML ({error.msg}). Mend it or move it.") from None
    if next(root.iter(RDF + "RDF"), None) is None:
        raise DidascaliaError(f"{origin} is not XMP. Move it away.")
    return root


def _descriptions(root: etree._Element) -> dict[str, str]:
    """The photograph's descriptions by language, in any of the three ways to write them."""
    texts: dict[str, str] = {}
    for node in next(root.iter(RDF + "RDF")).findall(RDF + "Description"):
        texts[DEFAULT] = texts.get(DEFAULT) or node.get(DC + "description", "")
        for description in node.findall(DC + "description"):
            for item in [*description.iter(RDF + "li")] or [description]:
                texts[item.get(LANG, DEFAULT).lower()] = item.text or ""
    return {tag: text for tag, text in texts.items() if text.strip()}
