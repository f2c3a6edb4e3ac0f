"""Crossmodal-3600, a test set whose captions people wrote in each of 36 languages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from didascalia.cache.store import remembered_digests
from didascalia.data.captions import numbered
from didascalia.data.readers.model import clean
from didascalia.data.sources.base import Source, Splits, photograph_sizes
from didascalia.data.text.letters import base_language
from didascalia.data.translation.languages import script_of
from didascalia.errors import DidascaliaError
from didascalia.net.fetch import plain_name, unpack
from didascalia.net.resources import Resource, find_local
from didascalia.storage.files import damaged, read_jsonl

# Its two hosts publish no checksums. One mirror stands in for both.
CAPTIONS = Resource("xm3600", "captions.zip")
IMAGES = Resource(
    "xm3600", "images.tgz", home="https://open-images-dataset.s3.amazonaws.com/crossmodal-3600"
)
FILE = "captions.jsonl"
LANGUAGES = """ar bn cs da de el en es fa fi fil fr he hi hr hu id it ja ko mi nl no pl pt quz ro ru
sv sw te th tr uk vi zh""".split()
ALIASES = {"tl": "fil", "nb": "no", "qu": "quz"}


class Crossmodal3600(Source):
    """3,600 photographs from the regions where those languages are spoken."""

    kind: Literal["xm3600"]

    def credit(self) -> str:
        return "Crossmodal-3600 (Thapliyal et al. 2022)"

    def training_pairs(self) -> int:
        raise DidascaliaError("xm3600 has no training split. Name it under `test_sets`.")

    def in_language(self, language: str) -> Self | None:
        """Its captions are in each language's usual script."""
        has_usual_script = script_of(language) == script_of(base_language(language))
        if _code(language) not in LANGUAGES or not has_usual_script:
            return None
        return super().in_language(language) or self.model_copy(update={"language": language})

    def downloads(self) -> list[Resource]:
        return [resource.expecting(self.checksums) for resource in (CAPTIONS, IMAGES)]

    def fingerprint(self) -> Any:
        local = filter(None, [find_local("xm3600", FILE), CAPTIONS.local(), IMAGES.local()])
        return remembered_digests(local), photograph_sizes(find_local("xm3600", "images"), "*.jpg")

    def load(self) -> Splits:
        """All of it is for testing."""
        if (code := _code(self.language)) not in LANGUAGES:
            raise DidascaliaError(
                f"xm3600 has no `{self.language}`. It has {', '.join(LANGUAGES)}."
            )
        file = find_local("xm3600", FILE) or unpack(CAPTIONS.expecting(self.checksums), [FILE])[0]
        try:
            rows = [(f"{row['image/key']}.jpg", row[code]["caption"]) for row in read_jsonl(file)]
            pairs = [(image, clean(text)) for image, texts in rows for text in texts]
        except (KeyError, TypeError, AttributeError) as error:
            raise damaged(file, f"a line lacks {error}") from None
        return {"train": [], "dev": [], "test": numbered(pair for pair in pairs if pair[1])}

    def photographs(self, names: Sequence[str]) -> list[Path]:
        if folder := find_local("xm3600", "images"):
            return [folder / plain_name(name) for name in names]
        return unpack(IMAGES.expecting(self.checksums), names)


def _code(language: str) -> str:
    return ALIASES.get(code := base_language(language), code)
