"""A sheet of text for a person to fill in, as .xlsx or .csv: write it, and read it back."""

from collections.abc import Collection, Sequence
from pathlib import Path

from didascalia.data.readers.columns import heading
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import split_rows
from didascalia.data.readers.model import clean
from didascalia.data.readers.table import Row
from didascalia.data.readers.workbook import is_workbook, read_sheets
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import atomic, write_text
from didascalia.utils.spreadsheets import csv_text, unguarded

SheetRow = tuple[str, dict[str, str]]  # a row's place, and its cells by heading


def write_sheet(path: Path, rows: Sequence[Sequence[str]], widths: Sequence[int]) -> None:
    """Write a new file. The first row holds the headings, and `widths` are in characters."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    if path.exists():
        raise DidascaliaError(f"{path} exists, and may hold someone's work. Choose a new name.")
    if path.suffix.lower() == ".csv":
        return write_text(path, "\ufeff" + csv_text(rows))  # without it, Excel misreads accents
    if path.suffix.lower() != ".xlsx":
        raise DidascaliaError(f"{path}: end the name in .xlsx or .csv.")
    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.worksheets[0]
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, clean(text))
            cell.data_type, cell.number_format = "s", "@"  # never a formula
            cell.alignment = wrapped
    for cell, width in zip(sheet[1], widths, strict=True):
        cell.font, sheet.column_dimensions[cell.column_letter].width = Font(bold=True), width
    sheet.freeze_panes = "A2"
    with atomic(path) as temporary:
        book.save(temporary)
    return None


def read_sheet(
    path: Path, needed: Collection[str], encoding: str | None = None, notes: list[str] | None = None
) -> list[SheetRow]:
    """The rows under the header that has the `needed` headings.

    Headings are in lower case, without spaces or punctuation: `Caption A` is `captiona`.
    A guess at a CSV's encoding is added to `notes`.
    """
    if is_workbook(path):
        readings: list[list[Row]] = list(read_sheets(path).values())
    else:
        text = read_text(path, encoding, notes)[0]
        readings = [list(split_rows(text, separator)) for separator in ",;\t|"]
    for rows in readings:
        for index, header in enumerate(rows[:100]):
            names = [heading(cell) for cell in header.cells]
            if set(map(heading, needed)) <= set(names):
                return [
                    (
                        row.place,
                        {name: clean(unguarded(row.cell(n))) for n, name in enumerate(names)},
                    )
                    for row in rows[index + 1 :]
                    if "".join(row.cells).strip() and [*map(heading, row.cells)] != names
                ]
    raise DidascaliaError(f"{path} lacks the columns {', '.join(needed)}. Use --export's.")
