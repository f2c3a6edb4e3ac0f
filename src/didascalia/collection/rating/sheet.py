"""Rating in a spreadsheet, out and back."""

from pathlib import Path

from didascalia.collection.rating.session import Item, RatingSession
from didascalia.collection.sheets import read_sheet, write_sheet
from didascalia.errors import DidascaliaError
from didascalia.storage.spreadsheets import NO, YES

COLUMNS, WIDTHS = ("photograph", "caption", "right", "id"), (50, 70, 8, 16)
# A cross means yes to some people and no to others.
MARKS = dict.fromkeys(YES - {"x"} | {"right"}, True) | dict.fromkeys(NO - {""} | {"wrong"}, False)


def export_sheet(session: RatingSession, path: Path) -> str:
    """Write a row for each caption that is not rated yet, and return what to tell the user."""
    rows = [
        (str(session.systems.photographs[item.image].absolute()), item.text, "", item.id)
        for item in session.items
        if session.mark(item) is None
    ]
    write_sheet(path, [COLUMNS, *rows], WIDTHS)
    return f"Wrote {len(rows):,} captions to {path}. Put y or n under `right`."


def import_sheet(session: RatingSession, path: Path, encoding: str | None = None) -> str:
    """All of the sheet's ratings are taken, or none. A row without a mark changes nothing."""
    marks: dict[Item, bool] = {}
    for place, cells in read_sheet(path, ["caption", "right", "id"], encoding):
        if not (mark := cells["right"].lower()):
            continue
        if mark not in MARKS:
            problem = f"{cells['right']!r} is neither right nor wrong. Write y or n."
        elif not (item := session.all_items.get(cells["id"].lower())):
            problem = "none of these systems has this caption. Give the options of the export."
        elif _letters(cells["caption"]) != _letters(item.text):
            problem = f"this row's id is that of {item.text!r}. Leave the captions as they were."
        elif marks.setdefault(item, MARKS[mark]) != MARKS[mark]:
            problem = "an earlier row rates this caption the other way. Remove one."
        else:
            continue
        raise DidascaliaError(f"{path}, {place}: {problem} Nothing was imported.")
    new = {item: right for item, right in marks.items() if session.mark(item) != right}
    session.rate(new)
    return f"Added {len(new):,} ratings to {session.ratings.path}."


def _letters(text: str) -> str:
    """What survives a spreadsheet's curly quotes and any encoding."""
    return "".join(letter for letter in text.lower() if letter.isascii() and letter.isalnum())
