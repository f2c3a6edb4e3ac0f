"""Read a table's cells by image and heading, and change some while all else stays as it is."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import split_rows
from didascalia.data.readers.json_files import parse_json
from didascalia.data.readers.workbook import read_sheets
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import atomic, write_jsonl, write_text
from didascalia.utils.spreadsheets import csv_text, unguarded

IMAGE = "image"
Cells = dict[str, dict[str, Any]]  # by image, then by heading
Grid = list[list[Any]]


class CsvFile:
    """A CSV file, with whichever separator a spreadsheet gave it."""

    def __init__(self, path: Path) -> None:
        self.path, self.separator, self.grid = path, ",", _new_grid()
        if text := _unicode_text(path).strip("\n"):
            headed = (s for s in ",;\t|" if _header(_split(text[:10_000], s)) is not None)
            self.separator = next(headed, ",")
            self.grid = _split(text, self.separator)
        self.cells = _cells(path, self.grid)

    def write(self, changes: Cells) -> None:
        """Replace the file with one that has these cells changed."""
        for row, column, value in _placed(self.grid, changes):
            self.grid += [[] for _ in range(row + 1 - len(self.grid))]
            self.grid[row] += [""] * (column + 1 - len(self.grid[row]))
            self.grid[row][column] = value
        width = len(self.grid[_header(self.grid) or 0])
        rows = (row + [""] * (width - len(row)) for row in self.grid)
        # Without the mark, Excel misreads accents.
        write_text(self.path, "\ufeff" + csv_text(rows, self.separator))


class WorkbookFile:
    """An xlsx file, whose formats, formulas and other sheets are kept."""

    def __init__(self, path: Path) -> None:
        self.path, self.title, self.grid = path, "", _new_grid()
        if path.exists():
            grids = {
                title: [[*row.cells] for row in rows]
                for title, rows in read_sheets(path, keep_empty=True).items()
            }
            self.title = next((title for title in grids if _header(grids[title]) is not None), "")
            self.grid = grids.get(self.title, [])
        self.cells = _cells(path, self.grid)

    def write(self, changes: Cells) -> None:
        """Replace the file with one that has these cells changed."""
        from openpyxl import Workbook, load_workbook

        book = load_workbook(self.path, rich_text=True) if self.title else Workbook()
        sheet = book[self.title] if self.title else book.worksheets[0]
        if not self.title:
            sheet["A1"], sheet.freeze_panes = IMAGE, "B2"
        for row, column, value in _placed(self.grid, changes):
            cell = sheet.cell(row + 1, column + 1)
            cell.value = value if value != "" else None
            if isinstance(cell.value, str):
                cell.data_type, cell.number_format = "s", "@"  # never a formula
        with atomic(self.path) as temporary:
            book.save(temporary)


class JsonLinesFile:
    """A JSON object on each line."""

    def __init__(self, path: Path) -> None:
        self.path, self.records = path, []
        for line, record in parse_json(path, _unicode_text(path)):
            if not isinstance(record, dict) or not isinstance(record.get(IMAGE), str):
                raise DidascaliaError(f"{path}, line {line}: no `{IMAGE}`. Name another --output.")
            self.records.append(record)
        self.cells = _by_image(path, self.records)

    def write(self, changes: Cells) -> None:
        """Replace the file with one that has these cells changed."""
        new = [{IMAGE: image} for image in changes if image not in self.cells]
        records = [record | changes.get(record[IMAGE], {}) for record in self.records + new]
        write_jsonl(self.path, records)


TableFile = CsvFile | WorkbookFile | JsonLinesFile
KINDS: dict[str, Callable[[Path], TableFile]] = {
    ".csv": CsvFile,
    ".xlsx": WorkbookFile,
    ".jsonl": JsonLinesFile,
}


def open_table(path: Path) -> TableFile:
    """The table as it is on disk now, or an empty one."""
    if path.suffix.lower() not in KINDS:
        raise DidascaliaError(f"{path}: end the name in .csv, .xlsx or .jsonl.")
    return KINDS[path.suffix.lower()](path)


def _unicode_text(path: Path) -> str:
    """A wrong guess at the encoding would be written back over a person's work."""
    guesses: list[str] = []
    text = read_text(path, notes=guesses)[0] if path.exists() else ""
    if guesses:
        raise DidascaliaError(f"{path} is no longer UTF-8. Save it again as UTF-8 (CSV UTF-8).")
    return text


def _split(text: str, separator: str) -> Grid:
    return [[*map(unguarded, row.cells)] for row in split_rows(text, separator)]


def _new_grid() -> Grid:
    return [[IMAGE]]


def _headings(row: list[Any]) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in row]


def _header(grid: Grid) -> int | None:
    return next((n for n, row in enumerate(grid[:100]) if IMAGE in _headings(row)), None)


def _cells(path: Path, grid: Grid) -> Cells:
    if (top := _header(grid)) is None:
        raise DidascaliaError(f"{path} has no column `{IMAGE}`. Name another --output.")
    headings = _headings(grid[top])
    for number, row in enumerate(grid[top + 1 :], top + 2):
        if "".join(row[len(headings) :]).strip():
            raise DidascaliaError(
                f"{path}, row {number}: more cells than headings. Head each column, and quote a "
                "caption that holds the separator."
            )
    return _by_image(path, (dict(zip(headings, row, strict=False)) for row in grid[top + 1 :]))


def _by_image(path: Path, records: Iterable[dict[str, Any]]) -> Cells:
    cells: Cells = {}
    for record in records:
        image = record.get(IMAGE, "").strip()
        if image in cells:
            raise DidascaliaError(f"{path} has two rows for {image}. Keep one.")
        if image and image.lower() != IMAGE:
            cells[image] = {heading.lower(): value for heading, value in record.items()}
    return cells


def _placed(grid: Grid, changes: Cells) -> list[tuple[int, int, Any]]:
    """The row, column and value of each cell to set. New rows and columns come last."""
    top = _header(grid) or 0
    columns = {heading: n for n, heading in enumerate(_headings(grid[top]))}
    first, width, height = columns[IMAGE], len(grid[top]), len(grid)
    rows = {row[first].strip(): n for n, row in enumerate(grid) if len(row) > first}
    placed = []
    for image, cells in changes.items():
        if image not in rows:
            rows[image], height = height, height + 1
            placed.append((rows[image], first, image))
        for heading, value in cells.items():
            if heading.lower() not in columns:
                columns[heading.lower()], width = width, width + 1
                placed.append((top, width - 1, heading))
            placed.append((rows[image], columns[heading.lower()], "" if value is None else value))
    return placed
