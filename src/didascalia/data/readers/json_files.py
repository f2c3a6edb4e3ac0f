"""COCO's JSON, Karpathy's JSON, lists of records, and JSON Lines."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.data.readers.columns import CAPTION_HEADING, IMAGE_HEADING, names_image
from didascalia.data.readers.model import Reading, heading
from didascalia.data.readers.records import read_records
from didascalia.errors import DidascaliaError

_SPACE = re.compile(r"\s*")
_TRUE = (True, "true")


def parse_json(path: Path, text: str) -> list[tuple[int, Any]]:
    """The values in `text` with their line numbers: one for JSON, many for JSON Lines."""
    decoder, values = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats), []
    position, line = 0, 1
    try:
        while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", position, start)
            value, position = decoder.raw_decode(text, start)
            values.append((line, value))
            line += text.count("\n", start, position)
    except json.JSONDecodeError as error:
        raise DidascaliaError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Correct it there; JSON takes double quotes, and no comments or trailing commas."
        ) from None
    except RecursionError:
        raise DidascaliaError(f"{path}, line {line}: nested too deep. Check the file.") from None
    except ValueError as error:
        raise DidascaliaError(f"{path}, from line {line}: {error}. Correct it.") from None
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) is not value:  # `json` would silently keep the last
            raise ValueError(f"the key {key[:60]!r} stands twice in one object")
    return fields


def identifier(value: Any) -> str:
    """One spelling for 42, "42" and 42.0, which published files mix."""
    if isinstance(value, int):
        return str(value)
    text = str(value).strip()
    whole = re.fullmatch(r"0*(\d+)(\.0*)?", text)
    return whole[1] if whole else text


def records(path: Path, value: Any, name: str, *keys: str) -> list[dict[str, Any]]:
    """`value`, checked to be a list of objects that each have `keys`."""
    if not isinstance(value, list):
        raise DidascaliaError(f"{path}: `{name}` must be a list of objects.")
    for number, record in enumerate(value, 1):
        for key in keys:
            if not isinstance(record, dict) or not isinstance(record.get(key), (str, int, float)):
                problem = f"no text or number under `{key}`. Add it, or remove the entry."
                raise DidascaliaError(f"{path}, entry {number} of `{name}`: {problem}")
    return value


class Annotation(NamedTuple):
    """One caption of a COCO file."""

    number: int  # its place in the list, from 1
    id: str
    image_id: str
    caption: str


class Coco(NamedTuple):
    """What a COCO file holds."""

    images: list[tuple[str, str]]  # an id and a file's name
    annotations: list[Annotation]
    notes: list[str]


def read_coco(path: Path, values: list[tuple[int, Any]], needs_images: bool = True) -> Coco:
    """Annotations with their images or, unless it `needs_images`, a bare list of results."""
    content = values[0][1] if len(values) == 1 else [value for _, value in values]
    if not isinstance(content, dict):
        content = {"annotations": content}
    elif "caption" in content:  # JSON Lines of one line
        content = {"annotations": [content]} | content
    images = content.get("images")
    if needs_images:
        images = records(path, images, "images", "id", "file_name")
    names = [
        (identifier(image["id"]), str(image.get("file_name")))
        for image in (images if isinstance(images, list) else ())
        if isinstance(image, dict) and "id" in image
    ]
    rows = records(path, content.get("annotations"), "annotations", "image_id", "caption")
    kept = [
        Annotation(
            n, identifier(row.get("id", "")), identifier(row["image_id"]), str(row["caption"])
        )
        for n, row in enumerate(rows, 1)
        # VizWiz marks spam, and a canned "too blurred to tell".
        if row.get("is_rejected") not in _TRUE and row.get("is_precanned") not in _TRUE
    ]
    note = f"{path}: {len(rows) - len(kept):,} captions marked as rejected or canned are left out."
    return Coco(names, kept, [note] if len(kept) < len(rows) else [])


def read_json_captions(reading: Reading, text: str) -> None:
    """Add the pairs of a JSON or JSON Lines file."""
    values = parse_json(reading.path, text)
    whole = values[0][1] if len(values) == 1 else None
    if isinstance(whole, dict):
        if "annotations" in whole and "images" in whole:
            return _add_coco(reading, read_coco(reading.path, values))
        if isinstance(whole.get("images"), list) and "sentences" in str(whole["images"][:1]):
            return _add_karpathy(reading, whole)
        tables = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if whole and (all(map(names_image, whole)) or _is_keyed_by_id(reading, whole, tables)):
            whole = [{"image": image, "caption": texts} for image, texts in whole.items()]
        elif len(tables) == 1:
            whole = tables[0]
    if isinstance(whole, list):
        return read_records(reading, "JSON", "entry", enumerate(whole, 1))
    return read_records(reading, "JSON Lines", "line", values)


def _is_keyed_by_id(reading: Reading, content: dict[str, Any], tables: list[Any]) -> bool:
    """Whether the keys are images' ids, and not the fields of one record or the names of lists."""
    named = {heading(str(reading.layout.image_column)), heading(str(reading.layout.caption_column))}
    names = {heading(key) for key in content}
    is_field = any(IMAGE_HEADING.fullmatch(n) or CAPTION_HEADING.fullmatch(n) for n in names)
    values = (
        v for value in content.values() for v in (value if isinstance(value, list) else [value])
    )
    is_record = any(isinstance(value, str) and names_image(value) for value in values)
    return not (is_field or is_record or named & names or len(tables) == 1)


def _add_coco(reading: Reading, coco: Coco) -> None:
    reading.description, names = "COCO JSON", dict[str, str]()
    reading.notes += coco.notes
    for key, name in coco.images:
        if names.setdefault(key, name) != name:
            raise reading.error("`images`", f"two images have the id {key}. Give each its own.")
    for row in coco.annotations:
        place = f"annotation {row.number}"
        if row.image_id not in names:
            raise reading.error(place, f"no image has the id {row.image_id}. Add it to `images`.")
        reading.add(names[row.image_id], row.caption, place, number=row.id)


def _add_karpathy(reading: Reading, content: dict[str, Any]) -> None:
    reading.description = "Karpathy JSON"
    for n, image in enumerate(records(reading.path, content["images"], "images", "filename"), 1):
        name = "/".join(str(image[key]) for key in ("filepath", "filename") if image.get(key))
        sentences = records(reading.path, image.get("sentences"), f"sentences of {name}", "raw")
        for sentence in sentences or [{"raw": ""}]:
            split, number = str(image.get("split") or ""), str(sentence.get("sentid", ""))
            reading.add(name, str(sentence["raw"]), f"image {n}", split, number)
