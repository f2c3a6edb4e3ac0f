"""What the report is handed: the study's systems and languages, and where their outputs lie."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from didascalia.corpus.inventory import Inventory
from didascalia.files import read_json, read_jsonl
from didascalia.model_folder import HISTORY

CELL = ["language", "shards", "embedding", "recipe", "seed"]


class Entry(BaseModel):
    """A scored system. One that is not a `model` has the cell whose data it used."""

    system: Literal["model", "fixed", "nearest", "human", "rival"]
    name: str
    cell: dict[str, Any]
    encoder: str
    captions: Path | None
    scores: Path
    common: Path | None = None
    model: Path | None = None
    vectors: Path | None = None

    def figures(self, split: str) -> dict[str, Any]:
        return read_json(self.scores / split / "scores.json")

    def images(self, split: str) -> list[dict[str, Any]]:
        return read_jsonl(self.scores / split / "images.jsonl")

    @cached_property
    def history(self) -> dict[str, Any]:
        return read_json(self.model / HISTORY) if self.model else {}


class Language(BaseModel):
    code: str
    translator: str
    references: Path
    census: Path
    rating: Path | None


class Findings(BaseModel):
    study: str
    data: str
    settings: dict[str, Any]
    entries: list[Entry]
    languages: list[Language]
    photographs: dict[str, Path]  # by part
    meteor: Path | None

    @property
    def split(self) -> str:
        return str(self.settings["score"]["split"])

    @property
    def models(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.system == "model"]

    def inventories(self) -> dict[str, Inventory]:
        return {part: Inventory.load(folder) for part, folder in self.photographs.items()}
