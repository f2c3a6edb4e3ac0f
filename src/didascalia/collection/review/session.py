"""What the page needs from anything that is reviewed: items, and a decision on each."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.data.readers.model import clean


class Item(NamedTuple):
    """One machine-made caption to review."""

    split: str
    image: str
    source: str  # the sentence that it translates, if any
    machine: str
    confidence: float | None = None


class Filter(NamedTuple):
    """Which items the reviewer wants to see."""

    show: str = "all"  # or open, accepted, corrected
    split: str = ""
    find: str = ""  # a piece of the photograph's name or of any of the texts


class ReviewSession(ABC):
    """Items of one study and language, and where the decisions about them are kept."""

    study: str
    language: str
    path: Path
    items: list[Item]
    closing_words: str  # what to do once everything is reviewed

    @abstractmethod
    def text(self, number: int) -> str | None:
        """What was last decided."""

    @abstractmethod
    def photograph(self, number: int) -> Path:
        """The item's photograph."""

    @abstractmethod
    def decide(self, number: int, text: str | None, seen: str | None) -> bool:
        """Record `text`, unless another decision has been made since the reviewer saw `seen`.

        None withdraws the decision.
        """

    def refresh(self) -> None:  # noqa: B027
        """Take in what other processes have decided."""

    def fits(self, number: int, text: str) -> bool:
        """Whether a text that names no study and language is surely meant for this session."""
        return False

    def status(self, number: int) -> str:
        """open, accepted or corrected."""
        if (text := self.text(number)) is None:
            return "open"
        return "accepted" if text == clean(self.items[number].machine) else "corrected"

    def progress(self) -> dict[str, list[int]]:
        """Done and total, by split."""
        counts: dict[str, list[int]] = {}
        for number, item in enumerate(self.items):
            count = counts.setdefault(item.split, [0, 0])
            count[0] += self.text(number) is not None
            count[1] += 1
        return counts

    def find(self, start: int, step: int, wanted: Filter) -> int | None:
        """The first item that is `wanted`, from `start` on in that direction and going round."""
        piece = clean(wanted.find).casefold()
        for offset in range(len(self.items)):
            number = (start + step * offset) % len(self.items)
            item = self.items[number]
            if wanted.split not in ("", item.split):
                continue
            if wanted.show != "all" and wanted.show != self.status(number):
                continue
            texts = item.image, item.source, item.machine, self.text(number) or ""
            if any(piece in text.casefold() for text in texts):
                return number
        return None

    def view(self, number: int) -> dict[str, Any]:
        """All that the page shows of an item."""
        about = {"study": self.study, "language": self.language, "count": len(self.items)}
        about |= {"progress": self.progress(), "closing_words": self.closing_words}
        state = {"number": number, "text": self.text(number), "status": self.status(number)}
        return self.items[number]._asdict() | about | state
