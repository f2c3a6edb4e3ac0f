"""A photograph's metadata as XMP, whether it lies in a sidecar or inside, as XMP, IPTC or EXIF."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from lxml import etree

from didascalia.data.readers.decoding import decode_field
from didascalia.data.readers.model import setting
from didascalia.data.text.language import is_sentence
from didascalia.errors import DidascaliaError
from didascalia.images.finding import CAPTION_SUFFIXES
from didascalia.images.opening import read_metadata

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    # The number is the format's version. darktable and digiKam would add a missing last slash.
    "didascalia": "urn:didascalia:xmp:1/",
}
RDF = f"{{{NAMESPACES['rdf']}}}"
LANG, DEFAULT = "{http://www.w3.org/XML/1998/namespace}lang", "x-default"
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF[1:-1]}"/></x:xmpmeta>'
DESCRIPTION, ALT_TEXT = "dc:description", "Iptc4xmpCore:AltTextAccessibility"
EXIF_DESCRIPTION = "tiff:ImageDescription"
MACHINE_TEXT = "didascalia:MachineText"  # by language, what a model wrote and nobody has checked
# Each property's kind of list, and the IPTC datasets and EXIF tags that stand for it, best first.
OLDER_FIELDS: dict[str, tuple[str, list[Any]]] = {
    DESCRIPTION: ("Alt", [(2, 120), "ImageDescription", "Description", "XPComment", "UserComment"]),
    "dc:title": ("Alt", [(2, 5), "XPTitle"]),
    "dc:rights": ("Alt", [(2, 116), "Copyright"]),
    "dc:creator": ("Seq", [(2, 80), "Artist", "XPAuthor"]),
    "dc:subject": ("Bag", [(2, 25), "XPKeywords"]),
    "xmp:Rating": ("", ["Rating"]),
    "photoshop:Headline": ("", [(2, 105)]),
    "photoshop:Credit": ("", [(2, 110)]),
    "photoshop:Source": ("", [(2, 115)]),
    "photoshop:City": ("", [(2, 90)]),
    "photoshop:State": ("", [(2, 95)]),
    "photoshop:Country": ("", [(2, 101)]),
}
# What cameras, phones and editors write into every file's description.
_STOCK = re.compile(
    r"(SONY|OLYMPUS|MINOLTA|KONICA|KODAK|SAMSUNG|SANYO|FUJIFILM|PENTAX|RICOH|CASIO|BENQ)"
    r"[A-Z ]{0,20}(DSC|CSC|CAMERA|PICTURES)|KODAK Digital Still Camera|DIGITAL ?CAMERA"
    r"|Digital Camera|Exif_JPEG\w*|<(Samsung|SAMSUNG|KENOX|Digimax|VLUU).*>|DCIM[\\/].*"
    r"|default|dav|cof|mde|sdr|hdr|ptr|nor|rbt|bty|edf|oznor\w*|_cuva|binary comment"
    r"|Created with (The )?GIMP.*|Processed with VSCO.*|LEAD Technologies.*|ImageJ=.*"
    r"|Screenshot|AppleMark|CREATOR: gd-jpeg.*|Optimized by JPEGmini.*|Created with Inkscape.*"
    # JSON, XML, a list of settings, an image generator's parameters, and a file's name.
    r'|\{\s*".*\}|<(\?xml|OME)\b.*|([\w.-]+=[^=;\n]*([;\n]\s*|\Z)){2,}|.*\bSteps: \d+, Sampler: .*'
    r"|[\w-]+\.(?i:jpe?g|png|tiff?|heic)|(IMG|DSC[NF]?|P)_?\d{4,}|",
    re.DOTALL,
)
GARBLED = "\0"  # stands for a text in an unknown code page
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Copied into a sidecar, an editor's history would be applied to the picture a second time.
_EDITS = re.compile("darktable|camera-raw-settings|SidecarForExtension")


def is_stock(text: str) -> bool:
    """Whether a description is empty, or a camera's or program's and not a person's."""
    return _STOCK.fullmatch(text.strip()) is not None


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


