"""Captions in files beside the photographs. Only words that we wrote there are ever replaced."""

from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

from didascalia.collection.files import replace
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.model import clean
from didascalia.data.readers.xmp import (
    ALT_TEXT,
    DEFAULT,
    DESCRIPTION,
    EXIF_DESCRIPTION,
    MACHINE_TEXT,
    Neighbours,
    Xmp,
    find_xmp,
)
from didascalia.errors import DidascaliaError
from didascalia.images.finding import SUFFIXES
from didascalia.storage.files import content_of

WRITER, MACHINE_WRITER = "photoshop:CaptionWriter", "A machine, unchecked (didascalia)"


class Offer(NamedTuple):
    """A caption for a sidecar."""

    language: str
    text: str  # empty to take our words out
    is_machines: bool | None = True  # None leaves that to the sidecar's own mark
    ours: Set[str] = frozenset()  # the texts that it may replace
    may_add: bool = True  # where there is none to replace
    drafts: Set[str] = frozenset()  # all that models have written for the photograph


class TextSidecar:
    """`a.txt` beside `a.jpg`, as training tools read it. It holds one language."""

    endings = ("txt", "TXT", "caption")

    def __init__(self, photograph: Path, neighbours: Neighbours) -> None:
        # A new `a.txt` would hide a person's `a.caption`.
        found = neighbours.existing(photograph, self.endings)
        self.path = found[0] if found else photograph.with_suffix(".txt")
        for name in neighbours.namesakes(photograph) if self.path.stem != photograph.name else ():
            if Path(name).suffix.lower() in SUFFIXES:
                raise DidascaliaError(
                    f"{photograph} would share {self.path.name} with {name}. Rename one."
                )
        self.content = content_of(self.path)
        self.text = self.found = clean(read_text(self.path)[0]) if self.content else ""

    def lacks(self, language: str) -> bool:
        """Whether it has no caption, in whatever language."""
        return not self.text

    def has(self, text: str) -> bool:
        """Whether that is its caption."""
        return text == self.text

    def is_outdated(self) -> bool:
        """Never, as a text has no format."""
        return False

    def put(self, offer: Offer) -> bool:
        """Take the text if there is a place for it, and say whether there was."""
        if has_place := self.text in offer.ours if self.text else offer.may_add:
            self.text = offer.text
        return has_place

    def save(self) -> None:
        """Write it, if it has changed."""
        if self.text != self.found:
            replace(self.path, self.content, f"{self.text}\n".lstrip().encode())


