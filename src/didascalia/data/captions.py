"""A caption, and the file in which stages hand captions on."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from didascalia.storage.files import read_jsonl, write_jsonl

FILE = "captions.jsonl"
BORROWED = "borrowed://"  # begins a borrowed image's name; no path in a folder begins so
ADDED = "added://"  # begins an added image's name


class Caption(NamedTuple):
    """One sentence about one image."""

    id: str  # the same for a caption and its translations
    image: str
    text: str
    human: bool = True  # written or validated by a person
    source: str | None = None  # the sentence that this one translates
    number: str = ""  # its number or id in a user's file, where `id` does not end with that
    untranslated: bool = False  # the translator failed, and `text` is empty

    def label(self) -> str:
        """What the user's file calls it, for messages."""
        return f"{self.image}#{self.number.lstrip('#')}" if self.number else self.id


def write_captions(folder: Path, captions: Iterable[Caption]) -> None:
    """Store captions in a job's folder."""
    optional = ("number", "untranslated")
    rows = ({k: v for k, v in c._asdict().items() if v or k not in optional} for c in captions)
    write_jsonl(folder / FILE, rows)


def read_captions(folder: Path) -> list[Caption]:
    """The captions in a job's folder."""
    return [Caption(**row) for row in read_jsonl(folder / FILE)]


def read_usable(folders: Iterable[Path]) -> list[Caption]:
    """The captions in these folders that a model may learn from."""
    return [c for folder in folders for c in read_captions(folder) if not c.untranslated]


def numbered(pairs: Iterable[tuple[str, str]]) -> list[Caption]:
    """Captions for (image, text) pairs, whose ids count within each image: `dog.jpg#0`."""
    counts: dict[str, int] = defaultdict(int)
    captions = []
    for image, text in pairs:
        captions.append(Caption(f"{image}#{counts[image]}", image, text))
        counts[image] += 1
    return captions


def first_by_people(captions: Iterable[Caption]) -> dict[str, str]:
    """Each image's first caption, where a person wrote that. Raters meet these as one system."""
    first = {caption.image: caption for caption in reversed([*captions])}
    return {image: caption.text for image, caption in first.items() if caption.human}


def texts_by_image(captions: Iterable[Caption]) -> dict[str, list[str]]:
    """Each image's sentences, in order."""
    grouped: dict[str, list[str]] = {}
    for caption in captions:
        grouped.setdefault(caption.image, []).append(caption.text)
    return grouped
