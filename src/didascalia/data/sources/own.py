"""A user's own photographs and captions."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import DirectoryPath, Field

from didascalia.cache.store import remembered_digests
from didascalia.data.captions import Caption, numbered
from didascalia.data.duplicates import examples, refuse_many
from didascalia.data.readers.collection import SPLITS, Collection
from didascalia.data.readers.model import Layout, Pair
from didascalia.data.sources.base import Source, Splits, by_split
from didascalia.errors import DidascaliaError, some
from didascalia.progress import log
from didascalia.settings.schema import USER_PATH


class Own(Source):
    """A captions file in any format that `readers` knows, and a folder of photographs."""

    kind: Literal["own"]
    captions: Annotated[Path, *USER_PATH]
    images: Annotated[DirectoryPath, *USER_PATH]
    layout: Layout = Layout()
    # Shares of the images, for a split that the captions file does not name itself.
    dev: float = Field(0.1, gt=0, lt=0.5)
    test: float = Field(0.1, gt=0, lt=0.5)
    unkeyed: ClassVar[frozenset[str]] = frozenset({"captions", "images", "layout"})

    def fingerprint(self) -> Any:
        """The pairs as they are read, and the bytes of the photographs that they name."""
        return self.fingerprint_of(self.read().pairs)

    def fingerprint_of(self, pairs: list[Pair]) -> Any:
        """What identifies these pairs: their text, and their photographs' bytes."""
        names = sorted({pair.image for pair in pairs})
        paths = dict(zip(names, self.photographs(names), strict=True))
        present = [name for name in names if os.path.isfile(paths[name])]  # noqa: PTH113
        digests = remembered_digests(paths[name] for name in present)
        return [pair._replace(place="") for pair in pairs], present, digests

    def credit(self) -> str:
        """Name the file, since only the user knows whose the data is."""
        return f"the photographs and captions in {self.captions.name}"

    def training_pairs(self) -> int:
        return len(self.split(self.read())["train"])

    def load(self) -> Splits:
        return self.split(self._read_with_warnings())

    def test_captions(self) -> list[Caption]:
        """The whole file, unless it names a test split. A repeated caption counts once."""
        pairs = self._read_with_warnings().test_pairs()
        is_human = {(pair.image, pair.text): pair.human for pair in pairs}
        return [c._replace(human=is_human[c.image, c.text]) for c in numbered(is_human)]

    def photographs(self, names: Sequence[str]) -> list[Path]:
        # A name that matched no image is kept to be listed as missing, and must lead nowhere.
        nowhere = self.images / ".missing"
        inside = [not Path(name).is_absolute() and ".." not in Path(name).parts for name in names]
        return [self.images / n if ok else nowhere for n, ok in zip(names, inside, strict=True)]

    def split(self, collection: Collection) -> Splits:
        """The captions of each split, less those of a later split's photograph."""
        split_of = self._assign(collection)
        if "train" not in split_of.values():
            raise DidascaliaError(
                f"{self.captions} leaves no photograph to train on. Write `train` for most rows "
                "in its `split` column, or remove that column."
            )
        # Before the shards are cut, so that each is full, and no copy's words are counted.
        copies = collection.leaks(split_of, self.duplicates)
        refuse_many(copies, len(split_of), str(self.captions), "dev or test")
        split_of = {name: split for name, split in split_of.items() if name not in copies}
        numbers: dict[tuple[str, str], str] = {}  # a repeated caption counts once
        rows = numbered((pair.image, pair.text) for pair in collection.pairs)
        for pair, row in zip(collection.pairs, rows, strict=True):
            numbers.setdefault(
                (pair.image, pair.text), pair.number or row.id.removeprefix(pair.image)
            )
        captions = (
            caption if caption.id == caption.image + number else caption._replace(number=number)
            for caption, number in zip(numbered(numbers), numbers.values(), strict=True)
        )
        human = {(pair.image, pair.text) for pair in collection.pairs if pair.human}
        return by_split((c._replace(human=(c.image, c.text) in human) for c in captions), split_of)

    def read(self) -> Collection:
        """The captions file, matched to the folder."""
        collection = Collection.read(self.captions, self.images, self.layout, self.language)
        collection.reading.check_language("Correct their `language` in params.yaml.")
        return collection

    def duplicate_notes(self, collection: Collection) -> list[str]:
        """Which images are in no split because they are copies."""
        if not (copies := collection.leaks(self._assign(collection), self.duplicates)):
            return []
        return [
            f"{len(copies):,} images are near duplicates of dev or test images "
            f"({examples(copies)}), and are left out."
        ]

    def _read_with_warnings(self) -> Collection:
        collection = self.read()
        for note in collection.reading.notes:
            log.warning(note)
        if skipped := collection.reading.skipped:
            log.warning(f"{self.captions}: no caption at {some(skipped)}")
        return collection

    def _assign(self, collection: Collection) -> dict[str, str]:
        """Each image's split: the one that the file names, or else one drawn by its name."""
        named = {pair.split for pair in collection.pairs}
        split_of: dict[str, str] = {}
        for pair in collection.pairs:
            split = pair.split or "train"
            if split == "train" and (drawn := self._draw(pair.image)) not in named:
                split = drawn
            split_of[pair.image] = max(split, split_of.get(pair.image, split), key=SPLITS.index)
        for copies in collection.copies():  # one photograph under several names stays in one split
            home = max((split_of[name] for name in copies), key=SPLITS.index)
            for name in copies:
                if split_of[name] != home:
                    del split_of[name]
        return split_of

    def _draw(self, image: str) -> str:
        """A split from the name alone, so that a new photograph moves no other."""
        draw = int.from_bytes(hashlib.sha256(image.encode()).digest()[:8]) / 2**64
        return "test" if draw < self.test else "dev" if draw >= 1 - self.dev else "train"
