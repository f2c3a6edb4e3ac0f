"""COCO's JSON, Karpathy's JSON, lists of records, and JSON Lines."""

import json
import re
from itertools import zip_longest
from pathlib import Path
from typing import Any

from didascalia.data.readers.model import Layout, Reading
from didascalia.data.readers.table import Row, names_image, read_table
from didascalia.utils.errors import DidascaliaError

MAX_FIELDS = 200
_SPACE = re.compile(r"\s*")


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
        raise DidascaliaError(
            f"{path}, line {line}: nested hundreds of levels deep, where captions need five. "
            "Check that this is the right file."
        ) from None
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
    text = str(value).strip()
    whole = re.fullmatch(r"0*(\d+)(\.0*)?", text)
    return whole[1] if whole else text


def records(path: Path, value: Any, name: str, *keys: str) -> list[dict[str, Any]]:
    """`value`, checked to be a list of objects that each have `keys`."""
    if not isinstance(value, list):
        raise DidascaliaError(f"{path}: `{name}` must be a list of objects.")
    for number, record in enumerate(value, 1):
        for key in keys:
            if not isinstance(record, dict) or not isinstance(record.get(key), str | int | float):
                raise DidascaliaError(
                    f"{path}, entry {number} of `{name}`: no text or number under `{key}`. "
                    "Add it, or remove the entry."
                )
    return value


def read_json_captions(path: Path, text: str, layout: Layout) -> Reading:
    """The pairs of a JSON or JSON Lines file."""
    values = parse_json(path, text)
    whole = values[0][1] if len(values) == 1 else None
    if isinstance(whole, dict):
        if "annotations" in whole and "images" in whole:
            return _coco(Reading(path, "COCO JSON"), whole)
        if isinstance(whole.get("images"), list) and "sentences" in str(whole["images"][:1]):
            return _karpathy(Reading(path, "Karpathy JSON"), whole)
        tables = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if whole and all(map(names_image, whole)):
            whole = [{"image": image, "caption": texts} for image, texts in whole.items()]
        elif len(tables) == 1:
            whole = tables[0]
    if isinstance(whole, list):
        entries = [(f"entry {number}", entry) for number, entry in enumerate(whole, 1)]
        return _flat(Reading(path, "JSON"), entries, layout)
    return _flat(Reading(path, "JSON Lines"), [(f"line {n}", v) for n, v in values], layout)


def _coco(reading: Reading, content: dict[str, Any]) -> Reading:
    names: dict[str, str] = {}
    for image in records(reading.path, content["images"], "images", "id", "file_name"):
        key, name = identifier(image["id"]), str(image["file_name"])
        if names.setdefault(key, name) != name:
            raise reading.error("`images`", f"two images have the id {key}. Give each its own.")
    annotations = records(
        reading.path, content["annotations"], "annotations", "image_id", "caption"
    )
    for number, annotation in enumerate(annotations, 1):
        place, key = f"annotation {number}", identifier(annotation["image_id"])
        if key not in names:
            raise reading.error(place, f"no image has the id {key}. Add it under `images`.")
        reading.add(names[key], str(annotation["caption"]), place)
    return reading


def _karpathy(reading: Reading, content: dict[str, Any]) -> Reading:
    for number, image in enumerate(
        records(reading.path, content["images"], "images", "filename"), 1
    ):
        name = "/".join(str(image[key]) for key in ("filepath", "filename") if image.get(key))
        sentences = records(reading.path, image.get("sentences"), f"sentences of {name}", "raw")
        for sentence in sentences or [{"raw": ""}]:
            reading.add(
                name, str(sentence["raw"]), f"image {number}", str(image.get("split") or "")
            )
    return reading


def _flat(reading: Reading, entries: list[tuple[str, Any]], layout: Layout) -> Reading:
    """Records as a table. A list of texts makes several rows."""
    keys: dict[str, None] = {}
    for place, entry in entries:
        if not isinstance(entry, dict) or len(keys := keys | dict.fromkeys(entry)) > MAX_FIELDS:
            raise reading.error(
                place, 'expected an object like {"image": "a.jpg", "caption": "…"}.'
            )
    rows = [Row(entries[0][0], list(keys))] if entries else []
    for place, entry in entries:
        columns = [_texts(entry.get(key)) for key in keys]
        rows += [
            Row(
                place,
                [
                    each[0] if len(each) == 1 else cell
                    for each, cell in zip(columns, cells, strict=True)
                ],
            )
            for cells in zip_longest(*columns, fillvalue="")
        ]
    reading = read_table(reading, rows, layout)
    captioned = {
        pair.place for pair in reading.pairs
    }  # a longer list beside the captions is no gap
    reading.skipped = [place for place in reading.skipped if place not in captioned]
    return reading


def _texts(value: Any) -> list[str]:
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return value
    return [str(value) if isinstance(value, str | int | float) else ""]
