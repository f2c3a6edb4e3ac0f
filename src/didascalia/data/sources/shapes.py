"""Synthetic scenes of coloured shapes, so that the demo needs no data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from didascalia.data.captions import Caption, numbered
from didascalia.data.duplicates import Prints
from didascalia.data.sources.base import Source, Splits
from didascalia.data.sources.scenes import Scene
from didascalia.settings.machine import machine
from didascalia.storage.files import atomic

CAPTIONS_PER_IMAGE = 3


class Shapes(Source):
    """Scenes that follow from their names."""

    kind: Literal["shapes"]
    train_images: int = Field(400, ge=2, le=100_000)
    held_out_images: int = Field(100, ge=2, le=100_000)  # in dev, and again in test

    def credit(self) -> str:
        return "synthetic scenes of shapes with generated captions, not photographs"

    def training_pairs(self) -> int:
        return self.train_images * CAPTIONS_PER_IMAGE

    def load(self) -> Splits:
        sizes = {"train": self.train_images} | dict.fromkeys(("dev", "test"), self.held_out_images)
        return {
            split: describe([f"{split}-{number:05}.png" for number in range(size)], self.language)
            for split, size in sizes.items()
        }

    def photographs(self, names: Sequence[str]) -> list[Path]:
        paths = [machine().cache / "shapes" / name for name in names]
        for path in paths:  # always drawn afresh, since the cache does not follow the code
            with atomic(path) as temporary:
                Scene.named(path.name).draw().save(temporary, "PNG", compress_level=1)
        return paths

    def prints(self, paths: Mapping[str, Path]) -> Prints:
        """Compare scenes by their bytes alone, since many look alike by design."""
        prints = super().prints(paths)
        return prints._replace(hashes=0 * prints.hashes)


def describe(images: Sequence[str], language: str) -> list[Caption]:
    """Three generated captions for each scene."""
    captions = numbered(
        (image, Scene.named(image).caption(language, number))
        for image in images
        for number in range(CAPTIONS_PER_IMAGE)
    )
    return [caption._replace(human=False) for caption in captions]
