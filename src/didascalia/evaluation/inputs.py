"""References and candidates from COCO's formats or from mappings, checked against each other."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import identifier, parse_json, records
from didascalia.data.readers.model import MAX_CAPTION
from didascalia.utils.errors import DidascaliaError, some

FEW_IMAGES = 30


class Side(NamedTuple):
    """The references or the candidates, and where they came from, for messages."""

    origin: str
    captions: list[tuple[str, Any]]  # image id, text
    ids_by_name: dict[str, str]


def read_references(given: str | os.PathLike[str] | Mapping[Any, Sequence[str]]) -> Side:
    """Several captions for each image, from a file or a mapping."""
    if not isinstance(given, Mapping):
        return _read(Path(given))
    lists = (
        (image, [texts] if isinstance(texts, str) else texts) for image, texts in given.items()
    )
    return Side("the references", [(identifier(i), t) for i, texts in lists for t in texts], {})


def read_candidates(given: str | os.PathLike[str] | Mapping[Any, str]) -> Side:
    """One caption for each image, from a file or a mapping."""
    if not isinstance(given, Mapping):
        return _read(Path(given))
    return Side("the candidates", [(identifier(image), text) for image, text in given.items()], {})


def _read(path: Path) -> Side:
    if not path.is_file():
        raise DidascaliaError(f"{path} is not a file. Check its name.")
    values = [value for _, value in parse_json(path, read_text(path)[0])]
    content = values[0] if len(values) == 1 else values  # several values are JSON Lines
    images: list[Any] = []
    if isinstance(content, dict):
        images = content["images"] if isinstance(content.get("images"), list) else []
        content = [content] if "caption" in content else content.get("annotations")
    rows = records(path, content, "annotations", "image_id", "caption")
    named = (image for image in images if isinstance(image, dict) and "id" in image)
    return Side(
        str(path),
        [(identifier(row["image_id"]), str(row["caption"])) for row in rows],
        {str(image.get("file_name")): identifier(image["id"]) for image in named},
    )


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
    proposed = [(references.ids_by_name.get(image, image), t) for image, t in candidates.captions]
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
    doubts = []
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
