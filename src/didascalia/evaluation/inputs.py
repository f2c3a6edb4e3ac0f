"""References and candidates from files or from mappings, checked against each other."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from didascalia.data.readers import read_pairs
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import identifier, is_rejected, parse_json, records
from didascalia.data.readers.matching import match_images
from didascalia.data.readers.model import MAX_CAPTION, Layout, Pair, Reading
from didascalia.utils.errors import DidascaliaError, some

FEW_IMAGES = 30
PLAIN = Layout()
_COCO_NAME = re.compile(r"(?:^|[/_])(\d{12})\.jpg$")
_COCO = r'(?s)\s*(\[\s*\]\s*$|[\[{].*?"image_id"\s*:)'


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
        return _read_any(Path(given), language, layout)
    lists = (
        (image, [texts] if isinstance(texts, str) else texts) for image, texts in given.items()
    )
    return Side("the references", [(identifier(i), t) for i, texts in lists for t in texts], {})


def read_candidates(
    given: str | os.PathLike[str] | Mapping[Any, str],
    layout: Layout = PLAIN,
    language: str | None = None,
) -> Side:
    """One caption for each image, from a file or a mapping."""
    if not isinstance(given, Mapping):
        return _read_any(Path(given), language, layout)
    return Side("the candidates", [(identifier(image), text) for image, text in given.items()], {})


def _read_any(path: Path, language: str | None, layout: Layout) -> Side:
    if _is_coco(path, layout.encoding):
        return _read(path, layout.encoding)
    reading = read_pairs(path, layout, language)
    pairs = [(identifier(pair.image), pair.text) for pair in reading.pairs]
    return Side(str(path), pairs, {}, reading.notes)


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


def matched_names(side: Side, available: Iterable[str], known: Mapping[str, str]) -> dict[str, str]:
    """The one of `available` that each of the side's images is, where it is any of them.

    `known` has the ids of file names. Either side may give an id, a file's name, or its path.
    """
    available, names = set(available), list(dict.fromkeys(name for name, _ in side.captions))
    files = {image: name for name, image in side.ids_by_name.items()}
    spelt = {files.get(name, name): name for name in names if name not in available}
    by_file = {image: image for image in available} | dict(known)
    pairs = [Pair(written, "", None, f"image {name}") for written, name in spelt.items()]
    found = match_images(Reading(Path(side.origin), PLAIN, pairs=pairs), by_file) if pairs else {}
    by_number = {_number(image): image for image in available if _COCO_NAME.search(image)}
    matched = {name: name for name in names if name in available}
    for written, name in spelt.items():
        stem = identifier(PurePosixPath(written).stem)
        choices = by_file.get(found.get(written, "")), stem, _number(written), by_number.get(name)
        if image := next((each for each in choices if each in available), None):
            matched[name] = image
    return matched


def _number(name: str) -> str | None:
    found = _COCO_NAME.search(name)
    return identifier(found[1]) if found else None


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
    ids = matched_names(candidates, by_image, references.ids_by_name)
    proposed = [(ids.get(name, name), text) for name, text in candidates.captions]
    chosen = dict(proposed)
    _refuse_several(candidates, proposed)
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


def one_each(side: Side, available: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """The side's caption of each of `available` that it has one for, and its other images."""
    names = matched_names(side, available, {})
    captions = [(names[name], text) for name, text in side.captions if name in names]
    _refuse_several(side, captions)
    return dict(captions), [name for name, _ in side.captions if name not in names]


def _refuse_several(side: Side, captions: list[tuple[str, str]]) -> None:
    if twice := [image for image, n in Counter(image for image, _ in captions).items() if n > 1]:
        raise DidascaliaError(
            f"In {side.origin}, image {some(twice)} has more than one caption. "
            "Keep one for each image; or were references and candidates swapped?"
        )
