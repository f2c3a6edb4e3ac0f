"""What the report is handed: the study's systems and languages, and where their outputs lie."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from didascalia.data.corpus.photographs import Inventory
from didascalia.data.ratings import MATCHED
from didascalia.evaluation.bootstrap import COLUMNS
from didascalia.evaluation.rightness import Rightness
from didascalia.models.folder import HISTORY, SIGNALS
from didascalia.storage.files import read_json, read_jsonl

CELL = ["language", "shards", "embedding", "recipe", "seed"]


def unswept(recipe: str) -> str:
    """`aligned` for `aligned+search.beam=3`."""
    return recipe.partition("+")[0]


class Entry(BaseModel):
    """A scored system. One that is not a `model` has the cell whose data it used."""

    system: Literal["model", "fixed", "nearest", "human", "pivot", "draft", "outside"]
    name: str
    cell: dict[str, Any]
    encoder: str  # or the name of a drafting model, or of an outside system
    scores: Path
    captions: Path | None = None
    common: Path | None = None
    model: Path | None = None
    vectors: Path | None = None
    similarity: Path | None = None
    decoded: Path | None = None  # what the model wrote, if `captions` has its translation
    translator: str | None = None  # of that
    ratings: Path | None = None
    vlm: str | None = None  # the model that it tunes
    is_source_english: bool = True
    swept: dict[str, str] = {}  # its value of each setting that its recipe was swept over
    test_set: str = ""  # empty for the study's own. Another's figures are under the split `test`.

    def recipe_label(self) -> str:
        """Its recipe in words."""
        values = " and ".join(f"{setting} {value}" for setting, value in self.swept.items())
        return unswept(self.cell["recipe"]) + (f" with {values}" if values else "")

    def networks(self) -> str:
        """The pretrained ones that see the photographs."""
        return f"{self.vlm} and {self.encoder}" if self.vlm else self.encoder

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

    @cached_property
    def history(self) -> dict[str, Any]:
        """How its training went."""
        return read_json(self.model / HISTORY) if self.model else {}

    def statistics(self, split: str) -> np.ndarray:
        """A row of statistics for each image of a split."""
        return np.array([image["statistics"] for image in self.images(split)])

    def signals(self) -> dict[str, Any]:
        """A model's `signals` for each image, and the images whose captions were `cut`."""
        assert self.captions
        return read_json((self.decoded or self.captions) / SIGNALS)

    def has_signals(self) -> bool:
        """Whether it can have a confidence. A baseline or a plug-in model cannot."""
        return self.system == "model" and all(self.signals()["signals"].values())

    def rightness(self, split: str) -> Rightness | None:
        """How many of its captions of a split are right, if enough were rated."""
        if not (self.ratings and (self.scores / split).exists()):
            return None
        captions = {row["image"]: row["caption"] for row in self.images(split)}
        return Rightness.of(captions, read_json(self.ratings / MATCHED))


class Language(BaseModel):
    """A language of the study, and the folders that describe its data."""

    code: str
    translator: str
    references: Path
    statistics: Path
    rating: Path | None = None


class OtherTestSet(BaseModel):
    """One of the study's `test_sets`, and the systems as they were scored there."""

    name: str
    data: str
    translators: dict[str, str]  # of its references, by language
    entries: list[Entry]


class ReportInputs(BaseModel):
    """All that a report is made from."""

    study: str
    data: str
    settings: dict[str, Any]
    entries: list[Entry]  # on the study's own split
    test_sets: list[OtherTestSet] = []
    languages: list[Language]
    photographs: dict[str, Path]  # by part
    meteor: Path | None

    @property
    def split(self) -> str:
        """The split that the tables show."""
        return str(self.settings["score"]["split"])

    @property
    def models(self) -> list[Entry]:
        """The entries that are cells, not baselines."""
        return [entry for entry in self.entries if entry.system == "model"]

    @property
    def all_entries(self) -> list[Entry]:
        """Those on the study's own split, and then those on each other test set."""
        return [*self.entries, *(entry for other in self.test_sets for entry in other.entries)]

    @cached_property
    def overlap(self) -> int:
        """How many images look like one of a part that they should be kept apart from."""
        return sum(len(inventory.overlap) for inventory in self.inventories().values())

    def inventories(self) -> dict[str, Inventory]:
        """Each part's usable and dropped images."""
        return {part: Inventory.load(folder) for part, folder in self.photographs.items()}
