"""A reviewer's decisions on a study's translations."""

from collections import defaultdict
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import Field

from didascalia.data.journal import REVIEWS, Decision, Decisions
from didascalia.data.readers.model import MAX_CAPTION, clean, without_html
from didascalia.data.sources import Own
from didascalia.data.sources.base import Source
from didascalia.errors import some
from didascalia.images.fingerprint import fingerprints
from didascalia.storage.files import located

Key = tuple[str, str]  # an image, and a source sentence


def review_key(image: str, source: str) -> Key:
    """A key that ignores what a file system or a spreadsheet does to spaces and accents."""
    return clean(image), without_html(source)


class Captioned(NamedTuple):
    """Where a sentence of an image stands today."""

    split: str = ""
    picture: str = ""


class Review(Decision):
    """A reviewer's text for one source sentence of one image."""

    format: int = 3
    split: Literal["train", "dev", "test"]
    source: str
    machine: str  # the translation that the reviewer was shown
    text: str | None = Field(pattern=r"\S", max_length=MAX_CAPTION)
    translator: str = ""  # the digest of what made `machine`

    def key(self) -> Key:
        return review_key(self.image, self.source)

    def value(self) -> str | None:
        return self.text and clean(self.text)


class Reviews(Decisions[Review]):
    """One language's decisions by image and source sentence."""

    def __init__(self, study: str, language: str, source: Source | None = None) -> None:
        """Given the study's `source`, decisions follow their photographs to new names."""
        self.own = source if isinstance(source, Own) else None  # published names never change
        super().__init__(located(REVIEWS / study / f"{language}.jsonl"), Review)

    def key_of(self, line: Review) -> Key:
        return self.follow(line.key(), line.picture)

    def follow(self, key: Key, picture: str) -> Key:
        """Today's key of that sentence of that picture. A lost one matches no caption."""
        image, sentence = key
        here, images = self.captioned(key), self.captions[sentence]
        if not self.own or (here.split and picture in ("", here.picture)):
            return key
        if not picture:  # before format 3: only its folder may have changed
            found = [name for name in images if name.split("/")[-1] == image.split("/")[-1]]
            return (found[0], sentence) if len(found) == 1 else key
        if found := [name for name in images if images[name].picture == picture]:
            return found[0], sentence
        # A picture that is no longer in the study may have been retouched, and so keeps its key.
        return (f"{image} (moved)", sentence) if picture in self._pictures else key

    def captioned(self, key: Key) -> Captioned:
        """Empty unless it is one of the user's own captions."""
        return self.captions[key[1]].get(key[0], Captioned())

    def standing(self) -> dict[Key, Review]:
        """The decisions that are not withdrawn."""
        return {key: lines[-1] for key, lines in self.history.items() if lines[-1].text}

    def validated(self) -> list[tuple[str, str, str]]:
        """Every image, source sentence and decided text."""
        return sorted((*key, self.value(key)) for key in self.standing())

    def training_corrections(self, translator: str | None) -> list[tuple[str, str, str]]:
        """The decisions that change a training caption of the `translator` with that digest.

        Accepting one of its own translations changes nothing, and so retrains nothing.
        Without a `translator`, every decision on a training caption counts.
        """
        return sorted(
            (*key, self.value(key))
            for key, line in self.standing().items()
            if (self.captioned(key).split or line.split) == "train"
            and (line.text != line.machine or line.translator != translator)
        )

    def notes(self) -> list[str]:
        """A sentence on the decisions that match nothing in the study, if there are any."""
        lost = [key[0] for key in self.standing() if self.own and not self.captioned(key).split]
        if not lost:
            return []
        return [
            f"{len(lost):,} decisions in {self.path} match no caption of the study, and are unused "
            f"({some(dict.fromkeys(lost))}). They count again when photograph and sentence return."
        ]

    @cached_property
    def captions(self) -> dict[str, dict[str, Captioned]]:
        """The user's own captions, by sentence and image."""
        found: dict[str, dict[str, Captioned]] = defaultdict(dict)
        if self.own:
            for split, captions in self.own.split(self.own.read()).items():
                paths = self.own.photographs([c.image for c in captions])
                for c, picture in zip(captions, fingerprints(paths), strict=True):
                    found[without_html(c.text)][clean(c.image)] = Captioned(split, picture)
        return found

    @cached_property
    def _pictures(self) -> set[str]:
        return {each.picture for images in self.captions.values() for each in images.values()}
