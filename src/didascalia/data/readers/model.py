"""What every reader is told, and what it returns."""

import html
import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from pydantic import Field

from didascalia.data.text.language import wrong_language
from didascalia.data.translation.languages import language_name
from didascalia.errors import DidascaliaError
from didascalia.settings.schema import Settings
from didascalia.storage.spreadsheets import is_error_value

MAX_CAPTION = 2000  # characters
SPLITS = dict.fromkeys(("train", "training", "restval"), "train")
SPLITS |= dict.fromkeys(("dev", "val", "valid", "validation"), "dev")
SPLITS |= dict.fromkeys(("test", "testing", "eval", "evaluation"), "test")
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ud800-\udfff\ufffe\uffff]"
)
_ENTITY = re.compile(r"&#?\w+;")  # only with its semicolon: `R&D` and `cut&copy` are text
_ATTRIBUTES = r"(?:\s+[\w:-]+=(?:\"[^\"<>]*\"|'[^'<>]*'|[^\s<>]+))*\s*/?>"
_BREAK = re.compile(rf"(?i)</?(?:br|p|div|li|ul|ol|h[1-6]){_ATTRIBUTES}")
_STYLE = re.compile(rf"(?i)</?(?:a|b|i|u|em|strong|span|font|small|sub|sup){_ATTRIBUTES}")


class Layout(Settings):
    """Settles what a file leaves ambiguous."""

    encoding: str | None = None
    separator: str | None = Field(None, pattern=r"^(tab|.)$")
    image_column: str | int | None = None  # a name, or a number from 1
    caption_column: str | int | None = None
    sheet: str | None = None


def setting(name: str) -> str:
    """How to give a `Layout` setting, for messages."""
    return f"--{name.replace('_', '-')} (`layout.{name}` in params.yaml)"


def clean(text: str) -> str:
    """`text` in NFC, with single spaces and no invisible characters."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


@lru_cache(1000)
def heading(cell: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", clean(cell).casefold())


def without_html(text: str) -> str:
    """`text`, cleaned, as the web page that it was copied from showed it."""
    for _ in range(2 * ("&" in text)):  # exports often escape twice
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return clean(_STYLE.sub("", _BREAK.sub(" ", text)) if "<" in text else text)


def image_name(cell: str) -> str:
    """The path that a cell gives, as a `Pair` holds it."""
    return clean(cell).replace("\\", "/").removeprefix("./")


def address_path(name: str) -> str:
    """The path in a web address: `f/a b.jpg` for `f/a%20b.jpg?v=2`."""
    return unquote(re.split("[?#]", name)[0])


class Pair(NamedTuple):
    """An image's name and a caption, with their place in the file for messages."""

    image: str
    text: str
    split: str | None
    place: str
    number: str = ""  # the caption's own: `#2` among its image's, or an id in the whole file
    human: bool = True  # false for a model's caption that nobody has checked


@dataclass
class Reading:
    """One file, how to read it, and what was found there."""

    path: Path
    layout: Layout
    language: str | None = None
    description: str = ""
    is_ours: bool = False  # a table that `caption` wrote, whose names are paths from its folder
    pairs: list[Pair] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # places that had an image and no caption
    blank: list[str] = field(default_factory=list)  # those images
    errors: list[str] = field(default_factory=list)  # places that had the like of `#VALUE!`
    marked_up: list[str] = field(default_factory=list)  # places that had HTML
    sources: dict[str, str] = field(default_factory=dict)  # by place, the column `source`
    imageless: list[str] = field(default_factory=list)  # places that had a caption and no image
    confidences: dict[str, float] = field(default_factory=dict)  # by place, if it `is_ours`
    pictures: dict[str, str] = field(default_factory=dict)  # fingerprints by image, if `is_ours`
    replaced: list[str] = field(default_factory=list)  # places whose photograph has changed
    checked_rows: list[Any] = field(default_factory=list)  # of a sheet that we exported
    notes: list[str] = field(default_factory=list)  # what was guessed or left out

    def add(
        self,
        image: str,
        text: str,
        place: str,
        split: str = "",
        number: str = "",
        human: bool = True,
    ) -> None:
        """Take one row, cleaned and checked."""
        image, text, split = image_name(image), clean(text), clean(split).lower()
        if not self.is_ours and (shown := without_html(text)) != text:
            self.marked_up.append(place)
            text = shown
        if not text or is_error_value(text):
            (self.errors if text else self.skipped).append(place)
            self.blank.append(image)
            return
        if not image:
            raise self.error(place, "a caption without an image. Name the image on every row.")
        if len(text) > MAX_CAPTION:
            problem = f"a caption of {len(text):,} characters, past the limit of {MAX_CAPTION:,}"
            raise self.error(place, f"{problem}. Shorten it, or close its quotation mark.")
        if split and split not in SPLITS:
            raise self.error(place, f"unknown split {split!r}. Write train, dev or test.")
        self.pairs.append(Pair(image, text, SPLITS.get(split), place, number, human))

    def check_language(self, cure: str) -> None:
        """Raise if the captions are surely in another language than they are said to be."""
        texts = [pair.text for pair in self.pairs]
        if self.language and (found := wrong_language(texts, self.language)):
            raise DidascaliaError(
                f"{self.path} should hold captions in {language_name(self.language)} "
                f"(`{self.language}`), but they are in {language_name(found)} (`{found}`), such as "
                f"{texts[0][:80]!r}. {cure}"
            )

    def error(self, place: str, problem: str) -> DidascaliaError:
        """An error that names this file and `place`."""
        return DidascaliaError(f"{self.path}, {place}: {problem}")
