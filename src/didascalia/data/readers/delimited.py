"""CSV, TSV, Kaggle's tables and Flickr's token files."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from didascalia.data.readers.columns import SAMPLE, names_image
from didascalia.data.readers.model import Layout, Reading, setting
from didascalia.data.readers.table import Row, evidence, read_table
from didascalia.errors import DidascaliaError

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "a space"}


def read_delimited(reading: Reading, text: str) -> None:
    """Add the pairs of a CSV, TSV or token file."""
    separator = "\t" if reading.layout.separator == "tab" else reading.layout.separator
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's way of saying so
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    if not (separator := separator or _guess_separator(text, reading.layout)):
        raise DidascaliaError(
            f"{reading.path}: no row has an image's file name and a caption. Head the columns "
            f"`image` and `caption`, or give {setting('separator')} and {setting('image_column')}."
        )
    reading.description = f"text separated by {SEPARATORS.get(separator, repr(separator))}"
    read_table(reading, _closed_rows(reading.path, text, separator), separator)


def read_rows(path: Path, text: str, heading: str) -> tuple[list[Row], str]:
    """The rows of a CSV that has a column `heading`, and its separator."""
    separator = _guess_separator(text, Layout(image_column=heading)).strip(" ") or ","
    return _closed_rows(path, text, separator), separator


def _closed_rows(path: Path, text: str, separator: str) -> list[Row]:
    """Refuses a quotation mark left open, which swallows the following rows as one caption."""
    rows = list(_split_rows(text, separator))
    for row in (row for row in rows if "\n" in "".join(row.cells)):
        swallowed = (line for cell in row.cells for line in cell.split("\n")[1:])
        if any(names_image(part) for line in swallowed for part in line.split(separator)):
            problem = "a quotation mark is not closed. Close or remove it."
            raise DidascaliaError(f"{path}, {row.place}: {problem}")
    return rows


def _guess_separator(text: str, layout: Layout) -> str:
    """The one under which the text looks most like a table of captions. Empty if none does."""
    scores = {
        separator: evidence(list(islice(_split_rows(text, separator), SAMPLE)), layout)
        for separator in SEPARATORS
    }
    spaces = scores.pop(" ")  # nearly every line has a space, so it is the last resort
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] * 2 > spaces else " " if spaces else ""


def find_fields(text: str, separator: str) -> Iterator[re.Match[str]]:
    """Each field's text in quotation marks, or else its bare text, and what ends it."""
    mark = re.escape(separator)
    field = rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{mark}\r\n]*+))({mark}|\r*+\n|\r|\Z)'
    return re.finditer(field, text)


def _split_rows(text: str, separator: str) -> Iterator[Row]:
    """Rows as `csv` would give them, except that a stray quotation mark stays in its text.

    The `csv` module drops it or swallows the next lines, and Flickr's captions are full of them.
    """
    if separator == " ":
        for number, line in enumerate(text.split("\n"), 1):
            yield Row(f"line {number}", line.split(None, 1))
        return
    cells, number, first = [], 1, 1
    for match in find_fields(text, separator):
        quoted, bare, end = match.groups()
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
        number += match[0].count("\n")
        if end != separator:
            yield Row(f"line {first}", cells)
            cells, first = [], number
