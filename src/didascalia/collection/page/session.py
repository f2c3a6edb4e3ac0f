"""What the page needs from anything that is reviewed: items, and a decision on each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.data.readers.model import clean


class Item(NamedTuple):
    """One machine-made caption to review."""

    split: str
    image: str
    source: str  # the sentence that it translates, if any
    machine: str


class Filter(NamedTuple):
    """Which items the reviewer wants to see."""

    show: str = "all"  # or one status
    split: str = ""
    find: str = ""  # a piece of the photograph's name or of any of the texts


class ReviewSession(ABC):
    """Items in one language, and where the decisions about them are kept."""

    language: str
    path: Path
    items: list[Item]
    closing_words: str  # what to do once everything is reviewed
    warnings: Sequence[str] = ()
    marks: Sequence[str] = ()  # what may be decided besides a text

    @abstractmethod
    def text(self, number: int) -> str | None:
        """The text that was last decided on."""

    @abstractmethod
    def photograph(self, number: int) -> Path:
        """The item's photograph."""

    @abstractmethod
    def refresh(self) -> None:
        """Take in what other programs have changed."""

    @abstractmethod
    def lock(self) -> AbstractContextManager[object]:
        """A lock to hold while deciding. Whoever holds it sees every earlier decision."""

    @abstractmethod
    def store(self, number: int, text: str | None, mark: str = "") -> None:
        """Put a decision on disk."""

    def decide(
        self,
        number: int,
        text: str | None,
        seen: str | None,
        mark: str = "",
        shown: dict[str, str] | None = None,
    ) -> bool:
        """Record `text`, unless the item has changed since the reviewer saw the decision `seen`.

        With no text and no mark, the decision is withdrawn. `shown` is the rest of their `view`.
        """
        with self.lock():
            now = self.view(number)
            is_as_seen = now | (shown or {}) | {"text": seen} == now
            if not is_as_seen and (now["text"] != text or now["status"] in self.marks):
                return False
            self.store(number, text, mark)
            return True

    def item(self, number: int) -> Item:
        """The item as it is now."""
        return self.items[number]

    def remarks(self, number: int) -> dict[str, Any]:
        """What else the page says of it."""
        return {"notes": [self.items[number].split], "warning": "", "label": "The machine wrote"}

    def status(self, number: int) -> str:
        """open, accepted, corrected, or one of the `marks`."""
        if (text := self.text(number)) is None:
            return "open"
        return "accepted" if text == clean(self.items[number].machine) else "corrected"

    def progress(self) -> dict[str, list[int]]:
        """Done and total, by split."""
        counts: dict[str, list[int]] = {}
        for number, item in enumerate(self.items):
            count = counts.setdefault(item.split, [0, 0])
            count[0] += self.status(number) != "open"
            count[1] += 1
        return counts

    def matching(self, start: int, step: int, wanted: Filter) -> Iterator[int]:
        """The items that are `wanted`, from `start` on in that direction and going round."""
        piece = clean(wanted.find).casefold()
        for offset in range(len(self.items)):
            number = (start + step * offset) % len(self.items)
            if wanted.split not in ("", self.items[number].split):
                continue
            if wanted.show != "all" and self.status(number) != wanted.show:
                continue
            item = self.item(number)
            texts = clean(item.image), item.source, item.machine, self.text(number) or ""
            if any(piece in text.casefold() for text in texts):
                yield number

    def about(self) -> dict[str, Any]:
        """What the page shows whatever the item."""
        about = {"language": self.language, "count": len(self.items), "progress": self.progress()}
        return about | {key: getattr(self, key) for key in ("closing_words", "warnings", "marks")}

    def view(self, number: int) -> dict[str, Any]:
        """What the page shows of an item."""
        state = {"number": number, "text": self.text(number), "status": self.status(number)}
        return self.item(number)._asdict() | state | self.remarks(number)
