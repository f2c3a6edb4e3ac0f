"""Tell an edited cell from one that has slid into another row, as when only some are sorted.

Every sheet that we export has a column with a mark for each of the row's cells.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from didascalia.data.readers.model import clean, heading
from didascalia.errors import DidascaliaError, some
from didascalia.storage.spreadsheets import FINGERPRINT

CHECK = "row_check"  # the heading
FEW = 4  # changed cells, all of which may hold a common text by chance


class CheckedRow(NamedTuple):
    """A row that has come back."""

    place: str
    check: str
    cells: dict[str, str]  # by heading

    def had(self, label: str, text: str) -> bool:
        """Whether it was exported with that cell."""
        return _mark(label, text) in self.check.lower()


def picture_of(cells: Mapping[str, str]) -> str:
    """A row's fingerprint, or "" if its check was emptied. The cells are keyed by `heading`."""
    is_disowned = not cells.get(heading(CHECK), "-").strip()
    return "" if is_disowned else cells.get(heading(FINGERPRINT), "").strip()


def row_check(cells: Mapping[str, str]) -> str:
    """The check of a row with these cells."""
    return "-".join(_mark(label, text) for label, text in cells.items() if text)


def refuse_strays(path: Path, rows: Iterable[CheckedRow]) -> None:
    """Raise if a text has left its row and stands in another. A copy leaves the first in place."""
    held, gone, arrived = Counter[str](), set(), dict[str, list[tuple[str, str]]]()
    for place, check, cells in (row for row in rows if row.check):
        before = set(check.lower().split("-"))
        now = {_mark(label, text): label for label, text in cells.items() if text}
        held.update(before)
        gone |= before - now.keys()
        for mark in (mark for mark in now if mark not in before):
            arrived.setdefault(now[mark], []).append((place, mark))
    for label, new in arrived.items():
        strays = [(place, mark) for place, mark in new if mark in gone]
        # Where captions repeat, one row's correction is often another's mistake.
        if any(held[mark] == 1 for _, mark in strays) or len(strays) > max(FEW, len(new) / 2):
            raise DidascaliaError(
                f"{path}, {some(place for place, _ in strays)}: `{label}` has come from another "
                "row, as when only some columns are sorted. Undo that or, if each text stands "
                f"beside the right image, empty those rows' `{CHECK}`."
            )


def _mark(label: str, text: str) -> str:
    return blake2b(f"{heading(label)} {clean(text)}".encode(), digest_size=5).hexdigest()
