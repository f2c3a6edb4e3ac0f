"""Flickr8k-CN: Chinese captions of Flickr8k's photographs, by people and by two translators."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from didascalia.cache.store import remembered_digests
from didascalia.data.captions import Caption
from didascalia.data.readers import read_pairs
from didascalia.data.sources.base import Splits, by_split
from didascalia.data.sources.flickr8k import Flickr8k
from didascalia.net.fetch import fetch
from didascalia.net.resources import Resource, find_local
from didascalia.settings.schema import LanguageCode

Kind = Literal["flickr8k-cn", "flickr8k-cn-baidu", "flickr8k-cn-google"]
# Each set's tag in its file's name, and that file's SHA-256.
SETS = {
    "flickr8k-cn": ("zhc", "298918f03fb332911df3cda128a7a56f1f47c0513531c4f22eeecbea7d780bbb"),
    "flickr8k-cn-baidu": (
        "zhb",
        "15f1be8affa406361c7ad59932a93987ba7ee749ca159ea652745b7c75884ffa",
    ),
    "flickr8k-cn-google": (
        "zhg",
        "3073c0fe124d384c58bc084ee9ab1b12a3dc3edf114b51c87e1dfc1ccab6ba2d",
    ),
}


class Flickr8kCn(Flickr8k):
    """Flickr8k with what native speakers wrote, or with its captions as a machine translated."""

    kind: Kind  # type: ignore[assignment]
    language: LanguageCode = "zh"

    def credit(self) -> str:
        translator = self.kind.removeprefix("flickr8k-cn").strip("-").title()
        what = f"translations by {translator}" if translator else "captions"
        return f"Flickr8k-CN's {what} (Li, Lan, Dong and Liu 2016) for {super().credit()}"

    def fingerprint(self) -> Any:
        return super().fingerprint(), remembered_digests(local_files(self.kind))

    def load(self) -> Splits:
        """The Chinese sentences, in Flickr8k's splits."""
        split_of = {c.image: split for split, captions in super().load().items() for c in captions}
        return by_split(load_captions(self.kind, self.checksums), split_of)


def local_files(kind: str) -> list[Path]:
    """The set's file in a local mirror, gzipped or not, if there is one."""
    name = _resource(kind).name
    found = find_local("flickr8k-cn", name, f"{name}.gz")
    return [found] if found else []


def load_captions(kind: str, checksums: Mapping[str, str]) -> list[Caption]:
    """One set's captions, under the ids that Flickr8k's have."""
    (file,) = local_files(kind) or [fetch(_resource(kind).expecting(checksums))]
    is_human = kind == "flickr8k-cn"
    return [Caption(p.image + p.number, p.image, p.text, is_human) for p in read_pairs(file).pairs]


def _resource(kind: str) -> Resource:
    tag, digest = SETS[kind]
    return Resource("flickr8k-cn", f"flickr8k{tag}.caption.txt", f"sha256:{digest}")
