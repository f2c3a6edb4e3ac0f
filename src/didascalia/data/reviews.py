"""The file of a reviewer's decisions: a line of JSON for each, which the user owns."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import parse_json
from didascalia.data.readers.model import MAX_CAPTION, clean
from didascalia.utils.files import check_format, write_text
from didascalia.utils.progress import log
from didascalia.utils.schema import Settings, validate

REVIEWS, FORMAT = Path("reviews"), 1


class Decision(Settings):
    """A reviewer's text for one source sentence of one image."""

    format: int = FORMAT
    split: Literal["train", "dev", "test"]
    image: str
    source: str
    machine: str  # the translation that the reviewer was shown
    text: str = Field(pattern=r"\S", max_length=MAX_CAPTION)


class Decisions:
    """One language's decisions by image and source sentence. A later line outranks an earlier."""

    def __init__(self, study: str, language: str) -> None:
        self.path = REVIEWS / study / f"{language}.jsonl"
        self.latest: dict[tuple[str, str], Decision] = {}
        self.reload()

    def reload(self) -> None:
        """Read the file again, since another process may have added to it."""
        for line, stored in parse_json(self.path, self._text()):
            place = Path(f"{self.path}, line {line}")
            check_format(place, stored, FORMAT)
            decision = validate(Decision, stored, place)
            self.latest[clean(decision.image), clean(decision.source)] = decision

    def lock(self) -> FileLock:
        """To hold from reading until adding, since a page and an import may work at once."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path.with_name(f".{self.path.name}.lock"))

    def add(self, decisions: Iterable[Decision]) -> None:
        """Append to the file. Hold `lock` meanwhile."""
        lines = [json.dumps(each.model_dump(), ensure_ascii=False) for each in decisions]
        write_text(self.path, "\n".join([self._text().rstrip(), *lines, ""]).lstrip())
        self.reload()

    def validated(self) -> list[tuple[str, str, str]]:
        """Every image, source sentence and decided text."""
        return sorted((*key, clean(each.text)) for key, each in self.latest.items())

    def training_corrections(self) -> list[tuple[str, str, str]]:
        """Accepting a translation changes no training caption, and so retrains nothing."""
        changed = {k for k, d in self.latest.items() if d.split == "train" and d.text != d.machine}
        return [decision for decision in self.validated() if decision[:2] in changed]

    def _text(self) -> str:
        guesses: list[str] = []
        text = read_text(self.path, notes=guesses)[0] if self.path.exists() else ""
        for guess in guesses:
            log.warning(guess)
        return text
