"""A sheet of text for a person to fill in, as .xlsx or .csv: write it, and read it back."""

import io
from collections.abc import Sequence
from pathlib import Path

from didascalia.data.readers.columns import heading
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import guess_separator, split_rows
from didascalia.data.readers.model import Layout, Reading, clean
from didascalia.data.readers.table import Row, find_header
from didascalia.data.readers.workbook import is_workbook, read_sheets
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import write_bytes
from didascalia.utils.spreadsheets import csv_text, unguarded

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
        write_bytes(path, workbook_bytes(rows, widths))
    else:
        raise DidascaliaError(f"{path}: end the name in .xlsx or .csv.")


def workbook_bytes(rows: Sequence[Sequence[str]], widths: Sequence[int]) -> bytes:
    """A new workbook of text, whose first row stays in view."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.worksheets[0]
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, clean(text))
            cell.data_type, cell.number_format = "s", "@"  # never a formula
            cell.alignment = wrapped
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
    sheet.freeze_panes = "A2"
    book.save(file := io.BytesIO())
    return file.getvalue()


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
        sheets = [list(split_rows(text, find_separator(path, text, needed)))]
    for rows in sheets:
        if (top := find_headings(rows, needed)) is not None:
            names = [*map(heading, rows[top].cells)]
            return [
                (row.place, {name: clean(unguarded(row.cell(n))) for n, name in enumerate(names)})
                for row in rows[top + 1 :]
                if "".join(row.cells).strip() and [*map(heading, row.cells)] != names
            ]
    raise DidascaliaError(f"{path} lacks the columns {', '.join(needed)}. Use --export's.")


def find_separator(path: Path, text: str, needed: Sequence[str]) -> str:
    """The separator of a CSV with the `needed` headings, as any captions file's is found."""
    try:
        separator = guess_separator(Reading(path, Layout(image_column=needed[0])), text)
    except DidascaliaError:  # it has one column, or lacks those headings
        return ","
    return separator.strip(" ") or ","


def find_headings(rows: Sequence[Row], needed: Sequence[str]) -> int | None:
    """The index of the header, if it has the `needed` headings."""
    top = find_header(rows, Layout(image_column=needed[0]))
    names = set() if top is None else set(map(heading, rows[top].cells))
    return top if names.issuperset(map(heading, needed)) else None
