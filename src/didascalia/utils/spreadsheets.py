"""CSV in which a spreadsheet takes no text for a formula."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def guarded(cell: object) -> object:
    """`cell`, behind the apostrophe by which spreadsheets know text, if it needs one."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unguarded(cell: str) -> str:
    """`cell` as it was before `guarded`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV, with each cell guarded."""
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        map(guarded, row) for row in rows
    )
    return text.getvalue()
