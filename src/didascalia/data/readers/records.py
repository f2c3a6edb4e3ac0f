"""Nested records, from JSON or Parquet, as a table whose columns are dotted paths."""

from collections.abc import Iterable
from typing import Any

from didascalia.data.readers.columns import CAPTION_HEADING, SAMPLE, Columns
from didascalia.data.readers.model import Reading
from didascalia.errors import some

MAX_PATHS, MAX_DEPTH = 1000, 20


def read_records(reading: Reading, kind: str, unit: str, values: Iterable[tuple[int, Any]]) -> None:
    """Add the pairs of numbered records. A list gives an image several captions."""
    rows = [(f"{unit} {number}", _flatten(value, "", {})) for number, value in values]
    paths = list({path: None for _, row in rows for path in row})
    for place, row in rows:
        if "" in row or len(paths) > MAX_PATHS:
            raise reading.error(place, 'expected a record like {"image": "a.jpg", "caption": "…"}.')
    if not paths:
        return
    reading.description = kind
    sample = [[text for _, row in rows[:SAMPLE] for text in row.get(p, [""])] for p in paths]
    found = Columns(reading, rows[0][0], paths, sample)
    chosen = [paths[column] for column in (*found.image, *found.captions)]
    # Other shapes of the same field: `caption.text` for `caption`, or the other way round.
    related = {
        path: [p for p in paths if p not in chosen and _is_related(p, path)] for path in chosen
    }
    for place, row in rows:
        for path, others in related.items():
            if others := [other for other in others if "".join(row.get(other, "")).strip()]:
                row[path] = [
                    *filter(None, row.get(path, ())),
                    *_held(reading, place, row, path, others),
                ]
        lists = [row.get(path, [""]) for path in paths]
        count = len(lists[found.image[0]])  # several where the record holds lists side by side
        if count > 1 and any(len(lists[column]) != count for column in found.captions):
            raise reading.error(place, f"{count} images, but not as many captions. Pair them up.")
        for n in range(count):
            cells = [items[n : n + 1] if len(items) == count > 1 else items for items in lists]
            texts = [text for column in found.captions for text in cells[column] if text.strip()]
            found.add([items[0] for items in cells], texts, place)


def _is_related(one: str, other: str) -> bool:
    return one.startswith(f"{other}.") or other.startswith(f"{one}.")


def _held(
    reading: Reading, place: str, row: dict[str, list[str]], path: str, others: list[str]
) -> list[str]:
    """The texts of a record that holds an object where others hold a text, or the reverse."""
    fitting = [
        other
        for other in others
        if path.startswith(other) or CAPTION_HEADING.fullmatch(other.rpartition(".")[2].lower())
    ]
    if len(fitting) != 1:
        problem = f"`{path}` holds an object ({some(others)}), where other records hold a text"
        raise reading.error(place, f"{problem}. Put the text in its place.")
    return row[fitting[0]]


def _flatten(value: Any, path: str, flat: dict[str, list[str]], depth: int = 0) -> dict[str, Any]:
    if isinstance(value, dict) and depth < MAX_DEPTH:
        # In a conversation, the questions and the answers are two columns.
        speaker = value.get("from", value.get("role")) if path else None
        prefix = f"{path}.{speaker}." if speaker else f"{path}." if path else ""
        for key, item in value.items():
            _flatten(item, prefix + key, flat, depth + 1)
    elif isinstance(value, list) and value and path and depth < MAX_DEPTH:
        for item in value:
            _flatten(item, path, flat, depth + 1)
    else:
        flat.setdefault(path, []).append(str(value) if isinstance(value, (str, int, float)) else "")
    return flat


def read_parquet(reading: Reading) -> None:
    """Add the pairs of a Parquet file, without loading any photographs that it embeds."""
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(reading.path)
        rows = file.read([c.path for c in file.schema if c.name != "bytes"]).to_pylist()
    except (ArrowException, OSError, ValueError) as error:
        raise reading.error("as Parquet", f"damaged ({error}). Get it again.") from None
    read_records(reading, "Parquet", "row", enumerate(rows, 1))
