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
    """Items of one study and language, and where the decisions about them are kept."""

    study: str
    language: str
    path: Path
    items: list[Item]
    closing_words: str  # what to do once everything is reviewed
    warnings: Sequence[str] = ()
    can_mark_unusable = False

    @abstractmethod
    def text(self, number: int) -> str | None:
        """What was last decided."""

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
    def store(self, number: int, text: str | None, is_unusable: bool = False) -> None:
        """Put a decision on disk."""

    def decide(
        self,
        number: int,
        text: str | None,
        seen: str | None,
        is_unusable: bool = False,
        shown: dict[str, str] | None = None,
    ) -> bool:
        """Record `text`, unless the item has changed since the reviewer saw the decision `seen`.

        None withdraws the decision. `shown` is whatever else they saw of its `view`.
        """
        with self.lock():
            now = self.view(number)
            is_as_seen = now | (shown or {}) | {"text": seen} == now
            if not is_as_seen and (now["text"] != text or now["status"] == "unusable"):
                return False
            self.store(number, text, is_unusable)
            return True

    def item(self, number: int) -> Item:
        """The item as it is now."""
        return self.items[number]

    def remarks(self, number: int) -> dict[str, Any]:
        """What else the page says of it."""
        return {"notes": [self.items[number].split], "warning": "", "label": "The machine wrote"}

    def is_open(self, number: int) -> bool:
        """Whether it awaits a decision."""
        return self.text(number) is None

    def status(self, number: int) -> str:
        """open, accepted, corrected or unusable."""
        if (text := self.text(number)) is None:
            return "open"
        return "accepted" if text == clean(self.items[number].machine) else "corrected"

    def progress(self) -> dict[str, list[int]]:
        """Done and total, by split."""
        counts: dict[str, list[int]] = {}
        for number, item in enumerate(self.items):
            count = counts.setdefault(item.split, [0, 0])
            count[0] += not self.is_open(number)
            count[1] += 1
        return counts

    def matching(self, start: int, step: int, wanted: Filter) -> Iterator[int]:
        """The items that are `wanted`, from `start` on in that direction and going round."""
        piece = clean(wanted.find).casefold()
        for offset in range(len(self.items)):
            number = (start + step * offset) % len(self.items)
            if wanted.split not in ("", self.items[number].split):
                continue
            if wanted.show != "all" and not self._has_status(number, wanted.show):
                continue
            item = self.item(number)
            texts = clean(item.image), item.source, item.machine, self.text(number) or ""
            if any(piece in text.casefold() for text in texts):
                yield number

    def _has_status(self, number: int, status: str) -> bool:
        return self.is_open(number) if status == "open" else self.status(number) == status

    def about(self) -> dict[str, Any]:
        """What the page shows whatever the item."""
        about = {"study": self.study, "language": self.language, "count": len(self.items)}
        about |= {"progress": self.progress(), "closing_words": self.closing_words}
        return about | {"warnings": self.warnings, "can_mark_unusable": self.can_mark_unusable}

    def view(self, number: int) -> dict[str, Any]:
        """What the page shows of an item."""
        state = {"number": number, "text": self.text(number), "status": self.status(number)}
        return self.item(number)._asdict() | state | self.remarks(number)
