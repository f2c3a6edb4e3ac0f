"""Rows for a person to fill in, as .xlsx or .csv: out, and back by a three-way merge.

A sheet carries all that the merge needs. Each row's check says what it held when it was exported,
and each decision in the journal names the sheet that it came from.
"""

import secrets
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.collection.xlsx import new_workbook
from didascalia.data.journal import Decision, Decisions
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import read_rows
from didascalia.data.readers.model import clean, heading
from didascalia.data.readers.row_checks import CHECK, CheckedRow, refuse_strays, row_check
from didascalia.data.readers.table import find_headings
from didascalia.data.readers.workbook import is_workbook, read_sheets
from didascalia.errors import DidascaliaError
from didascalia.storage.files import write_bytes
from didascalia.storage.spreadsheets import csv_text, unguarded

LABEL = "sheet"  # the heading of the column that names the export
DECIDED = "decided"  # in a check: the decision that stood when the row was exported
MARKS = ("split", "ok", "right", LABEL)  # many rows share these, so the check leaves them out
FEW = 3  # decisions that one import may put back unasked


class Sheet(NamedTuple):
    """A sheet that has come back. Its headings have no case, spaces or punctuation."""

    path: Path
    rows: list[CheckedRow]
    encoding: str  # empty for a workbook
    guesses: list[str]  # a note, if the encoding was guessed

    def fault(self, row: CheckedRow, problem: str) -> DidascaliaError:
        """The error for a row that cannot be taken."""
        return DidascaliaError(f"{self.path}, {row.place}: {problem} Nothing was imported.")


class Answer(NamedTuple):
    """What a row says."""

    row: CheckedRow
    decision: Decision
    is_typed: bool  # a row that only accepts or leaves its text yields to a later decision


def refuse_to_overwrite(path: Path) -> None:
    """An export never takes another file's place."""
    if path.exists():
        raise DidascaliaError(f"{path} exists, and may hold someone's work. Choose a new name.")


def new_label(name: str) -> str:
    """A label for one export: `name` and a random number."""
    return f"{name} {secrets.randbelow(10**9)}"


def check_of(cells: Mapping[str, str]) -> str:
    """The check of a row that is exported with these cells."""
    return row_check({label: text for label, text in cells.items() if label not in MARKS})


def write_sheet(path: Path, widths: Mapping[str, int], rows: Iterable[Mapping[str, str]]) -> None:
    """Write a new file, whose columns are those of `widths` and the check."""
    refuse_to_overwrite(path)
    grid = [[*widths, CHECK], *([*(clean(r[c]) for c in widths), check_of(r)] for r in rows)]
    if path.suffix.lower() == ".csv":
        write_bytes(path, csv_text(grid).encode("utf-8-sig"))  # or Excel misreads accents
    elif path.suffix.lower() == ".xlsx":
        write_bytes(path, new_workbook(grid, [*widths.values(), 50], wrap=True))
    else:
        raise DidascaliaError(f"{path}: end the name in .xlsx or .csv.")


def read_sheet(path: Path, needed: Sequence[str], encoding: str | None = None) -> Sheet:
    """The rows under the header that has the `needed` headings."""
    guesses: list[str] = []
    if is_workbook(path):
        tables, encoding = list(read_sheets(path).values()), ""
    else:
        text, encoding = read_text(path, encoding, guesses)
        tables = [read_rows(path, text, needed[0])[0]]
    for table in tables:
        if (top := find_headings(table, needed)) is None:
            continue
        names, rows = [*map(heading, table[top].cells)], []
        for row in table[top + 1 :]:
            cells = {name: clean(unguarded(row.cell(n))) for n, name in enumerate(names)}
            if any(cells.values()) and cells[needed[0]].lower() != needed[0]:
                rows.append(CheckedRow(row.place, cells.get(heading(CHECK), ""), cells))
        refuse_strays(path, rows)
        return Sheet(path, rows, encoding, guesses)
    raise DidascaliaError(f"{path} lacks the columns {', '.join(needed)}. Use --export's.")


def merge(sheet: Sheet, answers: Sequence[Answer], decisions: Decisions[Any]) -> str:
    """Add to the journal what the sheet has changed, all or none. Returns what to tell the user.

    A row's base is what it gave at its last import, or else what stood when it was exported.
    """
    imported, new, put_back, left = _imported(sheet, answers, decisions), {}, [], 0
    said: dict[Hashable, Any] = {}
    for row, line, is_typed in answers:
        key, value = line.key(), line.value()
        if value is not None and said.setdefault(key, value) != value:
            raise sheet.fault(row, "an earlier row decides this another way. Remove one.")
        now = decisions.value(key)
        is_new = not _is_base(row, value, imported, key)
        left += not is_new and value is not None and now is None
        is_contested = now is not None and not _is_base(row, now, imported, key)
        if value == now or not is_new or (is_contested and not is_typed):
            continue
        if is_contested:
            cure = "Remove the row, or withdraw that decision on the page."
            raise sheet.fault(row, f"since the export this became {now!r}. {cure}")
        put_back += [row] * (key in imported and not is_typed)
        new[key] = line.model_copy(update={"sheet": _name(sheet, row)})
    if 2 * len(put_back) > len(imported) and (len(put_back) > FEW or len(new) > len(put_back)):
        problem = f"this row and {len(put_back) - 1:,} more lack what a sheet of this name gave."
        cure = "If it is another person's copy, rename it. Otherwise withdraw those on the page."
        raise sheet.fault(put_back[0], f"{problem} {cure}")
    decisions.add(new.values())
    notes = [*sheet.guesses, f"Added {len(new):,} decisions to {decisions.path}."]
    if put_back:
        notes.append(f"{len(put_back):,} of them take back an earlier import's.")
    if left:
        notes.append(f"{left:,} rows were withdrawn on the page since the export, and stay so.")
    return "\n".join(notes)


def _is_base(row: CheckedRow, value: Any, imported: Mapping[Hashable, Any], key: Hashable) -> bool:
    return imported[key] == value if key in imported else row.had(DECIDED, str(value))


def _imported(
    sheet: Sheet, answers: Sequence[Answer], decisions: Decisions[Any]
) -> dict[Hashable, Any]:
    """What earlier imports took from this sheet.

    It is the same sheet if it has the same name, or still holds most of what was taken. Another
    person's copy of the export does neither, and so cannot overrule the first one's in silence.
    """
    values = {line.key(): line.value() for _, line, _ in answers}
    names = {_name(sheet, row) for row in sheet.rows}
    exports = tuple(name.removesuffix(sheet.path.name) for name in names)
    taken: dict[str, dict[Hashable, Any]] = defaultdict(dict)
    lines = [
        (decisions.key_of(line), line) for line in decisions.lines if line.sheet.startswith(exports)
    ]
    for key, line in lines:
        taken[line.sheet][key] = line.value()
    names |= {
        name for name, old in taken.items() if 2 * len(old.items() & values.items()) > len(old)
    }
    return {key: line.value() for key, line in lines if line.sheet in names}


def _name(sheet: Sheet, row: CheckedRow) -> str:
    return f"{row.cells.get(LABEL, '')}: {sheet.path.name}"
