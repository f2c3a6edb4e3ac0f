"""Captions that a user adds to a study for training alone, such as corrections of its model's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import DirectoryPath

from didascalia.data.captions import ADDED, numbered
from didascalia.data.readers import read_pairs
from didascalia.data.readers.collection import Collection
from didascalia.data.readers.matching import follow_paths
from didascalia.data.readers.model import Layout
from didascalia.data.sources.base import Source, Splits
from didascalia.data.sources.own import Own
from didascalia.images.fingerprint import fingerprints
from didascalia.progress import log
from didascalia.settings.schema import USER_PATH


class Added(Source):
    """A captions file and its photographs. Captions that nobody has checked are left out."""

    captions: Annotated[Path, *USER_PATH]
    images: Annotated[DirectoryPath, *USER_PATH]
    layout: Layout = Layout()
    unkeyed: ClassVar[frozenset[str]] = frozenset({"captions", "images", "layout"})

    @property
    def own(self) -> Own:
        """The same files as a study's own data."""
        return Own(**dict(self) | {"kind": "own"})

    def credit(self) -> str:
        """There is nobody else to credit."""
        return "added captions"

    def fingerprint(self) -> Any:
        """The checked pairs and their photographs, so that captioning more retrains nothing."""
        return self.own.fingerprint_of([pair for pair in self.read().pairs if pair.human])

    def load(self) -> Splits:
        """Every pair is for training, whatever split the file names."""
        collection = self.read()
        pairs = dict.fromkeys((ADDED + p.image, p.text) for p in collection.pairs if p.human)
        for note in collection.reading.notes:
            log.warning(note)
        if not pairs:
            log.warning(f"{self.captions} has no checked caption yet. Run `didascalia review`.")
        return {"train": numbered(pairs), "dev": [], "test": []}

    def read(self) -> Collection:
        """Follow the paths in a table that `caption` wrote. If that fails, search the folder."""
        reading = read_pairs(self.captions, self.layout, self.language)
        found = follow_paths(reading, self.images) if reading.is_ours else {}
        checked = [*{pair.image for pair in reading.pairs if pair.human}]
        pictures = fingerprints(self.images / found.get(name, "") for name in checked)
        are_in_place = all(
            picture and picture == reading.pictures.get(name, picture)
            for name, picture in zip(checked, pictures, strict=True)
        )
        if not (found and are_in_place):
            return self.own.read()
        pairs = [pair._replace(image=found.get(pair.image, pair.image)) for pair in reading.pairs]
        return Collection(reading, self.images, sorted(found.values()), pairs)

    def photographs(self, names: Sequence[str]) -> list[Path]:
        return self.own.photographs([name.removeprefix(ADDED) for name in names])
