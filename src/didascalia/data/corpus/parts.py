"""Cut a source into parts: dev, test, the whole training split, and its shards."""

import hashlib
import math
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt

from didascalia.data.captions import Caption, write_captions
from didascalia.data.sources import AnySource
from didascalia.errors import DidascaliaError
from didascalia.progress import log
from didascalia.settings.schema import Settings
from didascalia.storage.files import write_json

NEW_IMAGES = "new-images.json"
T = TypeVar("T")


class CorpusSettings(Settings):
    """How a source is cut into parts."""

    shard_size: PositiveInt = 2300  # pairs
    seed: NonNegativeInt = 12345
    dev_images: PositiveInt | None = None  # keep at most this many
    test_images: PositiveInt | None = None
    max_dropped: float = Field(0.01, ge=0, le=1)  # share of a part's images that may be unusable
    unkeyed: ClassVar[frozenset[str]] = frozenset({"max_dropped"})

    def shard_count(self, pairs: int) -> int:
        """How many shards `pairs` fill. The last one counts if it is at least half full."""
        return (2 * pairs + self.shard_size) // (2 * self.shard_size)

    def all_shards(self, pairs: int) -> int:
        """How many shards hold every one of `pairs`."""
        return max(1, math.ceil(pairs / self.shard_size))


def shard_name(number: int) -> str:
    """`shard-001` for the first shard."""
    return f"shard-{number:03}"


def shuffled(items: Iterable[T], seed: int, name: Callable[[T], str] = str) -> list[T]:
    """An order that depends on no library, and that a new item does not otherwise disturb."""
    return sorted(items, key=lambda item: hashlib.sha256(f"{seed} {name(item)}".encode()).digest())


def cut(
    splits: dict[str, list[Caption]], settings: CorpusSettings, expected: int = 0
) -> dict[str, list[Caption]]:
    """Each part's captions. No held-out image is in a training part.

    A source may only estimate its pairs, so there are shards for as many as were `expected`.
    """
    parts = {}
    for split, limit in (("dev", settings.dev_images), ("test", settings.test_images)):
        images = {caption.image for caption in splits[split]}
        kept = set(shuffled(images, settings.seed)[:limit])
        parts[split] = [caption for caption in splits[split] if caption.image in kept]
    held_out = {caption.image for split in ("dev", "test") for caption in splits[split]}
    allowed = (caption for caption in splits["train"] if caption.image not in held_out)
    pairs = parts["train"] = shuffled(allowed, settings.seed, lambda caption: caption.id)
    size = settings.shard_size
    most = max(len(pairs), min(expected, 2 * len(pairs)))  # a small mirror has far fewer
    for index in range(settings.all_shards(most)):
        parts[shard_name(index + 1)] = pairs[index * size : (index + 1) * size]
    return parts


def build_corpus(output: Path, source: AnySource, settings: CorpusSettings) -> None:
    """Write a folder for each part, with its captions and the images that are new in it."""
    parts = cut(source.load(), settings, source.training_pairs())
    for split in ("train", "dev", "test"):
        images = len({caption.image for caption in parts[split]})
        if images < 2:
            raise DidascaliaError(
                f"The {split} split has {images} images, and needs at least 2. "
                "Add data, or change the study's `source` in params.yaml."
            )
        log.info(f"{split}: {images:,} images, {len(parts[split]):,} captions")
    seen: set[str] = set()
    for name, captions in parts.items():
        write_captions(output / name, captions)
        if name != "train":  # each image is prepared once, with the first part that has it
            new = sorted({caption.image for caption in captions} - seen)
            write_json(output / name / NEW_IMAGES, new)
            seen.update(new)


def copy_part(output: Path, corpus: Path, part: str) -> None:
    """Give one part a folder of its own, like those of its translations."""
    shutil.copytree(corpus / part, output, dirs_exist_ok=True)
