"""CSV, TSV, Kaggle's tables and Flickr's token files."""

import re
from collections.abc import Iterator
from itertools import islice

from didascalia.data.readers.columns import SAMPLE, names_image
from didascalia.data.readers.model import Reading, setting
from didascalia.data.readers.table import Row, evidence, read_table
from didascalia.utils.errors import DidascaliaError

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "a space"}


def read_delimited(reading: Reading, text: str) -> None:
    """Add the pairs of a CSV, TSV or token file."""
    separator = "\t" if reading.layout.separator == "tab" else reading.layout.separator
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's way of saying so
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    separator = separator or guess_separator(reading, text)
    rows = list(split_rows(text, separator))
    reading.description = f"text separated by {SEPARATORS.get(separator, repr(separator))}"
    refuse_open_quotes(reading, rows, separator)
    read_table(reading, rows, separator)


def refuse_open_quotes(reading: Reading, rows: list[Row], separator: str) -> None:
    """A quotation mark left open swallows the following rows as one caption."""
    for row in (row for row in rows if "\n" in "".join(row.cells)):
        swallowed = (line for cell in row.cells for line in cell.split("\n")[1:])
        if any(names_image(part) for line in swallowed for part in line.split(separator)):
            raise reading.error(row.place, "a quotation mark is not closed. Close or remove it.")


def guess_separator(reading: Reading, text: str) -> str:
    """The separator under which the text looks most like a table of captions."""
    scores = {
        separator: evidence(list(islice(split_rows(text, separator), SAMPLE)), reading.layout)
        for separator in SEPARATORS
    }
    spaces = scores.pop(" ")  # nearly every line has a space, so it is the last resort
    best = max(scores, key=scores.__getitem__)
    if scores[best] * 2 > spaces:
        return best
    if spaces:
        return " "
    raise DidascaliaError(
        f"{reading.path}: no row has an image's file name and a caption. Head the columns `image` "
        f"and `caption`, or give {setting('separator')} and {setting('image_column')}."
    )


def find_fields(text: str, separator: str) -> Iterator[re.Match[str]]:
    """Each field's text in quotation marks, or else its bare text, and what ends it."""
    mark = re.escape(separator)
    field = rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{mark}\r\n]*+))({mark}|\r*+\n|\r|\Z)'
    return re.finditer(field, text)


def split_rows(text: str, separator: str) -> Iterator[Row]:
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