class Xmp:
    """An XMP packet. Whatever is not set stays as it was."""

    def __init__(self, content: bytes = b"", origin: Path | None = None) -> None:
        parser = etree.XMLParser(resolve_entities=False)
        try:
            self.root = etree.fromstring(content.strip(b" \r\n") or EMPTY.encode(), parser)
        except etree.XMLSyntaxError as error:
            raise DidascaliaError(f"{origin} is not XML ({error.msg}). Mend or move it.") from None
        if (rdf := next(self.root.iter(RDF + "RDF"), None)) is None:
            raise DidascaliaError(f"{origin} is not XMP. Move it away.")
        self.rdf, self.has_stock_description = rdf, False

    @classmethod
    def read(cls, path: Path) -> Self:
        """The sidecar at `path`, or an empty one."""
        return cls(path.read_bytes() if path.exists() else b"", path)

    @classmethod
    def inside(
        cls, photograph: Path, encoding: str | None = None, wanted: Iterable[str] = OLDER_FIELDS
    ) -> Self:
        """A photograph's own XMP, less any stock description. IPTC and EXIF fill the `wanted`."""
        fields, xmp = read_metadata(photograph), cls()
        with suppress(DidascaliaError):
            xmp = cls(fields.get("xmp", b""))
        keys = ["Make", "Model", *(key for _, keys in OLDER_FIELDS.values() for key in keys)]
        older = {key: _texts(key, fields.get(key) or "", encoding) for key in keys}
        camera = [text for text in older["Make"] + older["Model"] if text != GARBLED]
        camera.append(" ".join(camera))
        for key in ("XPComment", "UserComment"):  # where phones keep their settings
            older[key] = [*filter(is_sentence, older[key])]
        for key in OLDER_FIELDS[DESCRIPTION][1]:
            older[key] = [t for t in older[key] if not is_stock(t) and t not in camera]
        xmp.has_stock_description = "ImageDescription" in fields and not older["ImageDescription"]
        for name in (DESCRIPTION, EXIF_DESCRIPTION):
            xmp.set_texts(name, {k: t for k, t in xmp.captions(name).items() if t not in camera})
        for name in wanted:
            kind, keys = OLDER_FIELDS[name]
            values = next(filter(None, map(older.get, keys)), None)
            if values and not xmp.texts(name):
                if GARBLED in values:
                    raise DidascaliaError(
                        f"{photograph}: its {name.partition(':')[2]} is in an unknown code page. "
                        "Save its metadata as UTF-8. To only read it, give "
                        f"{setting('encoding')}, such as cp1251."
                    )
                xmp._set(name, kind, [(DEFAULT if kind == "Alt" else "", text) for text in values])
        return xmp

    def properties(self) -> dict[str, Any]:
        """Each property's element, or its text where it is written as an attribute, by tag."""
        found: dict[str, Any] = {}
        for node in self.rdf.findall(RDF + "Description"):
            found |= {tag: text for tag, text in node.items() if not tag.startswith(RDF)}
            found |= {child.tag: child for child in node.iterchildren(etree.Element)}
        return found

    def texts(self, name: str) -> dict[str, str]:
        """A property's texts by language, in any of the three ways to write them."""
        found = self.properties().get(_tag(name), "")
        if isinstance(found, str):
            return {DEFAULT: found} if found.strip() else {}
        texts = {n.get(LANG, DEFAULT): n.text or "" for n in [*found.iter(RDF + "li")] or [found]}
        return {language.lower(): text for language, text in texts.items() if text.strip()}

    def captions(self, name: str = DESCRIPTION) -> dict[str, str]:
        """`texts`, less a camera's stock text."""
        return {language: t for language, t in self.texts(name).items() if not is_stock(t)}

    def is_bare(self) -> bool:
        """Whether it is as our first releases wrote it: a description, and no program's name."""
        return not self.root.attrib and set(self.properties()) <= {_tag(DESCRIPTION)}

    def set_texts(self, name: str, texts: Mapping[str, str], kind: str = "Alt") -> None:
        """Replace a property, or remove it. Without a `kind` of list, it is one plain text."""
        if texts != self.texts(name):
            self._set(name, kind, sorted(texts.items(), key=lambda item: item[0] != DEFAULT))

    def complete(self, other: "Xmp") -> None:
        """Take over the properties that only `other` has."""
        present = self.properties()
        for tag, value in other.properties().items():
            if tag in present or _EDITS.search(tag):
                continue
            if isinstance(value, str):
                uri = etree.QName(tag).namespace
                known = (item for node in other.rdf for item in node.nsmap.items())
                prefixes = {prefix: uri for prefix, found in known if found == uri}
                etree.SubElement(self._node(), tag, nsmap=prefixes).text = value
            else:
                self._node().append(value)

    def to_bytes(self) -> bytes:
        """As UTF-8."""
        return bytes(etree.tostring(self.root.getroottree(), encoding="utf-8")) + b"\n"

    def _set(self, name: str, kind: str, items: list[tuple[str, str]]) -> None:
        for node in self.rdf.findall(RDF + "Description"):
            node.attrib.pop(_tag(name), None)
            for old in node.findall(_tag(name)):
                node.remove(old)
        if not items:
            return
        prefix = name.partition(":")[0]
        element = etree.SubElement(self._node(), _tag(name), nsmap={prefix: NAMESPACES[prefix]})
        if not kind:
            element.text = items[0][1]
            return
        container = etree.SubElement(element, RDF + kind)
        for language, text in items:
            attributes = {LANG: language} if language else {}
            etree.SubElement(container, RDF + "li", attributes).text = text

    def _node(self) -> etree._Element:
        if (node := self.rdf.find(RDF + "Description")) is None:
            return etree.SubElement(self.rdf, RDF + "Description", {RDF + "about": ""})
        return node


