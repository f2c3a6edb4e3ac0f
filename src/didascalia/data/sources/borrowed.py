"""Pairs from a public set, added to a study's own for training."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from didascalia.data.captions import BORROWED
from didascalia.data.sources import flickr8k_cn
from didascalia.data.sources.base import Source, Splits
from didascalia.data.sources.coco import Coco
from didascalia.data.sources.flickr8k import Flickr8k
from didascalia.net.resources import Resource

TERMS = {
    "flickr8k": "a download of 1.1 GB; for research and education, under Flickr's terms",
    "coco": "a download of about 0.6 GB; CC BY 4.0 captions, and each photograph's own licence",
}

# People, pets and rooms: the subject of most of COCO's and Flickr8k's captions.
EVERYDAY = re.compile(
    r"\b((wo)?m[ae]n|people|person|child|children|boy|girl|kid|dog|cat|horse|table|plate|kitchen"
    r"|room|bed|sitting|standing|holding|wearing|walking|playing|riding)s?\b",
    re.IGNORECASE,
)


def may_borrow(captions: Sequence[str]) -> bool:
    """Whether they are English captions of everyday scenes, where borrowed pairs have helped.

    For aerial photographs COCO gave nothing, and translated pairs did harm in Chinese.
    """
    return 3 * sum(bool(EVERYDAY.search(caption)) for caption in captions) > len(captions)


class Borrowed(Source):
    """The training split of a public set, under names that no own image has."""

    kind: Literal["flickr8k", "coco", flickr8k_cn.Kind]
    language: Literal["en"] = "en"  # not a setting: see the dataset's
    pairs: PositiveInt = Field(2300, le=30_000)

    @property
    def dataset(self) -> Source:
        """The public set itself."""
        if self.kind == "flickr8k":
            return Flickr8k(kind="flickr8k", checksums=self.checksums)
        if self.kind != "coco":
            return flickr8k_cn.Flickr8kCn(kind=self.kind, checksums=self.checksums)
        return Coco(kind="coco", split="im2txt", only_translated=False, checksums=self.checksums)

    def credit(self) -> str:
        return f"up to {self.pairs:,} pairs borrowed from {self.dataset.credit()}"

    def training_pairs(self) -> int:
        return self.pairs

    def downloads(self) -> list[Resource]:
        return self.dataset.downloads()

    def fingerprint(self) -> Any:
        return self.dataset.fingerprint()

    def load(self) -> Splits:
        """Only training captions: the public set's dev and test images stay out of any model."""
        captions = self.dataset.load()["train"]
        renamed = [c._replace(id=BORROWED + c.id, image=BORROWED + c.image) for c in captions]
        return {"train": renamed, "dev": [], "test": []}

    def photographs(self, names: Sequence[str]) -> list[Path]:
        return self.dataset.photographs([name.removeprefix(BORROWED) for name in names])
