"""The review as a spreadsheet, out and back."""

from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font

from didascalia.cli.review_page.session import ReviewSession
from didascalia.data.readers.columns import heading
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import split_rows
from didascalia.data.readers.model import MAX_CAPTION, clean
from didascalia.data.readers.table import Row
from didascalia.data.readers.workbook import is_workbook, read_sheets
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import atomic, write_text
from didascalia.utils.spreadsheets import csv_text, unguarded

# `exported` lets an import tell an edit in the sheet from a later decision on the page.
COLUMNS = ("split", "image", "source", "translation", "ok", "exported")
WIDTHS = (7, 30, 60, 60, 6, 60)
YES = frozenset({"x", "y", "yes", "ok", "1", "true", "si", "sì", "ja", "oui", "✓", "✔"})
NO = frozenset({"", "n", "no", "0", "false", "nein", "non"})


def export_sheet(session: ReviewSession, path: Path) -> str:
    """Write a row for each translation, and return what to tell the user."""
    if path.exists():
        raise DidascaliaError(f"{path} exists, and may hold someone's work. Choose a new name.")
    rows: list[tuple[str, ...]] = [COLUMNS]
    for item in session.items:
        text = session.text(item) or item.machine
        rows.append(
            (item.split, item.image, item.source, text, "x" if session.text(item) else "", text)
        )
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, rows)
    elif path.suffix.lower() == ".csv":
        write_text(path, "\ufeff" + csv_text(rows))  # without the mark, Excel misreads accents
    else:
        raise DidascaliaError(f"{path}: end the name in .xlsx or .csv.")
    return f"Wrote {len(rows) - 1:,} rows to {path}. Correct `translation`, or put an x under `ok`."


def _write_workbook(path: Path, rows: list[tuple[str, ...]]) -> None:
    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.worksheets[0]
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, clean(text))
            cell.data_type, cell.number_format = "s", "@"  # never a formula
            cell.alignment = wrapped
    for cell, width in zip(sheet[1], WIDTHS, strict=True):
        cell.font, sheet.column_dimensions[cell.column_letter].width = Font(bold=True), width
    sheet.freeze_panes = "A2"
    with atomic(path) as temporary:
        book.save(temporary)


def import_sheet(session: ReviewSession, path: Path, encoding: str | None = None) -> str:
    """All of the sheet's decisions are taken, or none."""
    items, decided = {item.key: item for item in session.items}, {}
    guesses: list[str] = []
    with session.decisions.lock():
        session.decisions.reload()
        for place, cells in _records(path, encoding, guesses):
            text, ok = cells["translation"], cells.get("ok", "").lower()
            if not (item := items.get((cells["image"], cells["source"]))):
                raise _fault(
                    path, place, "no such image and source. Leave those columns as they were."
                )
            exported, current = cells.get("exported") or clean(item.machine), session.text(item)
            if ok not in YES | NO:
                raise _fault(path, place, f"`ok` holds {ok!r}. Write x, or leave it empty.")
            if text == current or (text == exported and (current or ok in NO)):
                continue
            if guesses and exported not in (clean(item.machine), current):
                cure = "Save the sheet as CSV UTF-8 or xlsx."
                raise _fault(path, place, f"its letters read as {exported!r}. {cure}")
            if not 0 < len(text) <= MAX_CAPTION:
                raise _fault(
                    path, place, f"write a translation of 1 to {MAX_CAPTION:,} characters."
                )
            if current not in (None, exported):
                cure = "Paste that under `exported` to overrule it, or remove the row."
                raise _fault(path, place, f"since the export this became {current!r}. {cure}")
            decided[item.key] = item.decided(text)
        session.decisions.add(decided.values())
    return "\n".join([*guesses, f"Added {len(decided):,} decisions to {session.decisions.path}."])


def _records(
    path: Path, encoding: str | None, notes: list[str]
) -> list[tuple[str, dict[str, str]]]:
    if is_workbook(path):
        readings: list[list[Row]] = list(read_sheets(path).values())
    else:
        text = read_text(path, encoding, notes)[0]
        readings = [list(split_rows(text, separator)) for separator in ",;\t|"]
    for rows in readings:
        for index, header in enumerate(rows[:100]):
            names = [heading(cell) for cell in header.cells]
            if {"image", "source", "translation"} <= set(names):
                return [
                    (
                        row.place,
                        {name: clean(unguarded(row.cell(n))) for n, name in enumerate(names)},
                    )
                    for row in rows[index + 1 :]
                    if "".join(row.cells).strip() and [*map(heading, row.cells)] != names
                ]
    raise DidascaliaError(
        f"{path} lacks the columns image, source and translation. Use --export's."
    )


def _fault(path: Path, place: str, problem: str) -> DidascaliaError:
    return DidascaliaError(f"{path}, {place}: {problem} Nothing was imported.")
