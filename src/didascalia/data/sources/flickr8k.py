"""Flickr8k, with its official split."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from didascalia.cache.store import remembered_digests
from didascalia.data.captions import numbered
from didascalia.data.readers import read_pairs
from didascalia.data.readers.decoding import read_text
from didascalia.data.sources.base import Source, Splits, by_split, photograph_sizes
from didascalia.net.fetch import plain_name, unpack
from didascalia.net.resources import Resource, find_local

TEXT = Resource("flickr8k", "Flickr8k_text.zip", "md5:bf6c1abcb8e4a833b7f922104de18627")
IMAGES = Resource("flickr8k", "Flickr8k_Dataset.zip", "md5:f18a1e2920de5bd84dae7cf08ec78978")
CAPTIONS = "Flickr8k.token.txt"
LISTS = {split: f"Flickr_8k.{split}Images.txt" for split in ("train", "dev", "test")}


class Flickr8k(Source):
    """8,000 photographs with five English captions each."""

    kind: Literal["flickr8k"]

    def credit(self) -> str:
        return "Flickr8k (Hodosh, Young and Hockenmaier 2013)"

    def training_pairs(self) -> int:
        """Five captions for each of 6,000 images."""
        return 30_000

    def downloads(self) -> list[Resource]:
        return [resource.expecting(self.checksums) for resource in (TEXT, IMAGES)]

    def fingerprint(self) -> Any:
        sizes = photograph_sizes(_unpacked_images(), "[0-9]*_*.jpg")
        return remembered_digests(_unpacked_text()), sizes

    def load(self) -> Splits:
        names = [CAPTIONS, *LISTS.values()]
        captions, *lists = _unpacked_text() or unpack(TEXT.expecting(self.checksums), names)
        split_of = {
            image: split
            for split, file in zip(LISTS, lists, strict=True)
            for image in read_text(file)[0].split()
        }
        pairs = read_pairs(captions).pairs
        return by_split(numbered((pair.image, pair.text) for pair in pairs), split_of)

    def photographs(self, names: Sequence[str]) -> list[Path]:
        if folder := _unpacked_images():
            return [folder / plain_name(name) for name in names]
        return unpack(IMAGES.expecting(self.checksums), names)


def _unpacked_text() -> list[Path]:
    found = [find_local("flickr8k", name, f"*/{name}") for name in (CAPTIONS, *LISTS.values())]
    return [path for path in found if path] if all(found) else []


def _unpacked_images() -> Path | None:
    # The official archive misspells its folder; `Images` is Kaggle's.
    return find_local("flickr8k", "Flick*8k_Dataset/Flick*8k_Dataset", "Flick*8k_Dataset", "Images")
