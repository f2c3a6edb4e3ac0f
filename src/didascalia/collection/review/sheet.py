"""The review of translations as a spreadsheet."""

from pathlib import Path

from didascalia.collection.review.migrations import with_checks
from didascalia.collection.review.translations import TranslationReview
from didascalia.collection.sheets import (
    DECIDED,
    LABEL,
    Answer,
    Sheet,
    merge,
    new_label,
    read_sheet,
    write_sheet,
)
from didascalia.data.readers.model import MAX_CAPTION
from didascalia.data.readers.row_checks import CheckedRow, picture_of
from didascalia.data.reviews import review_key
from didascalia.storage.spreadsheets import FINGERPRINT, is_error_value, is_ticked

WIDTHS = {"split": 7, "image": 30, "source": 60, "translation": 60, "ok": 6, LABEL: 24}


def export_sheet(session: TranslationReview, path: Path) -> str:
    """Write a row for each translation, and return what to tell the user."""
    label, rows = new_label(f"{session.study} {session.language}"), []
    for number, item in enumerate(session.items):
        text, picture = session.text(number), session.picture(number)
        cells = {"split": item.split, "image": item.image, "source": item.source, LABEL: label}
        cells |= {"translation": text or item.machine, "ok": "x" * bool(text), DECIDED: str(text)}
        rows.append(cells | {FINGERPRINT: picture})
    write_sheet(path, WIDTHS | ({FINGERPRINT: 20} if session.reviews.own else {}), rows)
    return f"Wrote {len(rows):,} rows to {path}. Correct `translation`, or put an x under `ok`."


def import_sheet(session: TranslationReview, path: Path, encoding: str | None = None) -> str:
    """Take the sheet's decisions, and return what to tell the user."""
    sheet = read_sheet(path, ("image", "source", "translation"), encoding)
    with session.lock():
        known = {key: number for number, key in enumerate(session.keys)}
        numbers = [_number(session, sheet, row, known) for row in sheet.rows]
        _check_letters(session, sheet, numbers)
        rows = zip(with_checks(session, sheet, numbers), numbers, strict=True)
        return merge(sheet, [_answer(session, sheet, *row) for row in rows], session.reviews)


def _number(session: TranslationReview, sheet: Sheet, row: CheckedRow, known: dict) -> int:
    """The row's item, whose photograph may have been renamed since the export."""
    label, ours = row.cells.get(LABEL, "").split()[:2], [session.study, session.language]
    if label and label != ours:
        problem = f"the sheet is for `{' '.join(label)}`, and this is `{' '.join(ours)}`."
        raise sheet.fault(row, f"{problem} Give its --study and --language.")
    key = review_key(row.cells["image"], row.cells["source"])
    if (key := session.reviews.follow(key, picture_of(row.cells))) not in known:
        raise sheet.fault(row, "no such image and source. Leave those columns as they were.")
    return known[key]


def _answer(session: TranslationReview, sheet: Sheet, row: CheckedRow, number: int) -> Answer:
    text = row.cells["translation"]
    is_typed = not row.had("translation", text)
    is_ok = is_ticked(row.cells.get("ok", ""), f"{sheet.path}, {row.place}")
    if is_typed and not 0 < len(text) <= MAX_CAPTION:
        raise sheet.fault(row, f"write a text of 1 to {MAX_CAPTION:,} characters.")
    if is_typed and is_error_value(text):
        raise sheet.fault(row, f"{text} is an error value. Write the translation there.")
    is_decided = text and (is_typed or is_ok or row.had(DECIDED, text))
    return Answer(row, session.review(number, text if is_decided else None), is_typed)


def _check_letters(session: TranslationReview, sheet: Sheet, numbers: list[int]) -> None:
    """Refuse a sheet whose code page lost letters, which would pass for corrections."""
    if not sheet.encoding or sheet.encoding.lower().startswith("utf"):
        return
    texts = [session.text(number) or session.items[number].machine for number in numbers]
    letters = {letter for letter in "".join(texts) if not letter.isascii()}
    lost = letters - set("".join(row.cells["translation"] for row in sheet.rows))
    if not (sheet.guesses and 2 * len(lost) > len(letters)):
        lost = {letter for letter in lost if not letter.encode(sheet.encoding, "ignore")}
    for row, text in zip(sheet.rows, texts, strict=True):
        if lost.intersection(text):
            cure = "Save the sheet as CSV UTF-8 or xlsx, or give --encoding."
            raise sheet.fault(row, f"its letters read as {row.cells['translation']!r}. {cure}")
