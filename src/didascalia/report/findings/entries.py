"""What the findings are made from: the study's systems and languages, and their jobs' folders."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, InstanceOf, model_validator

from didascalia.data.captions import first_by_people, read_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.embeddings.settings import COVERAGE
from didascalia.data.ratings import MATCHED
from didascalia.evaluation.bootstrap import COLUMNS
from didascalia.evaluation.rightness import Rightness
from didascalia.evaluation.translation_quality import ADAPTATION
from didascalia.models.folder import HISTORY, SIGNALS
from didascalia.models.spec import Recipe
from didascalia.storage.files import read_json, read_jsonl

CELL = ["language", "shards", "embedding", "recipe", "seed"]


def unswept(recipe: str) -> str:
    """`aligned` for `aligned+search.beam=3`."""
    return recipe.partition("+")[0]


class Adaptation(BaseModel):
    """How a translator fared with people's pairs. `before` and `after` are its held-out chrF++."""

    pairs: int
    held_out: int
    is_kept: bool
    before: float | None = None
    after: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_its_folder(cls, given: Any) -> Any:
        return read_json(Path(given, ADAPTATION)) if isinstance(given, str) else given


class Origin(BaseModel):
    """Who translated some captions."""

    name: str = "none"  # as tables print it
    model: str = ""  # without its languages; empty unless a machine did
    terms: str = ""  # of its licence, where they bind the user
    service: str | None = None  # where it sends the sentences
    plugin: str = ""
    adaptation: Adaptation | None = None

    def learnt_pairs(self) -> int:
        """How many pairs its adaptation learnt from, if that is in use."""
        found = self.adaptation
        return found.pairs - found.held_out if found and found.is_kept else 0

    def label(self) -> str:
        """Its name, and the number of pairs that it was adapted to."""
        return self.name + (f", adapted to {n:,} pairs" if (n := self.learnt_pairs()) else "")


class Entry(BaseModel):
    """A scored system. A baseline's `cell` is the one whose data it used."""

    system: Literal["model", "fixed", "nearest", "human", "pivot", "draft", "outside"]
    name: str
    cell: dict[str, Any]
    networks: list[str]  # that see the photographs; or the name of an outside system
    scores: Path
    swept: dict[str, str] = {}  # its value of each setting that its recipe was swept over
    test_set: str = ""  # empty for the study's own. Another's figures are under the split `test`.
    similarity: Path | None = None
    ratings: Path | None = None
    references: Path | None = None  # a person's captions, also of images that have only one

    def figures(self, split: str) -> dict[str, Any]:
        """Its scores and diagnostics on a split."""
        return read_json(self.scores / split / "scores.json")

    def images(self, split: str) -> list[dict[str, Any]]:
        """Its caption and statistics for each image of a split."""
        return read_jsonl(self.scores / split / "images.jsonl")

    def image_ciders(self, split: str) -> dict[str, float]:
        """Its CIDEr on each image of a split."""
        column = COLUMNS.index("cider")
        return {row["image"]: row["statistics"][column] for row in self.images(split)}

    def statistics(self, split: str) -> np.ndarray:
        """A row of statistics for each image of a split."""
        return np.array([image["statistics"] for image in self.images(split)])

    def rightness(self, split: str) -> Rightness | None:
        """How many of its captions of a split are right, if enough were rated."""
        if not self.ratings:
            return None
        if self.references:
            captions = first_by_people(read_captions(self.references))
        elif (self.scores / split).exists():
            captions = {row["image"]: row["caption"] for row in self.images(split)}
        else:
            return None
        return Rightness.of(captions, read_json(self.ratings / MATCHED))


class ModelEntry(Entry):
    """A cell of the grid."""

    recipe: InstanceOf[Recipe]
    model: Path
    features: Path  # of dev
    decoded: Path  # what the model wrote
    captions: Path  # the same, or its translation
    translator: Origin | None = None  # which made that translation
    adaptation: Path | None = None  # the folder of that translator's adaptation
    common: Path | None = None  # its scores on the images that all languages share
    vectors: Path | None = None

    @cached_property
    def history(self) -> dict[str, Any]:
        """How its training went."""
        return read_json(self.model / HISTORY)

    def record(self) -> dict[str, Any]:
        """Its history with `losses` as a count, and how many words its vectors were learnt from."""
        vectors = read_json(self.vectors / COVERAGE) if self.vectors else {}
        facts = {"losses": len(self.history["losses"]), "skipgram_words": vectors.get("words_read")}
        return self.history | facts

    def signals(self) -> dict[str, Any]:
        """Its `signals` for each image, and the images whose captions were `cut`."""
        return read_json(self.decoded / SIGNALS)


class LanguageEntry(BaseModel):
    """A language of the study, and the folders that describe its data."""

    code: str
    origin: Origin  # of its training captions
    from_english: Origin | None = None  # of any borrowed pairs
    references: Path
    statistics: Path
    rating: Path | None = None


class OtherTestSet(BaseModel):
    """One of the study's `test_sets`."""

    name: str
    data: str
    translators: dict[str, Origin]  # of its references, by language


@dataclass
class Inputs:
    """All that the findings are made from."""

    data: str
    settings: dict[str, Any]
    models: list[ModelEntry]  # on the study's own split, and then on each other test set
    baselines: list[Entry]
    languages: dict[str, LanguageEntry]
    photographs: dict[str, Path]  # by part
    meteor: Path | None = None

    @property
    def split(self) -> str:
        """The split that the tables show."""
        return str(self.settings["score"]["split"])

    @cached_property
    def inventories(self) -> dict[str, Inventory]:
        """Each part's usable and dropped images."""
        return {part: Inventory.load(folder) for part, folder in self.photographs.items()}

    @property
    def overlap(self) -> int:
        """How many images have a near duplicate in a part that must stay separate from theirs."""
        return sum(len(inventory.overlap) for inventory in self.inventories.values())


E = TypeVar("E", bound=Entry)


def of_language(entries: Iterable[E], language: str, test_set: str = "") -> list[E]:
    """The entries of one language, on one test set."""
    return [e for e in entries if (e.cell["language"], e.test_set) == (language, test_set)]