class XmpSidecar:
    """`a.jpg.xmp`, as digiKam, darktable and Immich name it, or an `a.xmp` that is only its own.

    The description has one language, since darktable would print them all. The alt text has each.
    """

    endings = ("xmp", "XMP")

    def __init__(self, photograph: Path, neighbours: Neighbours) -> None:
        self.photograph, (self.path, self.shared) = photograph, find_xmp(photograph, neighbours)
        self.content = content_of(self.path)
        self.xmp = Xmp(self.content, self.path)
        self.description, self.alt = self.xmp.captions(), self.xmp.captions(ALT_TEXT)
        self.machine = self.xmp.texts(MACHINE_TEXT)
        self.ours, self.written = {*self.machine.values()}, set[str]()

    def lacks(self, language: str) -> bool:
        """Whether it has no text in `language`, and room for one."""
        has_room = not (self.description and self._has_persons_alt_text())
        return has_room and language not in self.description | self.alt

    def has(self, text: str) -> bool:
        """Whether that is one of its texts."""
        return text in (*self.description.values(), *self.alt.values())

    def is_outdated(self) -> bool:
        """Whether it is in the old form, which did not mark a model's words."""
        return self.xmp.is_bare()

    def put(self, offer: Offer) -> bool:
        """Take the text wherever there is a place for it, and say whether there was."""
        language, text = offer.language, offer.text
        ours = {*offer.ours, self.machine.get(language, "")} - {""}
        fields = self.description, self.alt
        places = [(f, tag) for f in fields for tag in (DEFAULT, language) if f.get(tag) in ours]
        old = {field[tag] for field, tag in places}
        self.ours |= old | offer.drafts
        if (is_machines := offer.is_machines) is None:
            is_machines = self.machine.get(language) == text
        is_marked_rightly = (language in self.machine) == (is_machines and bool(old))
        if not offer.may_add and old <= {text} and is_marked_rightly:
            return bool(places)
        if self.description.get(language) in ours and DEFAULT in self.description:
            del self.description[language]  # where our first releases wrote it too
            places = [(f, tag) for f, tag in places if tag in f]
        if text and (old or offer.may_add) and language not in self.description:
            if language not in self.alt and not self._has_persons_alt_text():
                places += [(self.alt, tag) for tag in (DEFAULT, language) if tag not in self.alt]
            if not self.description:
                places.append((self.description, DEFAULT))
        for field, tag in places:
            field[tag] = text
        self.machine[language] = text if is_machines and places else ""
        self.written |= {text} if places or old else set()
        return bool(places) or (offer.may_add and not text)

    def save(self) -> None:
        """Write it if it has changed, with a copy of the photograph's metadata that it hides."""
        if not (self.written or self.machine):
            return
        xmp, before, hidden = self.xmp, self.xmp.to_bytes(), self._hidden()
        is_bare, texts = xmp.is_bare(), {}
        for name, field in ((DESCRIPTION, self.description), (ALT_TEXT, self.alt)):
            texts[name] = {tag: text for tag, text in field.items() if text}
            # A person's words come first. A program may also have copied ours into the photograph.
            theirs = {*hidden.captions(name).values()} - {*hidden.texts(MACHINE_TEXT).values()}
            is_first = is_bare or not xmp.captions(name)
            yielding = self.written if is_first else {*self.machine.values()}
            if theirs - self.ours and {*texts[name].values()} <= yielding:
                texts[name] = hidden.captions(name)
        in_use = {text for field in texts.values() for text in field.values()}
        texts[MACHINE_TEXT] = {tag: text for tag, text in self.machine.items() if text in in_use}
        default = next(iter(texts[DESCRIPTION].values()), "")
        if is_bare:
            xmp.complete(hidden)
        # Immich prefers this field, and would otherwise take the camera's text from the EXIF.
        exif = set(xmp.captions(EXIF_DESCRIPTION).values())
        if exif <= self.ours and (exif or hidden.has_stock_description):
            texts[EXIF_DESCRIPTION] = {DEFAULT: default} if default else {}
        for name, field in texts.items():
            xmp.set_texts(name, field)
        if xmp.texts(WRITER).get(DEFAULT, MACHINE_WRITER) == MACHINE_WRITER:
            is_machines = default in texts[MACHINE_TEXT].values()
            xmp.set_texts(WRITER, {DEFAULT: MACHINE_WRITER} if is_machines else {}, kind="")
        if xmp.to_bytes() != before:
            replace(self.path, self.content, xmp.to_bytes())

    def _hidden(self) -> Xmp:
        """What a program would show of the photograph if this sidecar were not there."""
        inside = Xmp.inside(self.photograph)
        if not self.shared:
            return inside
        shared = Xmp.read(self.shared)
        shared.set_texts(DESCRIPTION, shared.captions())
        shared.complete(inside)
        shared.has_stock_description = inside.has_stock_description
        return shared

    def _has_persons_alt_text(self) -> bool:
        """Whether the default alt text has no copy under a language, as ours always has."""
        return [*self.alt.values()].count(self.alt.get(DEFAULT) or "-") == 1


Sidecar = TextSidecar | XmpSidecar
KINDS: dict[str, type[Sidecar]] = {"txt": TextSidecar, "xmp": XmpSidecar}
