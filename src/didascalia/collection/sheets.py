"""A sheet of text for a person to fill in, as .xlsx or .csv: write it, and read it back."""

from collections.abc import Sequence
from pathlib import Path

from didascalia.collection.xlsx import new_workbook
from didascalia.data.readers.columns import heading
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import read_rows
from didascalia.data.readers.model import clean
from didascalia.data.readers.table import find_headings
from didascalia.data.readers.workbook import is_workbook, read_sheets
from didascalia.errors import DidascaliaError
from didascalia.storage.files import write_bytes
from didascalia.storage.spreadsheets import csv_text, unguarded

SheetRow = tuple[str, dict[str, str]]  # a row's place, and its cells by heading


def refuse_to_overwrite(path: Path) -> None:
    """An export never takes another file's place."""
    if path.exists():
        raise DidascaliaError(f"{path} exists, and may hold someone's work. Choose a new name.")


def write_sheet(path: Path, rows: Sequence[Sequence[str]], widths: Sequence[int]) -> None:
    """Write a new file. The first row holds the headings, and `widths` are in characters."""
    refuse_to_overwrite(path)
    if path.suffix.lower() == ".csv":
        write_bytes(path, csv_text(rows).encode("utf-8-sig"))  # or Excel misreads accents
    elif path.suffix.lower() == ".xlsx":
        write_bytes(path, new_workbook([[*map(clean, row)] for row in rows], widths, wrap=True))
    else:
        raise DidascaliaError(f"{path}: end the name in .xlsx or .csv.")


def read_sheet(
    path: Path, needed: Sequence[str], encoding: str | None = None, notes: list[str] | None = None
) -> list[SheetRow]:
    """The rows under the header that has the `needed` headings.

    Headings are in lower case, without spaces or punctuation: `Caption A` is `captiona`.
    A guess at a CSV's encoding is added to `notes`.
    """
    if is_workbook(path):
        sheets = list(read_sheets(path).values())
    else:
        text = read_text(path, encoding, notes)[0]
        sheets = [read_rows(path, text, needed[0])[0]]
    for rows in sheets:
        if (top := find_headings(rows, needed)) is not None:
            names = [*map(heading, rows[top].cells)]
            return [
                (row.place, {name: clean(unguarded(row.cell(n))) for n, name in enumerate(names)})
                for row in rows[top + 1 :]
                if "".join(row.cells).strip() and [*map(heading, row.cells)] != names
            ]
    raise DidascaliaError(f"{path} lacks the columns {', '.join(needed)}. Use --export's.")
