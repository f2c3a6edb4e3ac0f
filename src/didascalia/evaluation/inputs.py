"""References and candidates from files or from mappings, checked against each other."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from didascalia.data.readers import read_pairs
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import identifier, parse_json, read_coco
from didascalia.data.readers.matching import match_images
from didascalia.data.readers.model import MAX_CAPTION, Layout, Pair, Reading
from didascalia.errors import DidascaliaError, some

FEW_IMAGES = 30
PLAIN = Layout()
_COCO_NAME = re.compile(r"(?:^|[/_])(\d{12})\.jpg$")
_COCO = r'(?s)\s*(\[\s*\]\s*$|[\[{].*?"image_id"\s*:)'


class CaptionSet(NamedTuple):
    """The references or the candidates, and where they came from, for messages."""

    origin: str
    captions: list[tuple[str, Any]]  # image id, text
    ids_by_name: dict[str, str]
    notes: Sequence[str] = ()
    blank: Sequence[str] = ()  # images that a table names without a caption


def read_references(
    source: str | os.PathLike[str] | Mapping[Any, Sequence[str]],
    language: str | None = None,
    layout: Layout = PLAIN,
) -> CaptionSet:
    """Several captions for each image, from a file or a mapping."""
    if not isinstance(source, Mapping):
        return _read_file(Path(source), language, layout)
    captions = [
        (identifier(image), text)
        for image, texts in source.items()
        for text in ([texts] if isinstance(texts, str) else texts)
    ]
    return CaptionSet("the references", captions, {})


def read_candidates(
    source: str | os.PathLike[str] | Mapping[Any, str],
    layout: Layout = PLAIN,
    language: str | None = None,
) -> CaptionSet:
    """One caption for each image, from a file or a mapping."""
    if not isinstance(source, Mapping):
        system = _read_file(Path(source), language, layout)
        # An empty caption scores 0. Left out, it would raise the score.
        blank = sorted({*system.blank} - {image for image, _ in system.captions})
        return system._replace(captions=[*system.captions, *((image, "") for image in blank)])
    return CaptionSet("the candidates", [(identifier(i), text) for i, text in source.items()], {})


def _read_file(path: Path, language: str | None, layout: Layout) -> CaptionSet:
    """COCO's formats go by ids, and may hold an empty caption. Any other goes by names."""
    notes: list[str] = []
    is_text = path.is_file() and path.suffix.lower() not in (".xlsx", ".parquet")
    if is_text and re.match(_COCO, text := read_text(path, layout.encoding, notes)[0]):
        coco = read_coco(path, parse_json(path, text), needs_images=False)
        captions = [(row.image_id, row.caption) for row in coco.annotations]
        ids = {name: key for key, name in coco.images}
        return CaptionSet(str(path), captions, ids, notes + coco.notes)
    reading = read_pairs(path, layout, language)
    captions = [(identifier(pair.image), pair.text) for pair in reading.pairs]
    blank = [identifier(image) for image in reading.blank if image]
    return CaptionSet(str(path), captions, {}, reading.notes, blank)


def matched_names(
    system: CaptionSet, available: Iterable[str], known: Mapping[str, str]
) -> dict[str, str]:
    """Map each of the system's images to its name in `available`, if it has one.

    `known` has the ids of file names. Either set may give an id, a file's name, or its path.
    """
    available, names = set(available), list(dict.fromkeys(name for name, _ in system.captions))
    files = {image: name for name, image in system.ids_by_name.items()}
    spelt = {files.get(name, name): name for name in names if name not in available}
    by_file = {image: image for image in available} | dict(known)
    pairs = [Pair(written, "", None, f"image {name}") for written, name in spelt.items()]
    found = match_images(Reading(Path(system.origin), PLAIN, pairs=pairs), by_file) if pairs else {}
    by_number = {_number(image): image for image in available if _COCO_NAME.search(image)}
    matched = {name: name for name in names if name in available}
    for written, name in spelt.items():
        stem = identifier(PurePosixPath(written).stem)
        choices = by_file.get(found.get(written, "")), stem, _number(written), by_number.get(name)
        if image := next((choice for choice in choices if choice in available), None):
            matched[name] = image
    return matched


def _number(name: str) -> str | None:
    found = _COCO_NAME.search(name)
    return identifier(found[1]) if found else None


def checked(
    references: CaptionSet, candidates: CaptionSet
) -> tuple[dict[str, list[str]], dict[str, str], list[str]]:
    """References and a candidate for each image that has one, and what is doubtful about them."""
    for origin, captions, *_ in (references, candidates):
        if not captions:
            raise DidascaliaError(f"There are no captions in {origin}.")
        for image, text in captions:
            if not isinstance(text, str) or len(text) > MAX_CAPTION:
                raise DidascaliaError(
                    f"In {origin}, image {image} has a caption that is not a text of at "
                    f"most {MAX_CAPTION:,} characters. Correct it."
                )
    by_image: dict[str, list[str]] = {}
    for image, text in references.captions:
        if text.strip():
            by_image.setdefault(image, []).append(text)
    ids = matched_names(candidates, by_image, references.ids_by_name)
    proposed = [(ids.get(n, n), text) for n, text in candidates.captions if n in ids or text != ""]
    chosen = dict(proposed)
    _refuse_several(candidates, proposed)
    if unknown := [image for image in chosen if image not in by_image]:
        raise DidascaliaError(
            f"In {candidates.origin}, the image id {some(unknown)} has no caption in "
            f"{references.origin}, whose ids are {some(by_image)}. "
            "Use these images' own references."
        )
    warnings = [*references.notes, *candidates.notes]
    if missing := [image for image in by_image if image not in chosen]:
        warnings.append(
            f"{len(missing):,} of the {len(by_image):,} images in {references.origin} have no "
            f"candidate ({some(missing)}), and are left out of every score."
        )
    if blank := [image for image, text in references.captions if not text.strip()]:
        warnings.append(f"An empty reference of image {some(blank)} is left out.")
    if empty := [image for image, text in chosen.items() if not text.strip()]:
        warnings.append(f"The candidate of image {some(empty)} is empty, and scores 0.")
    if (count := len(chosen)) < FEW_IMAGES:
        why = "a single image always scores 0" if count == 1 else f"{count} are too few"
        warnings.append(f"CIDEr weighs words by how rare they are among the scored images: {why}.")
    return {image: texts for image, texts in by_image.items() if image in chosen}, chosen, warnings


def one_each(system: CaptionSet, available: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """The system's captions of the `available` images, and the names of its other images."""
    names = matched_names(system, available, {})
    captions = [(names[name], text) for name, text in system.captions if name in names]
    _refuse_several(system, captions)
    return dict(captions), [name for name, text in system.captions if text and name not in names]


def _refuse_several(system: CaptionSet, captions: list[tuple[str, str]]) -> None:
    if twice := [image for image, n in Counter(image for image, _ in captions).items() if n > 1]:
        raise DidascaliaError(
            f"In {system.origin}, image {some(twice)} has more than one caption. "
            "Keep one for each image; or were references and candidates swapped?"
        )
