"""What every reader is told, and what it returns."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from didascalia.utils.errors import DidascaliaError
from didascalia.utils.schema import Settings

MAX_CAPTION = 2000  # characters
SPLITS = dict.fromkeys(("train", "training", "restval"), "train")
SPLITS |= dict.fromkeys(("dev", "val", "valid", "validation"), "dev")
SPLITS |= dict.fromkeys(("test", "testing", "eval", "evaluation"), "test")
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ud800-\udfff\ufffe\uffff]"
)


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
    imageless: list[str] = field(default_factory=list)  # and the other way round
    confidences: dict[str, float] = field(default_factory=dict)  # by place, if it `is_ours`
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
        image, text, split = clean(image).replace("\\", "/"), clean(text), clean(split).lower()
        if not text:
            self.skipped.append(place)
            return
        if not image:
            raise self.error(place, "a caption without an image. Name the image on every row.")
        if len(text) > MAX_CAPTION:
            problem = f"a caption of {len(text):,} characters, past the limit of {MAX_CAPTION:,}"
            raise self.error(place, f"{problem}. Shorten it, or close its quotation mark.")
        if split and split not in SPLITS:
            raise self.error(place, f"unknown split {split!r}. Write train, dev or test.")
        image = image.removeprefix("./")
        self.pairs.append(Pair(image, text, SPLITS.get(split), place, number, human))

    def error(self, place: str, problem: str) -> DidascaliaError:
        """An error that names this file and `place`."""
        return DidascaliaError(f"{self.path}, {place}: {problem}")
