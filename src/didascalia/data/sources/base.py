"""What the pipeline needs from a data set."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from pydantic import Field

from didascalia.data.captions import Caption
from didascalia.data.duplicates import Duplicates, Prints
from didascalia.data.text.letters import base_language
from didascalia.net.resources import Checksum, Resource
from didascalia.settings.lock import Lock
from didascalia.settings.plugins import Component
from didascalia.settings.schema import LanguageCode

Splits = dict[str, list[Caption]]  # train, dev and test


class Source(Component):
    """A data set: its settings, and how to get its captions and photographs."""

    language: LanguageCode = "en"
    checksums: dict[str, Checksum] = Field(default_factory=dict)  # by file name, for a mirror
    duplicates: Duplicates = "similar"  # the study's source says it for added and test sets too

    def credit(self) -> str:
        """What the data is and whose, for reports."""
        return self.kind

    def training_pairs(self) -> int:
        """The training split's size. A published set knows it without a download."""
        return len(self.load()["train"])

    @abstractmethod
    def load(self) -> Splits:
        """The captions of each split."""

    @abstractmethod
    def photographs(self, names: Sequence[str]) -> list[Path]:
        """Where the named images are, fetched if need be. A missing one's path does not exist."""

    def prints(self, paths: Mapping[str, Path]) -> Prints:
        """What copies of these photographs are found by."""
        return Prints.of(paths)

    def test_captions(self) -> list[Caption]:
        """What it offers as another study's test set."""
        return self.load()["test"]

    def in_language(self, language: str) -> Self | None:
        """This set with its captions in that language, if it has them."""
        return self if base_language(language) == base_language(self.language) else None

    def downloads(self) -> list[Resource]:
        """What `load` will fetch, unless a mirror stands in for it."""
        return []

    def resolved(self, lock: Lock) -> Self:
        """A published set is the copy that the lock names, whatever mirror this machine has."""
        return self.pinned(lock, f"data {self.lock_name()}") if self.downloads() else self

    def lock_name(self) -> str:
        """What the lock calls this set."""
        return self.kind


def photograph_sizes(folder: Path | None, pattern: str) -> list[tuple[str, int]]:
    """A published set's photographs for a key. Reading all 20 GB would cost more than the study."""
    found = folder.glob(pattern) if folder else ()
    return sorted((path.name, path.stat().st_size) for path in found)


def by_split(captions: Iterable[Caption], split_of: Mapping[str, str]) -> Splits:
    """Captions sorted by their image's split. Those of an image without one are left out."""
    splits: Splits = {"train": [], "dev": [], "test": []}
    for caption in captions:
        if split := split_of.get(caption.image):
            splits[split].append(caption)
    return splits
