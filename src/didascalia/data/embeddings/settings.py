"""Where word vectors come from."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FilePath, PositiveInt, model_validator

from didascalia.cache.store import remembered_digests
from didascalia.data.embeddings.migrations import adopt_undated_text
from didascalia.data.embeddings.wikipedia import local_dump, newest_dump
from didascalia.net.resources import Checksum, is_address
from didascalia.settings.lock import Lock
from didascalia.settings.schema import USER_PATH, Settings

COVERAGE = "coverage.json"
ALIGNED = "aligned.safetensors"  # a vocabulary's vectors, as training reads them
UserFile = Annotated[FilePath, *USER_PATH]


class Wikipedia(Settings):
    """The articles of one Wikipedia."""

    kind: Literal["wikipedia"] = "wikipedia"
    name: str | None = Field(None, pattern=r"^[a-z_]+wiki$")  # by default the language's own
    dump: Literal["latest"] | datetime.date = "latest"

    def fingerprint(self) -> Any:
        dump = local_dump(str(self.name))
        return remembered_digests([dump]) if dump else None

    def resolved_for(self, lock: Lock, words: int) -> Self:
        """A copy that names one dump: the lock's local one, or a date in place of `latest`."""
        wiki, entry = str(self.name), f"dump {self.name}"

        def find() -> str | None:
            kept = None if lock.is_updated(entry) else adopt_undated_text(wiki, words)
            return kept or (newest_dump(wiki) if lock.online else None)

        text = self.pinned(lock, f"data {wiki}")
        if self.dump != "latest" or text.is_mirrored():
            return text
        return text.model_copy(update={"dump": lock.settle(entry, find)})


class TextFile(Settings):
    """The user's own unpaired text."""

    kind: Literal["file"]
    file: UserFile  # a MediaWiki dump or plain text; bare, .gz or .bz2


class ShapesText(Settings):
    """Generated text for the demo."""

    kind: Literal["shapes"]  # descriptions of scenes that are in no split


AnyText = Annotated[Wikipedia | TextFile | ShapesText, Field(discriminator="kind")]


class SkipGramSettings(Settings):
    """A study's `skipgram` settings, with gensim's meanings."""

    words: PositiveInt = 50_000_000  # the text is read this far and no further
    window: PositiveInt = 5
    negative: PositiveInt = 5
    min_count: PositiveInt = 5
    epochs: PositiveInt = 3
    max_vocabulary: PositiveInt = 200_000


class ReadyVectors(Settings):
    """word2vec or fastText vectors, as text or binary."""

    file: UserFile | None = None
    address: str | None = None
    checksum: Checksum | None = None

    @model_validator(mode="after")
    def _one_place(self) -> "ReadyVectors":
        if (self.file is None) != is_address(self.address or ""):
            raise ValueError("give either a `file` or an http(s) `address`")
        return self
