"""Captions that a user adds to a study for training alone, such as corrections of its model's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import DirectoryPath

from didascalia.data.corpus import ADDED
from didascalia.data.corpus.captions import numbered
from didascalia.data.readers.model import Layout
from didascalia.data.sources.base import Source, Splits
from didascalia.data.sources.own import Own
from didascalia.utils.progress import log
from didascalia.utils.schema import USER_PATH


class Added(Source):
    """A captions file and its photographs. Captions that nobody has checked are left out."""

    captions: Annotated[Path, *USER_PATH]
    images: Annotated[DirectoryPath, *USER_PATH]
    layout: Layout = Layout()
    unkeyed: ClassVar[frozenset[str]] = frozenset({"captions", "images", "layout"})

    @property
    def own(self) -> Own:
        """The same files as a study's own data."""
        return Own(kind="own", **dict(self))

    def credit(self) -> str:
        """There is nobody else to credit."""
        return "added captions"

    def training_pairs(self) -> int:
        """Counted in the file."""
        return len(self.load()["train"])

    def fingerprint(self) -> Any:
        """The checked pairs and their photographs, so that captioning more retrains nothing."""
        return self.own.fingerprint_of([pair for pair in self.own.read().pairs if pair.human])

    def load(self) -> Splits:
        """All for training, whatever split the file names."""
        collection = self.own.read()
        pairs = dict.fromkeys((ADDED + p.image, p.text) for p in collection.pairs if p.human)
        for note in collection.reading.notes:
            log.warning(note)
        if not pairs:
            log.warning(f"{self.captions} has no checked caption yet. Run `didascalia review`.")
        return {"train": numbered(pairs), "dev": [], "test": []}

    def photographs(self, names: Sequence[str]) -> list[Path]:
        """Their paths in the folder."""
        return self.own.photographs([name.removeprefix(ADDED) for name in names])
