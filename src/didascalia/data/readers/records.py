"""Nested records, from JSON or Parquet, as a table whose columns are dotted paths."""

from collections.abc import Iterable
from typing import Any

from didascalia.data.readers.columns import SAMPLE, Columns
from didascalia.data.readers.model import Reading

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
    for place, row in rows:
        lists = [row.get(path, [""]) for path in paths]
        count = len(lists[found.image[0]])  # several where the record holds lists side by side
        if count > 1 and any(len(lists[column]) != count for column in found.captions):
            raise reading.error(place, f"{count} images, but not as many captions. Pair them up.")
        for n in range(count):
            own = [each[n : n + 1] if len(each) == count > 1 else each for each in lists]
            texts = [text for column in found.captions for text in own[column] if text.strip()]
            found.add([each[0] for each in own], texts, place)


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
