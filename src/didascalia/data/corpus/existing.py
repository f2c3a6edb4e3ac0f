"""Captions that already exist in another language: a published set, or a user's file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BeforeValidator, Field

from didascalia.cache.store import remembered_digests
from didascalia.data.captions import Caption, read_captions, write_captions
from didascalia.data.corpus.pairing import ids_by_number, ids_by_source
from didascalia.data.readers import read_pairs
from didascalia.data.readers.columns import AmbiguousError
from didascalia.data.readers.folder import metadata_files
from didascalia.data.readers.matching import match_images
from didascalia.data.readers.model import Layout
from didascalia.data.sources import flickr8k_cn, mscoco_it, multi30k, shapes
from didascalia.data.text.letters import base_language
from didascalia.errors import DidascaliaError, some
from didascalia.progress import log
from didascalia.settings.schema import USER_PATH, Settings
from didascalia.storage.files import located

Published = Literal["mscoco-it", "multi30k", "multi30k-descriptions", "shapes", flickr8k_cn.Kind]


class CaptionFile(Settings):
    """A user's file of captions in another language."""

    file: Annotated[Path, *USER_PATH]
    layout: Layout = Layout()
    human: bool = True  # whether people wrote or validated them
    unkeyed: ClassVar[frozenset[str]] = frozenset({"file", "layout"})

    def fingerprint(self) -> Any:
        """The pairs as they are read, or the bytes where it takes a language to choose them."""
        try:
            reading = read_pairs(self.file, self.layout)
            return [
                pair._replace(place=reading.sources.get(pair.place, "")) for pair in reading.pairs
            ]
        except AmbiguousError:
            files = metadata_files(self.file) if self.file.is_dir() else [self.file]
            return remembered_digests(files), self.layout.model_dump()

    def load(self, language: str, originals: list[Caption]) -> list[Caption]:
        """Its captions of the images of `originals`, each with the id of the one it translates."""
        reading = read_pairs(self.file, self.layout, language)
        for note in reading.notes:
            log.warning(note)
        reading.check_language(
            f"Check the file and its `layout` under `languages.{language}` in params.yaml."
        )
        matched = match_images(reading, {caption.image for caption in originals})
        pairs = [p._replace(image=matched[p.image]) for p in reading.pairs if p.image in matched]
        if (ids := ids_by_source(pairs, reading.sources, originals)) is None:
            ids = ids_by_number(pairs, originals)
        elif stale := [pair.place for pair, name in zip(pairs, ids, strict=True) if not name]:
            log.warning(
                f"{self.file}: {len(stale):,} rows translate a sentence that is no caption of "
                f"their image, and are not used ({some(stale)}). Translate those captions again."
            )
        captions = zip(pairs, ids, strict=True)
        return [
            Caption(name, p.image, p.text, self.human and p.human) for p, name in captions if name
        ]


def _name_or_file(value: Any) -> Any:
    if not isinstance(value, str) or value in get_args(Published):
        return value
    if not located(value).exists():
        raise ValueError(f"{value!r} is neither a file nor one of {', '.join(get_args(Published))}")
    return {"file": value}


Existing = Annotated[
    CaptionFile | Published, Field(union_mode="left_to_right"), BeforeValidator(_name_or_file)
]


def local_copies(existing: Existing, language: str) -> list[Path]:
    """The local files that stand in for a published set that has no checksums."""
    if existing == "multi30k":
        return multi30k.local_files(multi30k.translation_files(base_language(language)))
    if existing == "multi30k-descriptions":
        return multi30k.local_files(multi30k.description_files())
    if isinstance(existing, str) and existing in flickr8k_cn.SETS:
        return flickr8k_cn.local_files(existing)
    return []


class PublishedCopy(Settings):
    """The copy of a published set that a study reads, for the lock."""

    existing: Published
    language: str

    def fingerprint(self) -> Any:
        return remembered_digests(local_copies(self.existing, self.language))


def collect(
    output: Path, corpus: Path, existing: Existing, language: str, checksums: dict[str, str]
) -> None:
    """Write the existing captions of each split's images, under the corpus's image names."""
    originals = {split: read_captions(corpus / split) for split in ("train", "dev", "test")}
    images = {
        split: {caption.image for caption in captions} for split, captions in originals.items()
    }
    names = sorted(set().union(*images.values()))
    if isinstance(existing, CaptionFile):
        captions = existing.load(language, [c for split in originals.values() for c in split])
    else:
        captions = _published(existing, base_language(language), names, checksums)
    if not captions:
        raise DidascaliaError(
            f"{getattr(existing, 'file', existing)} has no caption for any image of this study, "
            f"such as {names[0]}. Check `languages.{language}` in params.yaml."
        )
    for split, members in images.items():
        kept = [caption for caption in captions if caption.image in members]
        log.info(f"{split}: {len(kept):,} captions")
        write_captions(output / split, kept)


def _published(
    existing: Published, language: str, images: list[str], checksums: Mapping[str, str]
) -> list[Caption]:
    if existing == "shapes":
        return shapes.describe(images, language)
    if existing == "multi30k":
        return multi30k.translations(language, images, checksums)
    if existing == "multi30k-descriptions":
        return multi30k.descriptions(images, checksums)
    if existing in flickr8k_cn.SETS:
        return flickr8k_cn.load_captions(existing, checksums)
    names = {mscoco_it.image_id(name): name for name in images}
    # By id, so that a held-out caption which a training file repeats stands once, as validated.
    by_id = {c.id: c for captions in mscoco_it.load(checksums).values() for c in captions}
    return [c._replace(image=names[c.image]) for c in by_id.values() if c.image in names]
