"""Whether captions are right: a line of JSON for each rating, in a file that the user owns."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field, StrictBool

from didascalia.data.corpus.photographs import Inventory
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import parse_json
from didascalia.data.readers.model import clean
from didascalia.data.reviews import REVIEWS
from didascalia.data.sources.base import Source
from didascalia.utils.cache import remembered_digests
from didascalia.utils.files import check_format, write_json, write_text
from didascalia.utils.schema import Settings, validate

FORMAT = 1
MATCHED = "ratings.json"  # in the output of `match_ratings`
Rater = Literal["person", "model"]
Key = tuple[str, str]  # a photograph's SHA-256, and a caption


class Rating(Settings):
    """One verdict. It holds for any system that says these words of this photograph."""

    format: int = FORMAT
    image: str  # the photograph's name at the time, for whoever reads the file
    photograph: str = Field(pattern="^[0-9a-f]{64}$")
    text: str
    right: StrictBool | None  # None withdraws the rating
    by: Rater


class Ratings:
    """A file of ratings. A later line outranks an earlier, and a person's outranks a model's."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.by_rater: dict[Rater, dict[Key, bool]] = {"model": {}, "person": {}}
        for line, stored in parse_json(path, self._text()):
            check_format(place := f"{path}, line {line}", stored, FORMAT)
            self._take(validate(Rating, stored, place))

    @classmethod
    def of_study(cls, study: str, language: str) -> "Ratings":
        """They lie beside the study's reviews."""
        return cls(REVIEWS / study / f"{language}.ratings.jsonl")

    def verdicts(self) -> dict[Key, tuple[bool, Rater]]:
        """Whether each rated caption is right, and who said so."""
        return {
            key: (right, rater)
            for rater, marks in self.by_rater.items()
            for key, right in marks.items()
        }

    def add(self, ratings: Iterable[Rating]) -> None:
        """Add to the file, all or none. What another process has added meanwhile stays."""
        ratings = list(ratings)
        lines = "".join(json.dumps(r.model_dump(), ensure_ascii=False) + "\n" for r in ratings)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            write_text(self.path.resolve(), f"{self._text().rstrip()}\n{lines}".lstrip())
        for rating in ratings:
            self._take(rating)

    def _take(self, rating: Rating) -> None:
        key, marks = (rating.photograph, clean(rating.text)), self.by_rater[rating.by]
        if rating.right is None:
            marks.pop(key, None)
        else:
            marks[key] = rating.right

    def _text(self) -> str:
        return read_text(self.path)[0] if self.path.exists() else ""


def photograph_digests(paths: Mapping[str, Path]) -> dict[str, str]:
    """What ratings know each photograph by, in the order in which they are rated: as by lot."""
    digests = dict(zip(paths, remembered_digests(paths.values()), strict=True))
    return dict(sorted(digests.items(), key=lambda item: item[1]))


def match_ratings(
    output: Path, images: list[Path], source: Source, verdicts: list[tuple[str, str, bool, Rater]]
) -> None:
    """Store the verdicts on these parts' photographs by name and text, in the order of rating."""
    names = [name for folder in images for name in Inventory.load(folder).kept]
    digests = photograph_digests(dict(zip(names, source.photographs(names), strict=True)))
    found: dict[str, dict[str, tuple[bool, Rater]]] = {}
    for photograph, text, right, rater in verdicts:
        found.setdefault(photograph, {})[text] = right, rater
    write_json(output / MATCHED, {name: found[d] for name, d in digests.items() if d in found})
