"""A reviewer's decisions on a study's translations."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from didascalia.data.journal import REVIEWS, Journal
from didascalia.data.readers.model import MAX_CAPTION, clean, without_html
from didascalia.data.sources import Own
from didascalia.data.sources.base import Source
from didascalia.errors import some
from didascalia.settings.schema import Settings
from didascalia.storage.files import located

FORMAT = 2
Key = tuple[str, str]  # an image, and a source sentence


class Decision(Settings):
    """A reviewer's text for one source sentence of one image."""

    format: int = FORMAT
    split: Literal["train", "dev", "test"]
    image: str
    source: str
    machine: str  # the translation that the reviewer was shown
    text: str | None = Field(pattern=r"\S", max_length=MAX_CAPTION)  # None withdraws the decision
    translator: str = ""  # the digest of what made `machine`

    def key(self) -> Key:
        """What it is about."""
        return clean(self.image), without_html(self.source)


class Decisions(Journal[Decision]):
    """One language's decisions by image and source sentence."""

    def __init__(self, study: str, language: str, source: Source | None = None) -> None:
        """Given the study's `source`, decisions follow photographs that have moved in it."""
        self.source = source
        self.latest: dict[Key, Decision] = {}
        self.earlier: dict[Key, set[str]] = defaultdict(set)  # every text ever shown or decided
        self.withdrawn: dict[Key, list[str]] = defaultdict(list)  # the texts taken back, in order
        self.splits: dict[Key, str] = {}  # of a user's own sentences; published ones never move
        self.moved: dict[Key, Key] = {}
        super().__init__(located(REVIEWS / study / f"{language}.jsonl"), Decision)

    def validated(self) -> list[tuple[str, str, str]]:
        """Every image, source sentence and decided text."""
        return sorted((*key, clean(line.text or "")) for key, line in self.latest.items())

    def training_corrections(self, translator: str = "") -> list[tuple[str, str, str]]:
        """The decisions that change a training caption of the `translator` with that digest.

        Accepting one of its own translations changes nothing, and so retrains nothing.
        """
        return sorted(
            (*key, clean(line.text or ""))
            for key, line in self.latest.items()
            if self.splits.get(key, line.split) == "train"
            and (line.text != line.machine or line.translator != translator)
        )

    def notes(self) -> list[str]:
        """A sentence on the decisions that match nothing in the study, if there are any."""
        lost = [key[0] for key in self.latest if self.splits and key not in self.splits]
        if not lost:
            return []
        return [
            f"{len(lost):,} decisions in {self.path} match no caption of the study, and are unused "
            f"({some(dict.fromkeys(lost))}). Correct their `image` or `source` there."
        ]

    def _start_over(self, lines: list[Decision]) -> None:
        if lines and isinstance(self.source, Own) and not self.splits:
            for split, captions in self.source.split(self.source.read()).items():
                self.splits |= {(clean(c.image), without_html(c.text)): split for c in captions}
        self.moved = follow_moves({*map(Decision.key, lines)}, self.splits) if self.splits else {}
        self.latest.clear()
        self.withdrawn.clear()

    def _take(self, line: Decision) -> None:
        key = line.key()
        key = self.moved.get(key, key)
        self.earlier[key].update((line.machine, line.text or line.machine))
        if line.text is not None:
            self.latest[key] = line
        elif taken_back := self.latest.pop(key, None):
            self.withdrawn[key].append(clean(taken_back.text or ""))


def follow_moves(decided: set[Key], current: Mapping[Key, object]) -> dict[Key, Key]:
    """The new key of each of `decided` whose photograph has only changed its folder.

    That is certain when no other photograph has the same file name and the same sentence.
    """
    if not (lost := decided - current.keys()):
        return {}
    by_name = defaultdict(list)
    for image, sentence in current:
        by_name[image.rpartition("/")[2], sentence].append((image, sentence))
    found = {key: by_name[key[0].rpartition("/")[2], key[1]] for key in lost}
    return {key: matches[0] for key, matches in found.items() if len(matches) == 1}
