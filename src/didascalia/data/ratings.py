"""Whether captions are right: a line of JSON for each rating, in a file that the user owns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field, StrictBool

from didascalia.cache.store import remembered_digests
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.journal import REVIEWS, Journal
from didascalia.data.readers.model import clean
from didascalia.data.sources.base import Source
from didascalia.settings.schema import Settings
from didascalia.storage.files import located, write_json

FORMAT = 1
MATCHED = "ratings.json"  # in the output of `match_ratings`
Rater = Literal["person", "model"]
Key = tuple[str, str]  # a photograph's SHA-256, and a caption
Verdict = tuple[bool, Rater]  # whether it is right, and who said so


class Rating(Settings):
    """One verdict. It holds for any system that says these words of this photograph."""

    format: int = FORMAT
    image: str  # the photograph's name at the time, for whoever reads the file
    photograph: str = Field(pattern="^[0-9a-f]{64}$")
    text: str
    right: StrictBool | None  # None withdraws the rating
    by: Rater


class Ratings(Journal[Rating]):
    """A file of ratings. A person's outranks a model's."""

    def __init__(self, path: Path) -> None:
        self.by_rater: dict[Rater, dict[Key, bool]] = {"model": {}, "person": {}}
        super().__init__(path, Rating)

    @classmethod
    def of_study(cls, study: str, language: str) -> "Ratings":
        """A study's ratings in one language, which are stored beside its reviews."""
        return cls(located(REVIEWS / study / f"{language}.ratings.jsonl"))

    def verdicts(self) -> dict[Key, Verdict]:
        """The one that counts for each rated caption."""
        return {
            key: (right, rater)
            for rater, marks in self.by_rater.items()
            for key, right in marks.items()
        }

    def _start_over(self, lines: list[Rating]) -> None:
        self.by_rater = {"model": {}, "person": {}}

    def _take(self, line: Rating) -> None:
        key, marks = (line.photograph, clean(line.text)), self.by_rater[line.by]
        if line.right is None:
            marks.pop(key, None)
        else:
            marks[key] = line.right


def photograph_digests(paths: Mapping[str, Path]) -> dict[str, str]:
    """What ratings know each photograph by, in the order in which they are rated: as by lot."""
    digests = dict(zip(paths, remembered_digests(paths.values()), strict=True))
    return dict(sorted(digests.items(), key=lambda item: item[1]))


def by_image(
    verdicts: Mapping[Key, Verdict], digests: Mapping[str, str]
) -> dict[str, dict[str, Verdict]]:
    """The verdicts on the photographs of `digests`, by name and text, and in that order."""
    found: dict[str, dict[str, Verdict]] = {}
    for (photograph, text), verdict in verdicts.items():
        found.setdefault(photograph, {})[text] = verdict
    return {name: found.get(digest, {}) for name, digest in digests.items()}


def match_ratings(
    output: Path, images: list[Path], source: Source, verdicts: list[tuple[str, str, bool, Rater]]
) -> None:
    """Store the verdicts on these parts' photographs, in the order of rating."""
    names = [name for folder in images for name in Inventory.load(folder).kept]
    digests = photograph_digests(dict(zip(names, source.photographs(names), strict=True)))
    by_key = {(photograph, text): (right, by) for photograph, text, right, by in verdicts}
    write_json(output / MATCHED, by_image(by_key, digests))
