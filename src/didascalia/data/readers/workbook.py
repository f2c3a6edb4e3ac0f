"""Excel workbooks."""

import io
import warnings
from pathlib import Path

from didascalia.data.readers.columns import SAMPLE
from didascalia.data.readers.model import Reading, setting
from didascalia.data.readers.table import Row, evidence, read_table
from didascalia.errors import DidascaliaError
from didascalia.storage.archives import open_zip

MAX_COLUMNS = 200


def is_workbook(path: Path) -> bool:
    """Whether the file begins as an xlsx does."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise DidascaliaError(f"{path} is an old or locked Excel file. Save it as xlsx or CSV.")
    return start == b"PK\x03\x04"


def read_sheets(path: Path, keep_empty: bool = False, content: bytes = b"") -> dict[str, list[Row]]:
    """Each sheet's rows, as text. Any `content` is read in place of the file's bytes."""
    from openpyxl import load_workbook

    if path.exists() and path.stat().st_size:
        with open_zip(path):  # which refuses one that expands too far
            pass
    file = io.BytesIO(content or path.read_bytes())
    with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
        try:
            sheets = {}
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs declare them wrongly
                sheets[sheet.title] = [
                    Row(f"sheet {sheet.title}, row {number}", [*map(_text, cells[:MAX_COLUMNS])])
                    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1)
                    if cells or keep_empty
                ]
        except Exception as error:  # openpyxl lets every kind of parsing error through
            raise DidascaliaError(
                f"{path} is not a workbook that can be read ({error}). Save it as xlsx or CSV."
            ) from None
    return sheets


def _text(value: object) -> str:
    # Excel stores a carriage return inside a cell in this spelling.
    return "" if value is None else str(value).replace("_x000D_", " ")


def read_workbook(reading: Reading) -> None:
    """Add the pairs of the sheet that holds captions."""
    sheets, layout = read_sheets(reading.path), reading.layout
    if layout.sheet is None:
        fitting = [name for name, rows in sheets.items() if evidence(rows[:SAMPLE], layout)]
    else:
        fitting = [name for name in sheets if name == layout.sheet]
    if len(fitting) != 1:
        problem = "several sheets hold captions" if fitting else "no such sheet of captions"
        raise DidascaliaError(
            f"{reading.path}: {problem} (it has {', '.join(fitting or sheets)}). Choose one with "
            f"{setting('sheet')}, and head its columns `image` and `caption`."
        )
    reading.description = f"workbook, sheet {fitting[0]}"
    read_table(reading, sheets[fitting[0]])