def _texts(key: object, value: Any, encoding: str | None) -> list[str]:
    """The texts of an IPTC dataset or an EXIF tag, as Pillow gives it."""
    if isinstance(value, list):
        return [text for item in value for text in _texts(key, item, encoding)]
    if isinstance(value, bytes) and str(key).startswith("XP"):
        value = value.decode("utf-16-le", "replace")
    elif isinstance(value, bytes):
        value = value[8:] if key == "UserComment" else value.strip(b"\0")  # after its charset
        if (value := decode_field(value, encoding)) is None:
            return [GARBLED]
    parts = str(value).split(";") if key == "XPKeywords" else [str(value)]
    return [text for part in parts if (text := _NOT_XML.sub("", part).strip())]


class Neighbours:
    """The files beside photographs. Each folder is listed once."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, list[str]]] = {}

    def of(self, photograph: Path) -> list[str]:
        """The names that begin as the photograph's does, up to the first dot, its own included."""
        folder = str(photograph).removesuffix(name := photograph.name)
        if folder not in self._folders:
            self._folders[folder] = defaultdict(list)
            with suppress(OSError):
                for found in os.listdir(folder or "."):  # noqa: PTH208
                    self._folders[folder][found.partition(".")[0].casefold()].append(found)
        return self._folders[folder][name.partition(".")[0].casefold()]

    def existing(self, photograph: Path, endings: Iterable[str]) -> list[Path]:
        """A photograph's sidecars with these endings. `a.txt` comes before `a.jpg.txt`."""
        names = self.of(photograph)
        wanted = (
            f"{start}.{end}" for end in endings for start in (photograph.stem, photograph.name)
        )
        return [photograph.with_name(name) for name in wanted if name in names]

    def namesakes(self, photograph: Path) -> list[str]:
        """The other pictures that differ from it only in their ending, such as a RAW file."""
        return [
            path.name
            for path in map(Path, self.of(photograph))
            if path.stem.casefold() == photograph.stem.casefold() and path.name != photograph.name
            if path.suffix and path.suffix.lower() not in CAPTION_SUFFIXES
        ]


def find_xmp(photograph: Path, neighbours: Neighbours) -> tuple[Path, Path | None]:
    """The sidecar to write, there or not, and any `a.xmp` that this would hide."""
    found = neighbours.existing(photograph, ("xmp", "XMP"))
    full = [path for path in found if path.stem == photograph.name]
    own = full[0] if full else photograph.with_name(f"{photograph.name}.xmp")
    if not (short := next((path for path in found if path not in full), None)):
        return own, None
    owner = Xmp.read(short).texts("photoshop:SidecarForExtension").get(DEFAULT)
    if owner and f".{owner.lower()}" != photograph.suffix.lower():
        return own, None
    return (own, short) if full or neighbours.namesakes(photograph) else (short, None)


def read_caption(
    photograph: Path, neighbours: Neighbours, language: str, encoding: str | None = None
) -> tuple[str, bool]:
    """The caption in its sidecar or else inside it, and whether that is a person's."""
    sidecar, hidden = find_xmp(photograph, neighbours)
    xmp = Xmp.read(sidecar)
    if hidden and {*xmp.captions().values()} <= {*xmp.texts(MACHINE_TEXT).values()}:
        other = Xmp.read(hidden)
        xmp = other if other.captions() or not (xmp.captions() or xmp.captions(ALT_TEXT)) else xmp
    if not xmp.captions():
        inside = Xmp.inside(photograph, encoding, [DESCRIPTION])
        xmp = inside if inside.captions() else xmp if xmp.captions(ALT_TEXT) else inside
    texts, alternatives = xmp.captions(), xmp.captions(ALT_TEXT)
    if not texts or texts.get(DEFAULT) in alternatives.values():  # they are its translations
        texts = alternatives | texts
    text = texts.get(language.lower()) or next(iter(texts.values()), "")
    is_old = xmp.is_bare() and sidecar.exists() and [*texts.values()].count(text) > 1
    return text, not is_old and text not in xmp.texts(MACHINE_TEXT).values()
