"""Whether captions are right, as people or models have rated them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, StrictBool

from didascalia.cache.store import remembered_digests
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.journal import REVIEWS, Decision, Decisions, stored
from didascalia.data.readers.model import clean
from didascalia.data.sources.base import Source
from didascalia.images.fingerprint import fingerprints
from didascalia.storage.files import located, write_json

MATCHED = "ratings.json"  # in the output of `match_ratings`
Rater = Literal["person", "model"]
Verdict = tuple[bool, Rater]  # whether it is right, and who said so


class Rating(Decision):
    """One verdict. It holds for any system that says these words of this picture."""

    format: int = 2
    text: str
    right: StrictBool | None
    by: Rater
    photograph: str = Field("", pattern="^[0-9a-f]{64}$")  # format 1 knew only the file's SHA-256

    def key(self) -> tuple[str, str, Rater]:
        return self.picture or self.photograph, clean(self.text), self.by

    def value(self) -> bool | None:
        return self.right


class Ratings(Decisions[Rating]):
    """A file of ratings."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, Rating)

    @classmethod
    def of_study(cls, study: str, language: str) -> "Ratings":
        """A study's ratings in one language, which are stored beside its reviews."""
        return cls(located(REVIEWS / study / f"{language}.ratings.jsonl"))

    def upgrade(self, photographs: Iterable[Path]) -> None:
        """Add a fingerprint to each rating of format 1 whose file is among the `photographs`."""
        if not all(line.picture for line in self.lines):
            with self.lock():
                if (lines := _with_pictures(self.lines, photographs)) != self.lines:
                    self.journal.replace(map(stored, lines))
            self.reload()


def _with_pictures(ratings: Sequence[Rating], photographs: Iterable[Path]) -> list[Rating]:
    paths = [path for path in photographs if path.is_file()]
    known = dict(zip(remembered_digests(paths), fingerprints(paths), strict=True))
    return [
        r.model_copy(update={"picture": r.picture or known.get(r.photograph, "")}) for r in ratings
    ]


def in_order(ratings: Sequence[Rating], photographs: Mapping[str, Path]) -> dict[str, str]:
    """Each photograph's fingerprint, in the order of rating: by fingerprint, which is random.

    Format 1 sorted by the files' SHA-256. The photographs that it reached come first, in its order.
    """
    pictures = dict(zip(photographs, fingerprints(photographs.values()), strict=True))
    lots = {rating.picture: rating.photograph for rating in ratings if rating.photograph}
    if last := max((lots.get(picture, "") for picture in pictures.values()), default=""):
        digests = zip(pictures.values(), remembered_digests(photographs.values()), strict=True)
        lots = {picture: digest for picture, digest in digests if digest <= last} | lots
    return dict(sorted(pictures.items(), key=lambda item: lots.get(item[1], item[1])))


def by_image(
    ratings: Sequence[Rating], photographs: Mapping[str, Path]
) -> dict[str, dict[str, Verdict]]:
    """The verdicts by name and text, in the order of rating. A person's outranks a model's."""
    if not all(rating.picture for rating in ratings):
        ratings = _with_pictures(ratings, photographs.values())
    found: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for (picture, text, by), right in sorted({r.key(): r.right for r in ratings}.items()):
        if right is not None:
            found[picture][text] = right, by
    return {name: found[picture] for name, picture in in_order(ratings, photographs).items()}


def match_ratings(output: Path, images: list[Path], source: Source, ratings: list[Rating]) -> None:
    """Store the verdicts on these parts' photographs."""
    names = [name for folder in images for name in Inventory.load(folder).kept]
    photographs = dict(zip(names, source.photographs(names), strict=True))
    write_json(output / MATCHED, by_image(ratings, photographs))
