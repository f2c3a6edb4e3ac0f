"""CSV in which a spreadsheet takes no text for a formula."""

import csv
import io
import re
from collections.abc import Iterable

import regex

from didascalia.errors import DidascaliaError

YES = frozenset({"x", "y", "yes", "ok", "1", "true", "si", "sì", "ja", "oui", "✓", "✔"})
NO = frozenset({"", "n", "no", "0", "false", "nein", "non"})
# In a table of captions: two marks, a heading and a warning.
CHECKED, UNUSABLE, FINGERPRINT = "x", "unusable", "image_fingerprint"
REPLACED = "The photograph has changed since this was written."
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
# What a failed formula leaves, in any locale, what databases and pandas write for nothing, and
# what is left of a text that was saved in a code page without its letters.
_ERROR_VALUE = regex.compile(
    r"#[¡¿]?\p{Lu}[\p{Lu}\d /._]*[!?]|#\p{Lu}/?\p{Lu}|#(YOK|HIÁNYZIK|GETTING_DATA)|#{3,}"
    r"|Err:\d{3}|NaN|nan|NULL|null|None|N/A|<NA>|\\N|(?=.*\?{3})[\s\p{P}]+"
)


def is_error_value(cell: str) -> bool:
    """Whether a cell holds the like of `#VALUE!` or `#N/A`, which is no one's text."""
    return _ERROR_VALUE.fullmatch(cell) is not None


def guarded(cell: object) -> object:
    """`cell`, behind the apostrophe by which spreadsheets know text, if it needs one."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unguarded(cell: str) -> str:
    """`cell` as it was before `guarded`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def is_ticked(cell: str, place: str) -> bool:
    """Whether a person's mark in a cell says yes."""
    mark = cell.strip().lower()
    if mark not in YES and mark not in NO:
        raise DidascaliaError(f"{place}: {cell!r} is neither yes nor no. Write x, or nothing.")
    return mark in YES


def read_mark(cell: str, place: str) -> str:
    """What a table of captions says under `_checked`: CHECKED, UNUSABLE or nothing."""
    if cell.strip().lower() == UNUSABLE:
        return UNUSABLE
    return CHECKED if is_ticked(cell, place) else ""


def read_confidence(cell: str, place: str) -> float | None:
    """A share from 0 to 1. A spreadsheet with decimal commas saves 0.559 as 0,559, or as 559."""
    if not (text := cell.strip().replace(",", ".")):
        return None
    if re.fullmatch(r"[0-9]*\.?[0-9]+([eE]-[0-9]+)?", text):
        if (number := float(text)) <= 1:
            return number
        if number.is_integer() and number < 1000:
            return number / 1000
    raise DidascaliaError(f"{place}: {cell!r} is no confidence from 0 to 1. Remove it.")


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """Rows as CSV, with each cell guarded."""
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(
        map(guarded, row) for row in rows
    )
    return text.getvalue()
