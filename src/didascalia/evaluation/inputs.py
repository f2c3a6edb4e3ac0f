"""References and candidates from files or from mappings, checked against each other."""

import os
import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.data.readers import read_pairs
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import identifier, is_rejected, parse_json, records
from didascalia.data.readers.model import MAX_CAPTION, Layout
from didascalia.utils.errors import DidascaliaError, some

FEW_IMAGES = 30
PLAIN = Layout()
_COCO = r'(?s)\s*[\[{].*?"image_id"\s*:'


class Side(NamedTuple):
    """The references or the candidates, and where they came from, for messages."""

    origin: str
    captions: list[tuple[str, Any]]  # image id, text
    ids_by_name: dict[str, str]
    notes: Sequence[str] = ()


def read_references(
    given: str | os.PathLike[str] | Mapping[Any, Sequence[str]],
    language: str | None = None,
    layout: Layout = PLAIN,
) -> Side:
    """Several captions for each image, from a file or a mapping."""
    if not isinstance(given, Mapping):
        if _is_coco(path := Path(given), layout.encoding):
            return _read(path, layout.encoding)
        reading = read_pairs(path, layout, language)
        pairs = [(identifier(pair.image), pair.text) for pair in reading.pairs]
        return Side(str(path), pairs, {}, reading.notes)
    lists = (
        (image, [texts] if isinstance(texts, str) else texts) for image, texts in given.items()
    )
    return Side("the references", [(identifier(i), t) for i, texts in lists for t in texts], {})


def read_candidates(
    given: str | os.PathLike[str] | Mapping[Any, str], layout: Layout = PLAIN
) -> Side:
    """One caption for each image, from a file or a mapping."""
    if not isinstance(given, Mapping):
        return _read(Path(given), layout.encoding)
    return Side("the candidates", [(identifier(image), text) for image, text in given.items()], {})


def _is_coco(path: Path, encoding: str | None) -> bool:
    if path.is_dir() or path.suffix.lower() in (".xlsx", ".parquet"):
        return False
    return not path.exists() or re.match(_COCO, read_text(path, encoding)[0]) is not None


def _read(path: Path, encoding: str | None) -> Side:
    if not path.is_file():
        raise DidascaliaError(f"{path} is not a file. Check its name.")
    notes: list[str] = []
    values = [value for _, value in parse_json(path, read_text(path, encoding, notes)[0])]
    content = values[0] if len(values) == 1 else values  # several values are JSON Lines
    images: list[Any] = []
    if isinstance(content, dict):
        images = content["images"] if isinstance(content.get("images"), list) else []
        content = [content] if "caption" in content else content.get("annotations")
    rows = records(path, content, "annotations", "image_id", "caption")
    if rejected := sum(map(is_rejected, rows)):
        notes.append(f"{rejected:,} captions that {path} marks as rejected or canned are left out.")
    named = (image for image in images if isinstance(image, dict) and "id" in image)
    return Side(
        str(path),
        [
            (identifier(row["image_id"]), str(row["caption"]))
            for row in rows
            if not is_rejected(row)
        ],
        {str(image.get("file_name")): identifier(image["id"]) for image in named},
        notes,
    )


def _id_among(references: Side, ids: Container[str], name: str) -> str:
    """A candidate may name its image's file where the references have an id, or the name's stem."""
    stem = identifier(name.rpartition(".")[0])
    return references.ids_by_name.get(name, stem if name not in ids and stem in ids else name)


def checked(
    references: Side, candidates: Side
) -> tuple[dict[str, list[str]], dict[str, str], list[str]]:
    """References and a candidate for each image that has one, and what is doubtful about them."""
    for side in (references, candidates):
        if not side.captions:
            raise DidascaliaError(f"There are no captions in {side.origin}.")
        for image, text in side.captions:
            if not isinstance(text, str) or len(text) > MAX_CAPTION:
                raise DidascaliaError(
                    f"In {side.origin}, image {image} has a caption that is not a text of at "
                    f"most {MAX_CAPTION:,} characters. Correct it."
                )
    by_image: dict[str, list[str]] = {}
    for image, text in references.captions:
        if text.strip():
            by_image.setdefault(image, []).append(text)
    proposed = [(_id_among(references, by_image, name), t) for name, t in candidates.captions]
    chosen = dict(proposed)
    if twice := [image for image, n in Counter(image for image, _ in proposed).items() if n > 1]:
        raise DidascaliaError(
            f"In {candidates.origin}, image {some(twice)} has more than one caption. "
            "Keep one for each image; or were references and candidates swapped?"
        )
    if unknown := [image for image in chosen if image not in by_image]:
        raise DidascaliaError(
            f"In {candidates.origin}, the image id {some(unknown)} has no caption in "
            f"{references.origin}, whose ids are {some(by_image)}. "
            "Use these images' own references."
        )
    doubts = [*references.notes, *candidates.notes]
    if missing := [image for image in by_image if image not in chosen]:
        doubts.append(
            f"{len(missing):,} of the {len(by_image):,} images in {references.origin} have no "
            f"candidate ({some(missing)}), and are left out of every score."
        )
    if blank := [image for image, text in references.captions if not text.strip()]:
        doubts.append(f"An empty reference of image {some(blank)} is left out.")
    if empty := [image for image, text in chosen.items() if not text.strip()]:
        doubts.append(f"The candidate of image {some(empty)} is empty, and scores 0.")
    if len(chosen) < FEW_IMAGES:
        effect = (
            "a single image always scores 0" if len(chosen) == 1 else f"{len(chosen)} are too few"
        )
        doubts.append(f"CIDEr weighs words by how rare they are among the scored images: {effect}.")
    return {image: texts for image, texts in by_image.items() if image in chosen}, chosen, doubts
