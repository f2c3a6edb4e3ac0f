"""Multi30k: human translations and German descriptions, here for Flickr8k's photographs."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from didascalia.cache.store import remembered_digests
from didascalia.data.captions import Caption, numbered
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.model import clean
from didascalia.data.sources.base import Splits, by_split
from didascalia.data.sources.flickr8k import Flickr8k
from didascalia.errors import DidascaliaError
from didascalia.net.fetch import fetch
from didascalia.net.resources import Resource

# Multi30k's own splits, which are not Flickr8k's and only say where a line is to be found.
TASK_1, TASK_2 = ("train", "val", "test_2016_flickr"), ("train", "val", "test_2016")


class Multi30k(Flickr8k):
    """Flickr8k with only the one English caption of each image that people have translated."""

    kind: Literal["multi30k"]  # type: ignore[assignment]

    def credit(self) -> str:
        return f"Multi30k's sentences (Elliott et al. 2016) for {super().credit()}"

    def training_pairs(self) -> int:
        """About as many as Multi30k has of Flickr8k's training images."""
        return 5_500

    def fingerprint(self) -> Any:
        return super().fingerprint(), remembered_digests(local_files(translation_files("en")))

    def load(self) -> Splits:
        """Multi30k's English sentences, in Flickr8k's splits."""
        split_of = {c.image: split for split, captions in super().load().items() for c in captions}
        return by_split(translations("en", [*split_of], self.checksums), split_of)


def translation_files(language: str) -> list[list[Resource]]:
    """Groups of files whose lines run in parallel: image names, English, `language`."""
    return [
        _group(
            f"task1/image_splits/{s}.txt", *(f"task1/raw/{s}.{to}.gz" for to in ("en", language))
        )
        for s in TASK_1
    ]


def description_files() -> list[list[Resource]]:
    """Groups of parallel files: image names, then five German descriptions."""
    return [
        _group(
            f"task2/image_splits/{split}_images.txt",
            *(f"task2/raw/{split}.{number}.de.gz" for number in range(1, 6)),
        )
        for split in TASK_2
    ]


def local_files(groups: list[list[Resource]]) -> list[Path]:
    """The files of these groups that a local folder supplies."""
    return [path for group in groups for resource in group if (path := resource.local())]


def translations(language: str, images: list[str], checksums: Mapping[str, str]) -> list[Caption]:
    """People's translation of one English caption of each image."""
    return [
        Caption(f"{image}#0", image, text, source=english)
        for image, (english, text) in _lines(translation_files(language), images, checksums)
        if text
    ]


def descriptions(images: list[str], checksums: Mapping[str, str]) -> list[Caption]:
    """German captions that people wrote from the photographs."""
    rows = _lines(description_files(), images, checksums)
    return numbered((image, text) for image, texts in rows for text in texts if text)


def _group(*paths: str) -> list[Resource]:
    return [Resource("multi30k", path) for path in paths]


def _lines(
    groups: list[list[Resource]], images: list[str], checksums: Mapping[str, str]
) -> Iterator[tuple[str, list[str]]]:
    # Multi30k's 1000268201.jpg is Flickr8k's 1000268201_693b08cb0e.jpg.
    by_number = {Path(image).stem.split("_")[0]: image for image in images}
    for group in groups:
        paths = [fetch(resource.expecting(checksums)) for resource in group]
        names, *columns = (read_text(path)[0].split("\n") for path in paths)
        count = len(names) - (names[-1] == "")
        for path, lines in zip(paths[1:], columns, strict=True):
            if len(lines) < count or any(lines[count:]):
                raise DidascaliaError(
                    f"{path} does not have the {count:,} lines of {paths[0]}. Get both again."
                )
        for name, *texts in zip(names[:count], *columns, strict=False):
            if image := by_number.get(Path(name.strip()).stem):
                yield image, [clean(text) for text in texts]
