"""Rating in a spreadsheet."""

from pathlib import Path

import regex

from didascalia.cache.store import remembered_digests
from didascalia.collection.page.session import Filter
from didascalia.collection.rating.session import RatingSession, caption_id
from didascalia.collection.sheets import (
    DECIDED,
    LABEL,
    Answer,
    check_of,
    merge,
    new_label,
    read_sheet,
    write_sheet,
)
from didascalia.storage.spreadsheets import NO, YES

WIDTHS = {"photograph": 50, "caption": 70, "right": 8, "id": 16, LABEL: 20}
# A cross means yes to some people and no to others.
MARKS: dict[str, bool | None] = dict.fromkeys(YES - {"x"} | {"right"}, True)
MARKS |= dict.fromkeys(NO | {"wrong"}, False) | {"": None}
UNRATED = {DECIDED: str(None)}


def export_sheet(session: RatingSession, path: Path) -> str:
    """Write a row for each caption that is not rated yet, and return what to tell the user."""
    same, rows = {"right": "", LABEL: new_label("ratings")} | UNRATED, []
    for number in session.matching(0, 1, Filter("open")):
        item, file = session.items[number], str(session.photograph(number).absolute())
        name = caption_id(session.pictures[item.image], item.machine)
        rows.append(same | {"photograph": file, "caption": item.machine, "id": name})
    write_sheet(path, WIDTHS, rows)
    return f"Wrote {len(rows):,} captions to {path}. Put y or n under `right`."


def import_sheet(session: RatingSession, path: Path, encoding: str | None = None) -> str:
    """Take the sheet's ratings, and return what to tell the user."""
    sheet = read_sheet(path, ["caption", "right", "id"], encoding)
    items, paths, answers = dict(session.by_id), session.systems.photographs, []
    if not all(row.check for row in sheet.rows):  # before 0.4, an id came from the file's SHA-256
        digests = dict(zip(paths, remembered_digests(paths.values()), strict=True))
        items |= {caption_id(digests[i.image], i.machine): i for i in items.values()}
    for row in sheet.rows:
        mark, item = row.cells["right"].lower(), items.get(row.cells["id"].lower())
        if mark not in MARKS:
            raise sheet.fault(row, f"{mark!r} is neither right nor wrong. Write y or n.")
        if item and _letters(row.cells["caption"]) == _letters(item.machine):
            checked = row._replace(check=check_of(UNRATED))
            answers.append(Answer(checked, session.rating(item, MARKS[mark]), bool(mark)))
        elif mark and item:
            cure = "Leave the captions as they were, and save as CSV UTF-8 or xlsx."
            raise sheet.fault(row, f"this row's id is that of {item.machine!r}. {cure}")
        elif mark:
            cure = "Give the options of the export."
            raise sheet.fault(row, f"none of these systems has this caption. {cure}")
    with session.lock():
        return merge(sheet, answers, session.ratings)


def _letters(text: str) -> str:
    """What survives a spreadsheet's curly quotes and capitals."""
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", text.casefold())
